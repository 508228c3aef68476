# MeViS v2, whose sentences may name nothing.
_BASE_: swin_tiny.yaml
OUTPUT_DIR: output/mevis_v2
DATASETS:
  TRAIN: [mevis_v2_train]
  TEST: [mevis_v2_val]
