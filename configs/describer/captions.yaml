# Caption records: train.json, val.json and images/ in DATASETS.CAPTIONS_DIR.
_BASE_: base.yaml
DATASETS:
  TRAIN: [captions_train]
  TEST: [captions_val]
OUTPUT_DIR: output/describer/captions
