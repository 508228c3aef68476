# Pre-training on still images, each made into a short clip by moving its view.
# The three sets share images. These training sets hold none that any of them validates or tests on.
_BASE_: mevis/swin_tiny.yaml
OUTPUT_DIR: output/refcoco
DATASETS:
  TRAIN: [refcoco_train_disjoint, refcoco+_train_disjoint, refcocog_train_disjoint]
  TEST: [refcoco_val, refcoco+_val, refcocog_val]
INPUT:
  SAMPLING_FRAME_NUM: 2
