"""Renderers: they draw the chosen tracks."""

from mevis_ext.modeling.renderers.upsample import UpsampleRenderer

__all__ = ["UpsampleRenderer"]
