# The quickstart's model over a frozen ResNet-18, for minutes of training on a CPU.
_BASE_: ../quickstart.yaml
OUTPUT_DIR: output/mevis_small
MODEL:
  QUERY_TRACKER:
    BACKBONE: timm/resnet18.a1_in1k
    FREEZE_BACKBONE: true
    LOSS_POINTS: 1024
    # Real sets annotate few of the objects in view, so the tracker is unsure of the others.
    OBJECT_THRESHOLD: 0.1
DATASETS:
  TRAIN: [mevis_train]
  TEST: [mevis_val]
INPUT:
  MIN_SIZE_TRAIN: [128]
  MAX_SIZE_TRAIN: 228
  MIN_SIZE_TEST: 128
  MAX_SIZE_TEST: 228
DATALOADER:
  NUM_WORKERS: 1
SOLVER:
  IMS_PER_BATCH: 2
TEST:
  EVAL_PERIOD: 0  # Only at the end: on a real set, it takes as long as the training.
