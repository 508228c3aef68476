"""Checkpoints: their files, a run's folder of them, and their settings and weights in a model."""

from mevis_ext.modeling.checkpoint.file import Checkpoint
from mevis_ext.modeling.checkpoint.folder import BEST, CONFIG, FINAL, CheckpointFolder
from mevis_ext.modeling.checkpoint.weights import load_weights

__all__ = ["BEST", "CONFIG", "FINAL", "Checkpoint", "CheckpointFolder", "load_weights"]
