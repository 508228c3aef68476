_BASE_: mevis/swin_tiny.yaml
OUTPUT_DIR: output/revos
DATASETS:
  TRAIN: [revos_train]
  TEST: [revos_val]
