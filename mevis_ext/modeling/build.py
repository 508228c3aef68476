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
from mevis_ext.config.loading import apply_overrides
from mevis_ext.modeling.checkpoint import Checkpoint, load_weights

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
    """The config's model with MODEL.WEIGHTS loaded, on its device, in eval mode."""
    device = resolve_device(cfg.MODEL.DEVICE)
    kind = registered(META_ARCH_REGISTRY, "MODEL.META_ARCHITECTURE", cfg.MODEL.META_ARCHITECTURE)
    checkpoint = Checkpoint.load(cfg.MODEL.WEIGHTS) if cfg.MODEL.WEIGHTS else None
    cfg = checkpoint.adapted(cfg) if checkpoint else cfg
    model = kind(cfg)
    if checkpoint is not None:
        load_weights(model, cfg, checkpoint, cfg.MODEL.WEIGHTS)
    logger.debug("Model:\n%s", model)
    return model.to(device).eval()


def load_model(path: str | Path, overrides: Sequence[Any] = ()) -> tuple[CfgNode, nn.Module]:
    """A trained model, from the config that its checkpoint carries."""
    cfg = Checkpoint.load(path, verify=False).config  # It is verified as the model is built.
    cfg.MODEL.WEIGHTS = str(path)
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
