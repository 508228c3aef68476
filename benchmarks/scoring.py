"""J and F on real masks, against dilating both whole-frame boundaries with a disk."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from benchmarks.figures import Figure, cpu_seconds, real_data
from benchmarks.plain_metrics import plain_f, plain_j
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.evaluation import contour_accuracy, region_similarity
from mevis_ext.evaluation.protocols.truth import Truth

_Pair = tuple[np.ndarray, np.ndarray]
_Metric = Callable[[np.ndarray, np.ndarray], float]
_TARGETS = {"480p": ((854, 480), 3), "1080p": ((1920, 1080), 15)}
_ROUNDS = 3


def measure() -> list[Figure]:
    originals = _real_pairs()
    figures = []
    for name, (size, target) in _TARGETS.items():
        pairs = [(_resized(first, size), _resized(second, size)) for first, second in originals]
        fast = partial(_score, pairs, region_similarity, contour_accuracy)
        plain = partial(_score, pairs, plain_j, plain_f)
        if fast() != plain():
            raise AssertionError(f"J and F differ from the plain ones at {name}")
        rounds = [(cpu_seconds(fast), cpu_seconds(plain)) for _ in range(_ROUNDS)]
        ours, theirs = (1000 * np.median(rounds, axis=0) / len(pairs)).tolist()
        detail = f"{ours:.2f} ms a frame against {theirs:.1f}; equal values on {len(pairs)} frames"
        figures.append(Figure(f"J and F at {name}", theirs / ours, target, detail=detail))
    return figures


def _real_pairs() -> list[_Pair]:
    """An object's mask in the next frame stands for a prediction: it is close, and often off."""
    pairs = []
    for truth in map(Truth, load_mevis(real_data() / "mevis" / "valid_u")):
        for each in truth.video.objects:
            pairs += [
                (truth.mask([each.id], frame + 1), truth.mask([each.id], frame))
                for frame in range(0, len(each.masks) - 1, 4)
            ]
    return pairs


def _resized(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(mask.astype(np.float32), size) > 0.5


def _score(pairs: list[_Pair], j: _Metric, f: _Metric) -> list[tuple[float, float]]:
    return [(j(*pair), f(*pair)) for pair in pairs]
