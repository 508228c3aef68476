"""Renderers: they draw the chosen tracks."""

from mevis_ext.modeling.renderers.sam2.renderer import Sam2Renderer
from mevis_ext.modeling.renderers.upsample import UpsampleRenderer

__all__ = ["Sam2Renderer", "UpsampleRenderer"]
