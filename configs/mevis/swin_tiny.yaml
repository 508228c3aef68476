# LMPM's optimiser and losses (see base.yaml), from the COCO Mask2Former with its 100 queries.
_BASE_: ../base.yaml
OUTPUT_DIR: output/mevis_swin_tiny
MODEL:
  QUERY_TRACKER:
    PRETRAINED: facebook/mask2former-swin-tiny-coco-instance
SOLVER:
  AMP:
    ENABLED: true
