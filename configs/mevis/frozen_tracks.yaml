# The cheap way to train: each video is tracked once, and only the selector learns.
_BASE_: ../zero_shot_rules.yaml
OUTPUT_DIR: output/mevis_frozen_tracks
MODEL:
  TRACKER:
    FROZEN: true
  SELECTOR:
    NAME: MotionSelector
DATASETS:
  TRAIN: [mevis_train]
DATALOADER:
  NUM_WORKERS: 2
SOLVER:
  BASE_LR: 0.0003
  MAX_ITER: 3000
  LR_SCHEDULER_NAME: WarmupCosineLR
  WARMUP_FACTOR: 0.05
  WARMUP_ITERS: 50
  CLIP_GRADIENTS:
    CLIP_VALUE: 1.0
  CHECKPOINT_PERIOD: 1000
TEST:
  EVAL_PERIOD: 0  # Only at the end: SAM 2 takes longer than the training.
