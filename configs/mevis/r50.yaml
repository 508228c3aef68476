# Mask2Former at its published size, over an ImageNet ResNet-50.
_BASE_: ../base.yaml
OUTPUT_DIR: output/mevis_r50
MODEL:
  QUERY_TRACKER:
    BACKBONE: microsoft/resnet-50
SOLVER:
  # Its decoders start from random weights, so it takes Mask2Former's own rate.
  BASE_LR: 0.0001
  WARMUP_FACTOR: 0.01
  WARMUP_ITERS: 1000
  AMP:
    ENABLED: true
