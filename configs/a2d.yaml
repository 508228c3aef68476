# A2D-Sentences. A training clip is drawn from a video's three to five annotated frames.
_BASE_: mevis/swin_tiny.yaml
OUTPUT_DIR: output/a2d
DATASETS:
  TRAIN: [a2d_train]
  TEST: [a2d_test]
INPUT:
  SAMPLING_FRAME_NUM: 3
  MIN_SIZE_TEST: 320
SOLVER:
  MAX_ITER: 12000
  STEPS: [6000, 10000]
TEST:
  # It has no validation split, and a checkpoint must not be chosen by its test score.
  EVAL_PERIOD: 0
