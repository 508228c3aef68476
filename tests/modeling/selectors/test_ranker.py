"""The ranker on tables made by hand, and the shipped one on generated video."""

from itertools import islice

import numpy as np
import pytest
import torch

from mevis_ext.config import load_config
from mevis_ext.modeling.selectors import RuleSelector
from mevis_ext.modeling.selectors.ranking.ranker import FIT, RANK, Ranker
from mevis_ext.modeling.selectors.ranking.table import MIDDLE, Column, Tables
from mevis_ext.simulation.questions import Questioner
from mevis_ext.simulation.videos import simulate_video


@pytest.fixture(scope="module")
def ranker():
    return Ranker().load()


def table(*columns, count=1, **labels):
    return Tables.of(
        [Column(name, "", np.array(x, float), *rest) for name, x, *rest in columns], count, **labels
    )


def test_the_shares_add_up_to_the_log_odds_and_the_unobserved_has_none(ranker):
    ranking = ranker(table(("noun", [3, -2, np.nan]), ("size", [0, -1, -2])))
    assert torch.allclose(ranking.logits, ranking.shares[..., RANK].sum(2))
    assert not ranking.shares[0, 2, 0].any()
    assert ranking.best.sum() == pytest.approx(1)


def test_more_is_never_worse_and_a_denial_turns_that_round(ranker):
    values = np.linspace(-15, 15, 40)
    rising, falling = (ranker(table(("color", values, x))).logits[0].diff() for x in (False, True))
    assert (
        (rising >= -1e-6).all() and rising.sum() > 1 and torch.allclose(rising, -falling, atol=1e-5)
    )


@pytest.mark.parametrize(("skip", "row"), [(0, 4), (1, 3), (3, 1), (MIDDLE, 2)])
def test_a_comparison_counts_only_the_rivals_that_fit(ranker, skip, row):
    places = ("rank.across", [0.1, 0.3, 0.5, 0.7, 0.9, 0.6, 0.95], False, skip)
    classes = [("class", [1] * 5 + [0] * 2), ("kind", [1] * 5 + [0] * 2)]
    assert ranker(table(places, *classes)).logits[0].argmax() == row


def test_no_motion_makes_up_for_the_wrong_class(ranker):
    named = ("class", [0]), ("class.like", [-0.7]), ("kind", [0])
    moving = ("event.way", [9]), ("duration", [1]), ("travel", [9])
    assert ranker(table(*named, *moving)).of_best(FIT) <= ranker(table(*named)).of_best(FIT) < 0.5


def test_padding_changes_no_table(ranker):
    small = table(("rank.size", [1, 2]))
    large = table(("size", [0, -1, -2]), ("noun", [1, 2, 3]), ("rank.size", [3, 1, 2]), count=None)
    together = ranker(Tables.cat([small, large])).fits
    assert torch.allclose(together[0, :2], ranker(small).fits[0], atol=1e-5)
    assert torch.allclose(together[1], ranker(large).fits[0], atol=1e-5)


def test_it_learns_which_feature_tells_and_when_nothing_is_meant():
    random, ranker = np.random.default_rng(0), Ranker()
    values = random.normal(size=(300, 2, 4))
    targets = (values[:, 0] == values[:, 0].max(1, keepdims=True)) & (values[:, 0] > 1)
    examples = [
        table(("noun", x), ("size", y), targets=own)
        for (x, y), own in zip(values, targets, strict=True)
    ]
    ranker.place_knots(examples)
    tables, optimizer = Tables.cat(examples), torch.optim.Adam(ranker.parameters(), 0.005)
    for _ in range(150):
        optimizer.zero_grad()
        sum(ranker.losses(tables).values()).backward()
        optimizer.step()
    ranking = ranker(tables)
    assert (ranking.best.argmax(1).numpy() == targets.argmax(1))[targets.any(1)].mean() > 0.85
    assert ((ranking.of_best(FIT) > 0.5).numpy() == targets.any(1)).mean() > 0.9


def test_the_shipped_selector_keeps_its_floor_on_generated_video():
    selector, random, outcomes = (
        RuleSelector(load_config("zero_shot_rules")),
        np.random.default_rng(25),
        [],
    )
    for _ in range(60):
        video = simulate_video(random)
        questions = list(islice(Questioner(video, random, unreliable=0), 5))
        answers = selector.select(video.tracks, [text for text, _ in questions])
        largest = int(selector.features(video.tracks).geometry.prominence.argmax())
        for (_, targets), answer in zip(questions, answers, strict=True):
            meant = tuple(np.flatnonzero(targets))
            outcomes.append((answer.chosen == meant, (largest,) == meant))
    right, by_size = np.mean(outcomes, axis=0)
    assert right >= 0.53 and right >= by_size + 0.25, (right, by_size)
