# The smallest pipeline that needs no training: a detector, rules and SAM 2.1.
_BASE_: base.yaml
MODEL:
  RUNTIME: auto
  TRACKER:
    NAME: DetectorTracker
    CACHE: true
  DETECTOR_TRACKER:
    INT8: true
  SELECTOR:
    NAME: RuleSelector
  RENDERER:
    NAME: Sam2Renderer
  SAM2_RENDERER:
    FPS: 2.5
    INT8: true
DATASETS:
  TEST: [mevis_val]
INPUT:
  MIN_SIZE_TEST: 480
OUTPUT_DIR: output/zero_shot_rules
