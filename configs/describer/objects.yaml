# The objects of a video data set, each with the sentences that name it alone.
_BASE_: base.yaml
MODEL:
  DESCRIBER:
    CROP_CELLS: 4
DATASETS:
  TRAIN: [mevis_train]
  TEST: [mevis_val]
INPUT:
  TRACK_CROPS: 4
SOLVER:
  MAX_ITER: 5000
TEST:
  EVAL_PERIOD: 1000
OUTPUT_DIR: output/describer/objects
