"""Selectors: they choose the tracks that a sentence means."""

from mevis_ext.modeling.selectors.motion import MotionSelector

__all__ = ["MotionSelector"]
