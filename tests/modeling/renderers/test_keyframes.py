"""Which frames SAM 2 draws, and what optical flow carries between them."""

import numpy as np
import pytest
import torch

from mevis_ext.evaluation import region_similarity
from mevis_ext.modeling import Selection
from mevis_ext.modeling.prediction import VideoPrediction
from tests.support.discs import build, build_cached, dense, draw, film
from tests.support.moving_boxes import FRAMES, Thing, tracks_of


@pytest.mark.parametrize(("quality", "most"), [("balanced", 0.7), ("best", 1.0)])
def test_between_sparse_frames_flow_carries_what_keeps_its_shape(quality, most, calls):
    disc = tracks_of(Thing("", ((0.3, 0.5), (0.6, 0.5)), (0.3,)))
    clip, truth = film(disc)
    masks = draw(build("MODEL.QUALITY", quality, "MODEL.SAM2_RENDERER.INT8", False), clip, disc)
    assert min(map(region_similarity, masks[:, 0], truth[:, 0])) > 0.85
    share = sum(name == "attend" for name, _ in calls) / (FRAMES - 1)
    assert most - 0.3 < share <= most


def test_flow_fills_the_frames_between_keyframes(renderer, calls):
    clip, tracks, truth = dense(Thing("", ((0.2, 0.3), (0.8, 0.6)), (0.3,)))
    assert min(map(region_similarity, draw(renderer, clip, tracks)[:, 0], truth[:, 0])) > 0.85
    assert calls.count(("encode", 1)) == len(clip.keyframes(renderer.fps)) < FRAMES / 3


@pytest.mark.parametrize(
    "thing",
    [
        Thing("", ((0.2, 0.5), (0.8, 0.2), (0.2, 0.8), (0.7, 0.7)), (0.25,)),
        Thing("", ((0.4, 0.5),), (0.3,), frames=range(3, 11)),
        Thing("", ((0.4, 0.5),), (0.3,), frames=range(2, 5)),
    ],
    ids=["darts about", "comes and goes", "is only between keyframes"],
)
def test_more_keyframes_are_taken_where_flow_cannot_know(renderer, thing):
    clip, tracks, truth = dense(thing)
    assert min(map(region_similarity, draw(renderer, clip, tracks)[:, 0], truth[:, 0])) > 0.75


def test_frames_drawn_alone_have_the_masks_of_a_whole_run(renderer, tmp_path, calls):
    zigzag = (0.2, 0.3), (0.8, 0.3), (0.2, 0.35), (0.8, 0.3), (0.2, 0.3)
    clip, discs, _ = dense(
        Thing("", zigzag, (0.3,)), Thing("", ((0.5, 0.75),), (0.3,), frames=range(6, FRAMES))
    )
    choices = [Selection(torch.ones(2), (row,)) for row in range(2)]

    def masks(renderer, only=()):
        calls.clear()
        frames = VideoPrediction(clip, discs, choices, renderer).frames(only)
        return np.array([frame.sentences for frame in frames])

    whole = masks(renderer)
    steps = calls.count(("attend", 1))
    cached = build_cached(tmp_path)
    for only in [0, 3], [7, 13], [FRAMES - 1]:
        assert np.array_equal(masks(renderer, only), whole[only])
        assert calls.count(("attend", 1)) < steps
    for only in [13], [13], [3], []:  # The cache must not take a part for the whole.
        assert np.array_equal(masks(cached, only), whole[only] if only else whole)
