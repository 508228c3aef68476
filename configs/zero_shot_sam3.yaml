# SAM 3 tracks each sentence's noun, and a vision-language model chooses. For a GPU: docs/vlm.md.
_BASE_: zero_shot_vlm.yaml
MODEL:
  TRACKER:
    NAME: Sam3Tracker
  VLM_SELECTOR:
    MODEL: Qwen/Qwen3-VL-8B-Instruct
  RENDERER:
    NAME: UpsampleRenderer
INPUT:
  MIN_SIZE_TEST: 1008
  MAX_SIZE_TEST: 1920
OUTPUT_DIR: output/zero_shot_sam3
