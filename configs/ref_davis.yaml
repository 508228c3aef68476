# Papers score their Ref-YouTube-VOS model here as it is: pass --eval-only and its MODEL.WEIGHTS.
# Without those, this is a short run on the 60 training videos.
_BASE_: mevis/swin_tiny.yaml
OUTPUT_DIR: output/ref_davis
DATASETS:
  TRAIN: [ref_davis_train]
  TEST: [ref_davis_val]
SOLVER:
  MAX_ITER: 5000
  STEPS: [2000, 4250]
TEST:
  EVAL_PERIOD: 1000
