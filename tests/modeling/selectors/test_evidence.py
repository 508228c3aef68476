"""The default selector, on tracks alone."""

import pytest

from mevis_ext import Predictor
from tests.support.moving_boxes import Thing, tracks_of


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


@pytest.mark.parametrize(
    ("sentence", "chosen"),
    [
        ("the car moving right", (0,)),
        ("the parked car", (1,)),
        ("the car going right through the intersection", (0,)),
        ("all the cars", (0, 1)),
        ("the vehicles, except the parked one", (0,)),
        ("the cars and the person", (0, 1, 2)),
        ("the driver in the tram", (2,)),
        ("the car moving left", ()),
    ],
)
def test_answers_from_tracks_alone_and_the_unseen_rules_nothing_out(predictor, sentence, chosen):
    tracks = tracks_of(
        Thing("car", ((0.2, 0.3), (0.7, 0.3)), (0.2,)),
        Thing("car", ((0.5, 0.7),), (0.2,)),
        Thing("person", ((0.85, 0.7),), (0.15,)),
    )
    (selection,) = predictor.model.selector.select(tracks, [sentence])
    assert selection.chosen == chosen
    assert (selection.scores >= 0.5).nonzero()[:, 0].tolist() == list(chosen)


def test_a_plural_keeps_every_track_that_fits(predictor):
    chairs = (Thing("chair", ((0.05 + 0.07 * x, 0.5),), (0.2 - 0.013 * x,)) for x in range(13))
    tracks = tracks_of(*chairs, Thing("person", ((0.5, 0.2),)))
    assert predictor.model.selector.select(tracks, ["all chairs"])[0].chosen == tuple(range(13))


def test_a_colour_does_not_prefer_a_speck_to_what_fills_the_frame(predictor):
    large, speck = (
        Thing("car", ((0.5, 0.6),), (0.6,)),
        Thing("car", ((0.9, 0.1),), (0.02,), "white"),
    )
    tracks = tracks_of(large, speck)
    tracks.colors[0, :3] = tracks.colors.new_tensor([0.3, 0.3, 0.4])
    assert predictor.model.selector.select(tracks, ["the white car"])[0].chosen == (0,)
