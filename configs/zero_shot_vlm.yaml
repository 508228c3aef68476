# The default's tracks, and a vision-language model that chooses among them or points. See docs/vlm.md.
_BASE_: zero_shot.yaml
MODEL:
  SELECTOR:
    NAME: VlmSelector
OUTPUT_DIR: output/zero_shot_vlm
