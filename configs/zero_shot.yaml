# The default pipeline. It needs no training, and finds things that the detector has no name for.
_BASE_: zero_shot_rules.yaml
MODEL:
  TRACKER:
    NAME: OpenWorldTracker
  DETECTOR_TRACKER:
    REIDENTIFY: true
    TILES: true
  SELECTOR:
    NAME: EvidenceSelector
  SAM2_RENDERER:
    PROMPT: mask
OUTPUT_DIR: output/zero_shot
