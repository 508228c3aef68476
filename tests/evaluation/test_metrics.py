import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.plain_metrics import plain_f, plain_j
from mevis_ext.common.errors import InputError
from mevis_ext.evaluation import contour_accuracy, region_similarity
from mevis_ext.structures import rle

GOLDEN = json.loads((Path(__file__).parent / "golden/metrics.json").read_text())["cases"]


@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["name"])
def test_j_and_f_equal_the_official_scripts(case):
    masks = rle.decode(case["prediction"]), rle.decode(case["truth"])
    for j, f in ((region_similarity, contour_accuracy), (plain_j, plain_f)):
        assert (j(*masks), f(*masks)) == pytest.approx((case["J"], case["F"]), abs=1e-9, rel=0)


def random_mask(rng, size):
    if rng.random() < 0.3:
        return rng.random(size) < rng.choice([0.0005, 0.01, 0.999])
    coarse = rng.random(rng.integers(1, 7, 2))
    return cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC) > rng.uniform(0.3, 1)


def test_j_and_f_equal_the_plain_ones_on_random_masks():
    rng = np.random.default_rng(0)
    for _ in range(300):
        size = tuple(rng.choice([1, 2, 30, 130, 300, 900], 2).tolist())
        prediction, truth = random_mask(rng, size), random_mask(rng, size)
        if rng.random() < 0.4:
            prediction = np.asfortranarray(np.roll(truth, rng.integers(-8, 9, 2), (0, 1)))
        if rng.random() < 0.3:
            truth = np.asfortranarray(truth)
        assert region_similarity(prediction, truth) == plain_j(prediction, truth)
        assert contour_accuracy(prediction, truth) == plain_f(prediction, truth)


def test_a_one_bit_image_scores_like_any_boolean_mask():
    truth = np.tri(20, dtype=bool)
    prediction = np.asarray(Image.fromarray(truth).convert("1"))
    assert region_similarity(prediction, truth) == contour_accuracy(prediction, truth) == 1


@pytest.mark.parametrize("metric", [region_similarity, contour_accuracy])
def test_masks_of_different_sizes_are_refused(metric):
    with pytest.raises(InputError, match="cannot be compared"):
        metric(np.zeros((4, 5), bool), np.zeros((5, 4), bool))
