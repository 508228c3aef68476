# What the describer's configs share: DINOv2 small, frozen, and SmolLM2 135M.
_BASE_: ../base.yaml
MODEL:
  META_ARCHITECTURE: Describer
SOLVER:
  IMS_PER_BATCH: 16
  BASE_LR: 0.001  # The projector's rate. The language model learns at a tenth of it.
  BACKBONE_MULTIPLIER: 0.1
  WEIGHT_DECAY: 0.01
  LR_SCHEDULER_NAME: WarmupCosineLR
  STEPS: []
  MAX_ITER: 20000
  WARMUP_FACTOR: 0.01
  WARMUP_ITERS: 200
  CLIP_GRADIENTS:
    CLIP_VALUE: 1.0
  CHECKPOINT_PERIOD: 1000
TEST:
  EVAL_PERIOD: 2000
