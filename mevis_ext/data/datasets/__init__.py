"""The data sets. Importing this registers them all with Detectron2, and reads none."""

from mevis_ext.data.datasets import builtin, scenes  # noqa: F401
from mevis_ext.data.datasets.catalog import register_mevis_folder, register_videos

__all__ = ["register_mevis_folder", "register_videos"]
