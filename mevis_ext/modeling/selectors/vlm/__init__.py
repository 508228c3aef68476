"""The selector that asks a vision-language model."""

from mevis_ext.modeling.selectors.vlm.selector import VlmSelector

__all__ = ["VlmSelector"]
