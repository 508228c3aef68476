# Looks for the sentences' own nouns, so it finds things outside COCO's 80 classes.
_BASE_: zero_shot_rules.yaml
MODEL:
  DETECTOR_TRACKER:
    DETECTOR: IDEA-Research/grounding-dino-tiny
    THRESHOLD: 0.35
INPUT:
  MIN_SIZE_TEST: 800
OUTPUT_DIR: output/zero_shot_grounding_dino
