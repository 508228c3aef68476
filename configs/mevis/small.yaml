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
  SAMPLING_FRAME_NUM: 4
  MIN_SIZE_TRAIN: [160]
  MAX_SIZE_TRAIN: 288
  MIN_SIZE_TEST: 160
  MAX_SIZE_TEST: 288
  RANDOM_FLIP: none
SOLVER:
  IMS_PER_BATCH: 2
  MAX_ITER: 1200
