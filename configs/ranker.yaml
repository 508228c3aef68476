# Fits the default selector's ranker, and writes ranker.safetensors. See docs/zero-shot.md.
_BASE_: zero_shot.yaml
OUTPUT_DIR: output/ranker
MODEL:
  TRACKER:
    FROZEN: true
  RANKER:
    MODE: from_scratch
DATASETS:
  TRAIN: [refcoco_train]
  TEST: []
DATALOADER:
  NUM_WORKERS: 0
SOLVER:
  BASE_LR: 0.002
  WEIGHT_DECAY: 0.0  # MODEL.RANKER.STIFFNESS takes its place.
  MAX_ITER: 1200
  LR_SCHEDULER_NAME: WarmupCosineLR
  STEPS: []
  CLIP_GRADIENTS:
    CLIP_VALUE: 100.0
TEST:
  EVAL_PERIOD: 0
