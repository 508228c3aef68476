"""Referring video segmentation on Detectron2: a video and a sentence in, masks out."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mevis_ext.common.plugins import load_plugins

if TYPE_CHECKING:
    from mevis_ext.config import add_mevis_config
    from mevis_ext.inference.predictor import Predictor
    from mevis_ext.structures.picks import Box, Pick, Point

__all__ = ["Box", "Pick", "Point", "Predictor", "add_mevis_config", "load_plugins"]

# After each operation PyTorch's threads would spin for 200 ms, on the cores that OpenVINO needs.
os.environ.setdefault("KMP_BLOCKTIME", "1")

_HOMES = {"Predictor": "mevis_ext.inference.predictor", "add_mevis_config": "mevis_ext.config"}
_HOMES |= dict.fromkeys(["Box", "Pick", "Point"], "mevis_ext.structures.picks")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `mevis --help` needs neither torch nor Detectron2."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Whoever has the config keys expects the data sets and models that they name.
    import_module("mevis_ext.modeling")
    return getattr(import_module(_HOMES[name]), name)
