"""Building a model from a config or a checkpoint."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.modeling import META_ARCH_REGISTRY
from torch import nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import registered
from mevis_ext.config.loading import apply_overrides, origins_of
from mevis_ext.config.origins import Source
from mevis_ext.config.unread import check_keys
from mevis_ext.modeling.checkpoint import Checkpoint, CheckpointFolder, load_weights
from mevis_ext.modeling.checkpoint.settings import adopt_settings
from mevis_ext.modeling.trackers.mask2former.tracker import QueryTracker

logger = logging.getLogger(__name__)


def resolve_device(name: str) -> str:
    """MODEL.DEVICE as PyTorch knows it. "auto" takes CUDA if there is one."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(
            f"MODEL.DEVICE is {name!r}; it may be auto, cpu, cuda or cuda:N."
        ) from None
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        found = torch.cuda.device_count()
        cause = f"PyTorch finds {found} GPUs" if torch.version.cuda else "PyTorch lacks CUDA"
        raise InputError(
            f"MODEL.DEVICE is {name!r}, but {cause} here. Use MODEL.DEVICE cpu or auto."
        )
    return name


def build_model(cfg: CfgNode) -> nn.Module:
    """The config's model with MODEL.WEIGHTS loaded, on its device, in eval mode.

    `cfg` takes on the settings that those were trained with, which the frames must follow too.
    """
    device = resolve_device(cfg.MODEL.DEVICE)
    checkpoint = None
    if cfg.MODEL.WEIGHTS:
        cfg.MODEL["WEIGHTS"] = weights_to_evaluate(cfg)
        checkpoint = Checkpoint.load(cfg.MODEL.WEIGHTS)
        adopt_settings(cfg, checkpoint, cfg.MODEL.WEIGHTS)
    kind = registered(META_ARCH_REGISTRY, "MODEL.META_ARCHITECTURE", cfg.MODEL.META_ARCHITECTURE)
    check_keys(cfg, "MODEL.* TEST.*", trained=checkpoint.config if checkpoint else None)
    model = kind(cfg)
    if checkpoint is not None:
        load_weights(model, cfg, checkpoint, cfg.MODEL.WEIGHTS)
    logger.debug("Model:\n%s", model)
    return model.to(device).eval()


def weights_to_evaluate(cfg: CfgNode) -> str:
    """MODEL.WEIGHTS, or else the run's latest checkpoint. Empty if there is neither.

    A file's MODEL.WEIGHTS does not count if the run started from it. The run is in OUTPUT_DIR, or
    beside its own config.yaml.
    """
    origins, given = origins_of(cfg), cfg.MODEL.WEIGHTS
    origin, folder = origins["MODEL.WEIGHTS"], CheckpointFolder(cfg.OUTPUT_DIR)
    if given and origin.source is Source.OVERRIDE:
        return given
    file = Path(origins["VERSION"].file)
    is_extended = any(each.source is Source.FILE for each in origins.values())
    is_runs = file.name == "config.yaml" and file.with_name("log.txt").exists() and not is_extended
    if is_runs and (origins["OUTPUT_DIR"].source is Source.DUMP or not folder.paths()):
        folder = CheckpointFolder(file.parent)
    starts = {Path(each.config.MODEL.WEIGHTS).resolve() for each in folder.readable().values()}
    if given and not starts and is_runs and origin.source is Source.DUMP:
        raise InputError(
            f"the run in {folder.folder} has no checkpoint to evaluate. For the weights that it "
            f"started from, give MODEL.WEIGHTS {given} on the command line."
        )
    if given and Path(given).resolve() not in starts:
        return given
    return str(folder.latest(strict=True) or "")


def needs_weights(model: nn.Module) -> bool:
    """Whether it has a part that only training gives a meaning, frozen or not."""
    tracker = getattr(model, "tracker", None)
    return isinstance(tracker, QueryTracker) or any(x.requires_grad for x in model.parameters())


def load_model(path: str | Path, overrides: Sequence[Any] = ()) -> tuple[CfgNode, nn.Module]:
    """A trained model, from the config that its checkpoint carries."""
    cfg = Checkpoint.load(path, verify=False).config  # It is verified as the model is built.
    apply_overrides(cfg, ["MODEL.WEIGHTS", path])
    # These two spoke of the machine that trained it.
    cfg.MODEL.DEVICE, cfg.MODEL.TRACKER.CACHE_DIR = "auto", ""
    # A file from someone else must not say where frames go.
    options = cfg.MODEL.VLM_SELECTOR
    had_server, options.BASE_URL, options.DIALOGUE_DIR = bool(options.BASE_URL), "", ""
    apply_overrides(cfg, overrides)
    if had_server and not options.BASE_URL and cfg.MODEL.SELECTOR.NAME == "VlmSelector":
        raise InputError(
            f"{path} asks a model server. Give its address as MODEL.VLM_SELECTOR.BASE_URL: one "
            "that is stored in a checkpoint is never used."
        )
    return cfg, build_model(cfg)
