# Trains the default pipeline's motion model on simulated trajectories.
_BASE_: base.yaml
MODEL:
  META_ARCHITECTURE: MotionModel
  RUNTIME: auto
DATASETS:
  TRAIN: [motion_train]
  TEST: [motion_val]
SOLVER:
  IMS_PER_BATCH: 80
  BASE_LR: 0.002
  LR_SCHEDULER_NAME: WarmupCosineLR
  STEPS: []
  MAX_ITER: 8000
  WARMUP_FACTOR: 0.01
  WARMUP_ITERS: 100
  CLIP_GRADIENTS:
    CLIP_VALUE: 2.0
TEST:
  EVAL_PERIOD: 0
OUTPUT_DIR: output/motion
