"""What a config takes from the checkpoint that it is run with."""

import logging
from collections.abc import Iterable
from pathlib import Path

from detectron2.config import CfgNode

from mevis_ext.common.errors import InputError
from mevis_ext.config.loading import origins_of
from mevis_ext.config.origins import flatten, inherit
from mevis_ext.config.unread import fits, idle_keys
from mevis_ext.modeling.checkpoint.file import Checkpoint

logger = logging.getLogger(__name__)

# These describe a machine or a server, and not the model.
_LOCAL = """MODEL.WEIGHTS MODEL.DEVICE MODEL.ACTIVATION_CHECKPOINTING MODEL.TRACKER.CACHE*
    MODEL.VLM_SELECTOR.* MODEL.DESCRIBER.FEATURE_CACHE_MB"""
# With another value the weights may still fit, and give nonsense. A text encoder is told by its
# outputs instead, as the weights are loaded.
_BOUND = """MODEL.DETECTOR_TRACKER.DETECTOR MODEL.SAM3_TRACKER.MODEL
    MODEL.MOTION_SELECTOR.TIME_SCALES MODEL.DESCRIBER.VISION_ENCODER
    MODEL.DESCRIBER.LANGUAGE_MODEL"""
# These are meant to be chosen after training.
_TUNABLE = """*THRESHOLD *.KEEP_BEST *.WINDOW *.MAX_TRACKS *.MAX_NEW_TOKENS *_SIZE_TEST *RENDERER.*
    MODEL.RUNTIME *.BFLOAT16_BACKBONE"""
# How a backbone is fed and read, which its weights have learnt.
_FEEDING = "MODEL.QUERY_TRACKER.PIXEL_* *.VIT_PYRAMID *.DROP_NORM_ACTIVATIONS"


def adopt_settings(cfg: CfgNode, checkpoint: Checkpoint, source: str | Path) -> None:
    """Makes `cfg` the model that was trained, for evaluating or resuming it.

    In MODEL and INPUT, the checkpoint's values replace the defaults and the shipped files'. The
    user's own stand, and are named; or refused, where the weights cannot take them.
    """
    stored = flatten(checkpoint.config)
    keys = [key for key in flatten(cfg) if key in stored and key.startswith(("MODEL.", "INPUT."))]
    keys = [key for key in keys if not fits(key, _LOCAL)]
    kinds = checkpoint.config.MODEL.META_ARCHITECTURE, cfg.MODEL.META_ARCHITECTURE
    if len(set(kinds) & {"ReferringSegmenter", "Describer", "MotionModel", "Tagger"}) > 1:
        raise InputError(f"{source} holds a {kinds[0]}, but the config is a {kinds[1]}'s.")
    _adopt(cfg, checkpoint, keys, source)
    values, idle = flatten(cfg), idle_keys(cfg) | idle_keys(checkpoint.config)
    for key in keys:
        if key in idle or values[key] == stored[key]:
            continue
        said = f"{source} was trained with {key} {stored[key]!r}, but is given {values[key]!r}."
        if fits(key, _BOUND) and not is_same_model(stored[key], values[key]):
            raise InputError(
                f"{said} Its weights depend on that, so leave the key out. A model that has only "
                "moved must keep its folder's name."
            )
        logger.log(logging.INFO if fits(key, _TUNABLE) else logging.WARNING, "%s", said)


def carry_over_settings(cfg: CfgNode, checkpoint: Checkpoint, source: str | Path) -> None:
    """In fine-tuning the config says what the model is, but for the parts that stay as they are."""
    if not any(name.startswith("tracker.") for name in checkpoint.model):
        return
    if cfg.MODEL.TRACKER.FROZEN:
        patterns = "MODEL.QUERY_TRACKER.* INPUT.M??_SIZE_TEST"
    else:
        patterns = _FEEDING if has_same_backbone(cfg, checkpoint.config) else ""
    _adopt(cfg, checkpoint, (key for key in flatten(cfg) if fits(key, patterns)), source)


def has_same_backbone(cfg: CfgNode, trained: CfgNode) -> bool:
    then, now = trained.MODEL.QUERY_TRACKER, cfg.MODEL.QUERY_TRACKER
    return is_same_model(then.PRETRAINED or then.BACKBONE, now.PRETRAINED or now.BACKBONE)


def is_same_model(then: object, now: object) -> bool:
    """By hub id or folder. One that has moved, or was downloaded to a folder, keeps its name."""
    if not (isinstance(then, str) and isinstance(now, str) and then and now):
        return then == now
    old, new = Path(then), Path(now)
    if old.is_dir():
        return old.resolve() == new.resolve()
    return old.name == new.name or f"models--{then.replace('/', '--')}" in new.parts


def _adopt(cfg: CfgNode, checkpoint: Checkpoint, keys: Iterable[str], source: str | Path) -> None:
    origins, stored = origins_of(cfg), flatten(checkpoint.config)
    taken = [key for key in keys if not origins[key].is_users and origins[key].value != stored[key]]
    for key in taken:
        inherit(cfg, key, stored[key])
    if shown := sorted(set(taken) - idle_keys(cfg)):
        listed = ", ".join(f"{key} {stored[key]!r}" for key in shown)
        logger.info("as %s was trained, in place of the config's: %s", source, listed)
