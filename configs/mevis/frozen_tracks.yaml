# The recommended way to train: each video is tracked once, the default's ranker goes on from its
# shipped weights, and a small network learns to correct its choices.
_BASE_: ../zero_shot.yaml
OUTPUT_DIR: output/mevis_frozen_tracks
MODEL:
  TRACKER:
    FROZEN: true
  SELECTOR:
    NAME: CorrectingSelector
  RANKER:
    MODE: fine_tune
    STIFFNESS: 0.002
    BATCH: 64
    SEARCHED_SHARE: 0.0
    SIMULATED_VIDEOS: 100
    PASTED_VIDEOS: 0
  MOTION_SELECTOR:
    HIDDEN_DIM: 128
    NUM_LAYERS: 1
INPUT:
  AUGMENT_TRACKS: true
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
