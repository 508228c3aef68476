"""Where a training starts: from its own latest checkpoint, from MODEL.WEIGHTS, or from nothing."""

import logging
from dataclasses import dataclass
from pathlib import Path

from detectron2.config import CfgNode
from torch import nn

from mevis_ext.common.errors import InputError
from mevis_ext.config.origins import inherit
from mevis_ext.modeling.checkpoint import Checkpoint, CheckpointFolder, load_weights
from mevis_ext.modeling.checkpoint.settings import adopt_settings, carry_over_settings
from mevis_ext.modeling.checkpoint.weights import load_fitting_weights, warn_of_reset_statistics
from mevis_ext.modeling.trackers.mask2former.tracker import QueryTracker

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    """
    Attributes:
        resumes: The checkpoint is the run's own.
    """

    path: Path
    checkpoint: Checkpoint
    resumes: bool


def find_start(cfg: CfgNode) -> Start | None:
    """Also gives `cfg` the settings that it takes from there."""
    given = cfg.MODEL.WEIGHTS
    if path := CheckpointFolder(cfg.OUTPUT_DIR).latest():
        checkpoint = Checkpoint.load(path, verify=False)  # `latest` has verified it.
        adopt_settings(cfg, checkpoint, path)
        first = checkpoint.config.MODEL.WEIGHTS
        if given not in ("", first):
            logger.warning("MODEL.WEIGHTS %s only starts a run, and this one has begun", given)
        inherit(cfg, "MODEL.WEIGHTS", first or given)  # For the record: they may be gone by now.
        return Start(path, checkpoint, resumes=True)
    if given:
        checkpoint = Checkpoint.load(given)
        carry_over_settings(cfg, checkpoint, given)
        return Start(Path(given), checkpoint, resumes=False)
    return None


def load_start(model: nn.Module, cfg: CfgNode, start: Start | None) -> None:
    if start is None:
        if cfg.MODEL.TRACKER.FROZEN and isinstance(getattr(model, "tracker", None), QueryTracker):
            logger.warning("the frozen tracker is untrained: give its checkpoint as MODEL.WEIGHTS")
    elif start.resumes:
        load_weights(model, cfg, start.checkpoint, start.path)
        warn_of_reset_statistics(start.checkpoint.model, start.path)
    else:
        load_fitting_weights(model, cfg, start.checkpoint, start.path)


def check_is_new(cfg: CfgNode) -> None:
    if CheckpointFolder(cfg.OUTPUT_DIR).paths():
        raise InputError(
            f"{cfg.OUTPUT_DIR} already holds checkpoints. Add --resume to continue that run, or "
            "OUTPUT_DIR and another folder to start afresh."
        )
