"""The benchmarks' names. Importing this registers them, and reads nothing."""

from functools import partial

from mevis_ext.data.datasets.catalog import register_videos
from mevis_ext.data.datasets.mevis import load_mevis_v1, load_mevis_v2

for _name, _split in {"train": "train", "val": "valid_u", "test": "valid"}.items():
    register_videos(f"mevis_{_name}", partial(load_mevis_v1, _split), always_has_target=True)
    register_videos(f"mevis_v2_{_name}", partial(load_mevis_v2, _split))
