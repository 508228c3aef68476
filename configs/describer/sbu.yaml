# SBU regions, cut into tiles as Molmo does: sbu.json and images/ in DATASETS.SBU.BASE_DIR.
_BASE_: base.yaml
DATASETS:
  TRAIN: [sbu_train]
  TEST: [sbu_val]
OUTPUT_DIR: output/describer/sbu
