"""Whether `jhmdb_train`'s model reads: RefCOCO with the true sentences, and with other images'.

It trains on from the checkpoint that the benchmark `jhmdb` leaves.
"""

from dataclasses import replace

import numpy as np

from benchmarks.figures import Figure, Skipped, real_data
from benchmarks.jhmdb import configured, evaluate, final_checkpoint, require_jhmdb, train
from mevis_ext.data.datasets import register_mevis_folder, register_videos
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.io.saved import score_predictions
from mevis_ext.evaluation.protocols.summary import SENTENCES, summarise

_STEPS = 600


def measure() -> list[Figure]:
    require_jhmdb()
    start = final_checkpoint(configured("jhmdb_train", "jhmdb/jhmdb_train", []))
    if not start.exists():
        raise Skipped(f"there is no {start}: run the benchmark jhmdb first")
    for split in ("train", "dev"):
        register_mevis_folder(f"photos_{split}", real_data() / "refcoco" / split)
    videos = load_videos("photos_dev")
    register_videos("photos_shuffled", lambda: _shuffled(videos))
    options = ["MODEL.WEIGHTS", start, "SOLVER.MAX_ITER", _STEPS]
    cfg = configured(
        "jhmdb_train", "reading", [*options, "DATASETS.TRAIN", ("jhmdb_train", "photos_train")]
    )
    train(cfg)
    true, shuffled = (
        [
            score
            for video in score_predictions(evaluate(cfg, name) / "Annotations", videos, SENTENCES)
            for score in video.scores
        ]
        for name in ("photos_dev", "photos_shuffled")
    )
    low, high = summarise(true, minus=shuffled).intervals["J"] or (0, 0)
    with_true, with_shuffled = (100 * np.mean([x.j for x in each]) for each in (true, shuffled))
    return [
        Figure(
            "Mean IoU that the true sentences gain, at the low end of the paired interval",
            100 * low,
            0.1,  # A model that ignores the sentence gains exactly 0.
            unit=" points",
            detail=f"up to {100 * high:.1f}; true {with_true:.1f}, shuffled {with_shuffled:.1f}",
        )
    ]


def _shuffled(videos: list[Video]) -> list[Video]:
    texts = [sentence.text for video in videos for sentence in video.sentences]
    drawn = iter(np.random.default_rng(0).permutation(texts).tolist())
    return [
        replace(video, sentences=tuple(replace(x, text=next(drawn)) for x in video.sentences))
        for video in videos
    ]
