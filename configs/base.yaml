# What all configs share. Every key that this project adds is explained in mevis_ext/config/.
VERSION: 2
SEED: 1
MODEL:
  META_ARCHITECTURE: ReferringSegmenter
  MASK_ON: true
  MOTION_SELECTOR:
    ACTIONS: true
  SEM_SEG_HEAD:
    NUM_CLASSES: 1
DATASETS:
  TRAIN: [mevis_train]
  TEST: [mevis_val]
INPUT:
  FORMAT: RGB
  SAMPLING_FRAME_NUM: 6
  SAMPLING_FRAME_RANGE: 8
  SAMPLING_FRAME_SPREAD: true
  WHOLE_VIDEO_CAMERA: true
  MIN_SIZE_TRAIN: [288, 320, 352, 384, 416, 448, 480, 512]
  MIN_SIZE_TRAIN_SAMPLING: choice_by_clip
  MAX_SIZE_TRAIN: 768
  RANDOM_FLIP: flip_by_clip
  CROP:
    ENABLED: true
    TYPE: absolute_range
    SIZE: [384, 600]
  MIN_SIZE_TEST: 448
  MAX_SIZE_TEST: 1333
DATALOADER:
  NUM_WORKERS: 4
SOLVER:
  IMS_PER_BATCH: 8
  BASE_LR: 0.00005
  WEIGHT_DECAY: 0.05
  MAX_ITER: 100000
  STEPS: [40000, 85000]
  WARMUP_FACTOR: 1.0
  WARMUP_ITERS: 0
  CLIP_GRADIENTS:
    ENABLED: true
    CLIP_TYPE: full_model  # The norm of all gradients together.
    CLIP_VALUE: 0.01
  CHECKPOINT_PERIOD: 2500
TEST:
  EVAL_PERIOD: 5000
