"""What a segmenter is trained on: clips with their camera's motion, or cached tracks."""
