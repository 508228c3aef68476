"""Does the default refuse what is nearly there, and does its score say how often it is right?

`refusals.csv` is model-labelled. For each photograph of `refcoco/dev` it has a sentence that would
be true but for one word: the noun, a colour, the sex, or a belonging.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, real_data
from mevis_ext import Predictor
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.structures import rle

_BINS = 10


def measure() -> Iterator[Figure]:
    lines = Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines()
    near, predictor = {row["image"]: row for row in csv.DictReader(lines)}, Predictor()
    refused, outcomes = defaultdict(list), []
    for video in load_mevis(real_data() / "refcoco/dev"):
        row = near[video.name]
        texts = [*(each.text for each in video.sentences), row["sentence"]]
        result = predictor.segment(video.file_names[0], texts)
        masks = next(result.frames()).masks
        for sentence, answer, mask in zip(
            [*video.sentences, None], result.answers, masks, strict=True
        ):
            refused["true" if sentence else row["changed"]].append(not answer.objects)
            truth = np.zeros_like(mask)
            for each in video.targets(sentence) if sentence else ():
                truth |= rle.decode(rle.to_rle(each.masks[0] or [], mask.shape))
            if answer.objects:
                is_right = 2 * (mask & truth).sum() > (mask | truth).sum()
                outcomes.append((max(each.score for each in answer.objects), is_right))
    true = 100 * np.mean(refused.pop("true"))
    detail = ", ".join(
        f"{name} {sum(each)} of {len(each)}" for name, each in sorted(refused.items())
    )
    yield Figure(
        "near misses refused",
        100 * np.concatenate([*refused.values()]).mean(),
        70,
        "%",
        detail=detail,
    )
    yield Figure("true sentences refused", true, 8, "%", at_most=True)
    yield Figure(
        "calibration error", calibration_error(*np.array(outcomes).T), 0.08, "", at_most=True
    )


def calibration_error(scores: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between the score and the share that is right, over even bins of the score."""
    bins = (scores * _BINS).astype(int).clip(max=_BINS - 1)
    return float(np.abs(np.bincount(bins, scores - is_right)).sum() / len(scores))
