from dataclasses import replace

import numpy as np
import pytest

from mevis_ext.evaluation.protocols.scoring import SentenceScore
from mevis_ext.evaluation.protocols.summary import PROTOCOLS, summarise


def score(video, j, **fields):
    return replace(SentenceScore(str(video), "0", "text", "", 1, j, j, 1, 1, 1, 0), **fields)


def test_the_total_is_a_mean_over_sentences_not_videos():
    summary = summarise([score("a", 1), score("a", 1), score("a", 1), score("b", 0, f=0.4)])
    assert summary.values == pytest.approx(
        {"J": 0.75, "F": 0.85, "J&F": 0.8, "N-acc": None, "T-acc": 1}
    )


def test_the_interval_has_the_width_of_the_standard_error_over_videos():
    values = np.random.default_rng(0).random(100)
    low, high = summarise([score(i, j) for i, j in enumerate(values)]).intervals["J&F"]
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.08)
    # More sentences that say the same of each video add no certainty.
    repeated = summarise([score(i, j) for i, j in enumerate(values)] * 10)
    assert repeated.intervals["J&F"] == pytest.approx((low, high))


def test_one_video_gives_no_interval():
    assert summarise([score("a", 0.2), score("a", 0.9)]).intervals["J&F"] is None


def test_a_paired_difference_cancels_what_the_two_share():
    values = np.linspace(0, 0.9, 30)
    first, second = ([score(i, j + gain) for i, j in enumerate(values)] for gain in (0.02, 0))
    difference = summarise(first, minus=second)
    assert difference.values["J&F"] == pytest.approx(0.02)
    assert difference.intervals["J&F"] == pytest.approx((0.02, 0.02))


def test_revos_weighs_referring_and_reasoning_alike_and_leaves_no_target_out():
    scores = [score("a", 1, group="referring")] * 3 + [score("b", 0.2, group="reasoning")]
    scores.append(score("b", 0, group="nonexistent", targets=0))
    values = summarise(scores, PROTOCOLS["revos"]).values
    assert (values["J&F"], values["N-acc"]) == pytest.approx((0.6, 0))


def test_refcoco_adds_overall_iou_and_precision():
    large = score("a", 0.9, shared=900, predicted=900, true=1000)
    small = score("b", 0.1, shared=1, predicted=1, true=10)
    values = summarise([large, small], PROTOCOLS["refcoco"]).values
    assert (values["J"], values["oIoU"], values["P@0.5"]) == pytest.approx((0.5, 901 / 1010, 0.5))
