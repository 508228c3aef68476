# The quickstart's model, on scenes whose look-alikes stay in place and spin, blink or do nothing.
_BASE_: quickstart.yaml
OUTPUT_DIR: output/actions
DATASETS:
  TRAIN: [scenes_actions_train]
  TEST: [scenes_actions_val]
INPUT:
  SAMPLING_FRAME_NUM: 5
SOLVER:
  IMS_PER_BATCH: 3
