# Sized for a CPU and a handful of clips: it shows that real video flows through, and no more.
_BASE_: ../quickstart.yaml
OUTPUT_DIR: output/mevis_small
MODEL:
  QUERY_TRACKER:
    BACKBONE: timm/resnet18.a1_in1k
    FREEZE_BACKBONE: true
    LOSS_POINTS: 1024
DATASETS:
  TRAIN: [mevis_train]
  TEST: [mevis_val]
INPUT:
  MIN_SIZE_TRAIN: [128]
  MAX_SIZE_TRAIN: 228
  MIN_SIZE_TEST: 128
  MAX_SIZE_TEST: 228
  RANDOM_FLIP: none
SOLVER:
  IMS_PER_BATCH: 2
