"""The camera's motion, and the objects' own."""

from mevis_ext.modeling.motion.compensation import steady_path

__all__ = ["steady_path"]
