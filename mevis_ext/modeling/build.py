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
from mevis_ext.modeling.checkpoint import CONFIG, Checkpoint, CheckpointFolder, load_weights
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


def run_folder(cfg: CfgNode) -> Path:
    """OUTPUT_DIR, but a run's own config.yaml stands for the run beside it, even if moved."""
    beside = _run_beside_config(cfg)
    if beside and origins_of(cfg)["OUTPUT_DIR"].source is Source.DUMP:
        stated = {each.config.OUTPUT_DIR for each in beside.readable().values()}
        if not stated or cfg.OUTPUT_DIR in stated:  # Else the user has edited it.
            return beside.folder
    return Path(cfg.OUTPUT_DIR)


def weights_to_evaluate(cfg: CfgNode) -> str:
    """MODEL.WEIGHTS, or else the run's latest checkpoint. Empty if there is neither.

    A file's MODEL.WEIGHTS does not count if the run started from it.
    """
    given = cfg.MODEL.WEIGHTS
    if given and origins_of(cfg)["MODEL.WEIGHTS"].source is Source.OVERRIDE:
        return given
    folder = CheckpointFolder(run_folder(cfg))
    if not folder.paths():
        folder = _run_beside_config(cfg) or folder
    if given and not folder.started_from(given):
        return given
    latest = folder.latest(strict=True)
    if given and not latest:
        raise InputError(
            f"the run in {folder.folder} has no checkpoint to evaluate. For the weights that it "
            f"started from, give MODEL.WEIGHTS {given} on the command line."
        )
    return str(latest or "")


def _run_beside_config(cfg: CfgNode) -> CheckpointFolder | None:
    """None unless `cfg` was read from the config.yaml that a run wrote."""
    origins = origins_of(cfg)
    file = Path(origins["VERSION"].file)
    is_extended = any(each.source is Source.FILE for each in origins.values())
    is_runs = file.name == CONFIG and file.with_name("log.txt").exists() and not is_extended
    return CheckpointFolder(file.parent) if is_runs else None


def needs_weights(model: nn.Module) -> bool:
    """Whether it has a part that only training gives a meaning, frozen or not."""
    tracker = getattr(model, "tracker", None)
    return isinstance(tracker, QueryTracker) or any(x.requires_grad for x in model.parameters())


def load_model(path: str | Path, overrides: Sequence[Any] = ()) -> tuple[CfgNode, nn.Module]:
    """A trained model, from the config that its checkpoint carries."""
    cfg = Checkpoint.load(path, verify=False).config  # It is verified as the model is built.
    apply_overrides(cfg, ["MODEL.WEIGHTS", path])
    # These two describe the machine that trained it.
    cfg.MODEL.DEVICE, cfg.MODEL.TRACKER.CACHE_DIR = "auto", ""
    # A file from someone else must not say where frames go.
    options = cfg.MODEL.VLM_SELECTOR
    had_server, options.BASE_URL, options.DIALOGUE_DIR = bool(options.BASE_URL), "", ""
    apply_overrides(cfg, overrides)
    if had_server and not options.BASE_URL and cfg.MODEL.SELECTOR.NAME == "VlmSelector":
        raise InputError(
            f"{path} asks a model server. Give its address as --vlm-url or "
            "MODEL.VLM_SELECTOR.BASE_URL: one that is stored in a checkpoint is never used."
        )
    return cfg, build_model(cfg)
