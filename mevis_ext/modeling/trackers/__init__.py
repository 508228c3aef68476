"""Trackers: they find a video's objects."""

from mevis_ext.modeling.trackers.detector_tracker import DetectorTracker
from mevis_ext.modeling.trackers.query import QueryTracker

__all__ = ["DetectorTracker", "QueryTracker"]
