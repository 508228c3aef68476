"""Trackers: they find a video's objects."""

from mevis_ext.modeling.trackers.query import QueryTracker

__all__ = ["QueryTracker"]
