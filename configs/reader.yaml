# Trains the tagger that reads sentences. The shipped weights also had Ref-YouTube-VOS's training
# sentences, as MODEL.READER.REAL_SENTENCES.
_BASE_: motion.yaml
MODEL:
  META_ARCHITECTURE: Tagger
DATASETS:
  TRAIN: [reader_train]
  TEST: [reader_val]
SOLVER:
  IMS_PER_BATCH: 64
  MAX_ITER: 7500
OUTPUT_DIR: output/reader
