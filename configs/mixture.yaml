# One model from videos and still images together.
_BASE_: mevis/swin_tiny.yaml
OUTPUT_DIR: output/mixture
DATASETS:
  TRAIN:
    - mevis_train
    - ref_ytvos_train
    - refcoco_train_disjoint
    - refcoco+_train_disjoint
    - refcocog_train_disjoint
  TRAIN_RATIOS: [6, 3, 1, 1, 1]
  TEST: [mevis_val, ref_davis_val]
