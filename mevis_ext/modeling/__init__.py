"""The models. Importing this package registers them."""

from mevis_ext.modeling import renderers, selectors, trackers
from mevis_ext.modeling.describer import Describer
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

__all__ = [
    "RENDERER_REGISTRY",
    "SELECTOR_REGISTRY",
    "TRACKER_REGISTRY",
    "Describer",
    "FrameMasks",
    "ReferringSegmenter",
    "Renderer",
    "Selection",
    "Selector",
    "Tracker",
    "VideoPrediction",
    "renderers",
    "selectors",
    "trackers",
]
