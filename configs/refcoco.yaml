# Pre-training on still images, each made into a short clip by moving its view.
# The three sets share images, so one's validation images may be among another's training images.
_BASE_: mevis/swin_tiny.yaml
OUTPUT_DIR: output/refcoco
DATASETS:
  TRAIN: [refcoco_train, refcoco+_train, refcocog_train]
  TEST: [refcoco_val, refcoco+_val, refcocog_val]
INPUT:
  SAMPLING_FRAME_NUM: 2
