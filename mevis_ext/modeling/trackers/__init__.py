"""Trackers: they find a video's objects."""

from mevis_ext.modeling.trackers.detector import DetectorTracker
from mevis_ext.modeling.trackers.mask2former.tracker import QueryTracker
from mevis_ext.modeling.trackers.open_world import OpenWorldTracker
from mevis_ext.modeling.trackers.sam3 import Sam3Tracker

__all__ = ["DetectorTracker", "OpenWorldTracker", "QueryTracker", "Sam3Tracker"]
