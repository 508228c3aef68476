"""Trackers: they find a video's objects."""

from mevis_ext.modeling.trackers.detector import DetectorTracker
from mevis_ext.modeling.trackers.mask2former.tracker import QueryTracker
from mevis_ext.modeling.trackers.open_world import OpenWorldTracker

__all__ = ["DetectorTracker", "OpenWorldTracker", "QueryTracker"]
