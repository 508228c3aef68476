"""The default selector, on tracks alone."""

from dataclasses import replace

import pytest

from mevis_ext import Predictor
from mevis_ext.modeling.selectors.ranking.views import best_views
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


def test_a_plural_leaves_out_what_is_faint_unless_it_lasts(predictor):
    lasting = (Thing("person", ((x, 0.5),)) for x in (0.2, 0.5))
    tracks = tracks_of(*lasting, Thing("person", ((0.8, 0.5),), frames=range(1)))
    tracks.presence[1:] *= 0.6
    first = {name: getattr(tracks, name)[:, :1] for name in ("boxes", "presence", "embeddings")}
    photograph = replace(tracks, times=tracks.times[:1], camera=tracks.camera[:1], **first)
    select = predictor.model.selector.select
    assert select(photograph, ["all people"])[0].chosen == (0,)
    assert select(tracks, ["all people"])[0].chosen[:2] == (0, 1)


def test_all_takes_one_that_the_detector_often_missed(predictor):
    tracks = tracks_of(*(Thing("person", ((x, 0.5),)) for x in (0.2, 0.5)))
    tracks.presence[1, 1::3] = tracks.presence[1, 2::3] = 0.1
    assert predictor.model.selector.select(tracks, ["all people"])[0].chosen == (0, 1)


def test_a_track_of_a_few_frames_loses_to_that_of_the_whole_object(predictor):
    piece = Thing("car", ((0.5, 0.5),), (0.4,), frames=range(4))
    tracks = tracks_of(piece, Thing("car", ((0.5, 0.5),), (0.3,)))
    assert predictor.model.selector.select(tracks, ["the parked car"])[0].chosen == (1,)


@pytest.mark.parametrize(
    ("noun", "is_class"),
    [
        *((each, True) for each in ("wine bottle", "school bus", "hot dog", "tennis ball")),
        *((each, False) for each in ("car door", "train window", "dog leash")),
    ],
)
def test_a_compound_is_not_of_the_class_of_its_first_word(predictor, noun, is_class):
    selector = predictor.model.selector
    (subject,) = selector.read(f"the {noun}").subjects
    classes = selector.features(tracks_of(Thing("car", ((0.5, 0.5),)))).classes
    assert (subject.noun, classes.knows(subject)) == (noun, is_class)


def test_a_crop_is_of_no_frame_where_the_box_leaps_or_a_like_thing_covers_it(predictor):
    passing = Thing("person", ((0.5, 0.5),), frames=range(10, 18))
    tracks = tracks_of(Thing("person", ((0.5, 0.5),)), passing)
    tracks.boxes[0, 0] = tracks.boxes.new_tensor([0, 0, 1, 1])
    features = predictor.model.selector.features(tracks)
    assert best_views(tracks, features.geometry, features.classes, 0) == [1, 18]


def test_a_colour_does_not_prefer_a_speck_to_what_fills_the_frame(predictor):
    large, speck = (
        Thing("car", ((0.5, 0.6),), (0.6,)),
        Thing("car", ((0.9, 0.1),), (0.02,), "white"),
    )
    tracks = tracks_of(large, speck)
    tracks.colors[0, :3] = tracks.colors.new_tensor([0.3, 0.3, 0.4])
    assert predictor.model.selector.select(tracks, ["the white car"])[0].chosen == (0,)
