# Scores the default pipeline on all of JHMDB-Sentences: pass --eval-only. Papers train nothing here.
_BASE_: zero_shot.yaml
OUTPUT_DIR: output/jhmdb
DATASETS:
  TEST: [jhmdb]
