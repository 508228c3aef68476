# Learns to describe the generated scenes' objects on a CPU, with a small language model.
_BASE_: objects.yaml
MODEL:
  DESCRIBER:
    LANGUAGE_MODEL: ""
    CROP_SIZE: 56
    CROP_CELLS: 1
DATASETS:
  TRAIN: [scenes_described_train]
  TEST: [scenes_described_val]
INPUT:
  TRACK_CROPS: 2
  TRACK_POINTS: 3
DATALOADER:
  NUM_WORKERS: 0
SOLVER:
  BASE_LR: 0.003
  MAX_ITER: 1200
  WARMUP_ITERS: 50
  CHECKPOINT_PERIOD: 400
TEST:
  EVAL_PERIOD: 400
  DESCRIPTIONS_PER_BATCH: 64
OUTPUT_DIR: output/describer/quickstart
