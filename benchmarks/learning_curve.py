"""Does fitting the ranker on more help? `refcoco/dev` after parts of `refcoco/train`."""

from collections.abc import Iterator
from statistics import fmean

from benchmarks.figures import Figure, real_data
from benchmarks.frozen_tracks import scores
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.catalog import register_mevis_folder, register_videos


def measure() -> Iterator[Figure]:
    videos, before = load_mevis(real_data() / "refcoco/train"), 0.0
    register_mevis_folder("dev", real_data() / "refcoco/dev")
    for step in (4, 2, 1):
        register_videos(f"part_{step}", videos[::step].copy)
        score = fmean(scores("ranker", "dev", "DATASETS.TRAIN", (f"part_{step}",), metric="J"))
        yield Figure(f"mean IoU after {len(videos[::step])} photographs", score, before, "")
        before = score
