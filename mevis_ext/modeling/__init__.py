"""The models. Importing this package registers them."""

from importlib import import_module

from detectron2.modeling import META_ARCH_REGISTRY

from mevis_ext.common.fingerprint import read_package
from mevis_ext.modeling import renderers, selectors, trackers
from mevis_ext.modeling.encoders.crops import crops, marked_frames
from mevis_ext.modeling.meta_arch import ReferringSegmenter
from mevis_ext.modeling.prediction import FrameMasks, VideoPrediction
from mevis_ext.modeling.stages import (
    RENDERER_REGISTRY,
    SELECTOR_REGISTRY,
    TRACKER_REGISTRY,
    Renderer,
    Selection,
    Selector,
    Tracker,
)

read_package()

# The describer is imported only when it is asked for.
META_ARCH_REGISTRY._do_register(
    "Describer", lambda cfg: import_module("mevis_ext.describer.model").Describer(cfg)
)

__all__ = [
    "RENDERER_REGISTRY",
    "SELECTOR_REGISTRY",
    "TRACKER_REGISTRY",
    "FrameMasks",
    "ReferringSegmenter",
    "Renderer",
    "Selection",
    "Selector",
    "Tracker",
    "VideoPrediction",
    "crops",
    "marked_frames",
    "renderers",
    "selectors",
    "trackers",
]
