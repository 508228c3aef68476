# The end-to-end model on real video, sized for a CPU: JHMDB's first action-recognition split.
_BASE_: mevis/small.yaml
OUTPUT_DIR: output/jhmdb_train
MODEL:
  QUERY_TRACKER:
    BACKBONE: facebook/dinov2-small
    BFLOAT16_BACKBONE: true
    NUM_QUERIES: 20
DATASETS:
  TRAIN: [jhmdb_train]
  TEST: [jhmdb_test]
INPUT:
  SAMPLING_FRAME_NUM: 2
  MIN_SIZE_TRAIN: [224]
  MAX_SIZE_TRAIN: 400
  MIN_SIZE_TEST: 224
  MAX_SIZE_TEST: 400
SOLVER:
  IMS_PER_BATCH: 3
  MAX_ITER: 1500
