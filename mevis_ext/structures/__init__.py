"""The data that passes between stages."""

from mevis_ext.structures.clip import Clip
from mevis_ext.structures.mask_store import MaskStore
from mevis_ext.structures.timeline import Timeline
from mevis_ext.structures.tracks import Tracks

__all__ = ["Clip", "MaskStore", "Timeline", "Tracks"]
