# Only the server can score this benchmark, so the run ends by writing its submission.
_BASE_: mevis/swin_tiny.yaml
OUTPUT_DIR: output/ref_youtube_vos
DATASETS:
  TRAIN: [ref_ytvos_train]
  TEST: [ref_ytvos_val]
TEST:
  EVAL_PERIOD: 0
