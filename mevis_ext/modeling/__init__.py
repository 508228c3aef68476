"""The models. Importing this package registers them."""

from detectron2.modeling import META_ARCH_REGISTRY

from mevis_ext.forwarding import renamed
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

# The describer is imported only when it is asked for.
__getattr__ = renamed(__name__)
META_ARCH_REGISTRY._do_register("Describer", lambda cfg: __getattr__("Describer")(cfg))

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
    "crops",
    "marked_frames",
    "renderers",
    "selectors",
    "trackers",
]
