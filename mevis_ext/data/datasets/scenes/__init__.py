"""Generated scenes. Importing this registers them."""

from mevis_ext.data.datasets.scenes.splits import write_scenes

__all__ = ["write_scenes"]
