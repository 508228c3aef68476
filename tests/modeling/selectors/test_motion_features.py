"""The default selector with the shipped motion model, on tracks alone."""

import pytest
import torch
from safetensors.torch import load_file, save_file

from mevis_ext import Predictor
from mevis_ext.common.errors import InputError
from mevis_ext.modeling.motion.network import MotionModel
from mevis_ext.modeling.reader import Tagger
from mevis_ext.modeling.selectors.ranking.ranker import Ranker
from tests.support.moving_boxes import FRAMES, Thing, mirrored, tracks_of


def car(*way, **options):
    return Thing("car", way, (0.1,), **options)


# They come down the picture, so their own left is its right.
DISTRUSTS_EVENTS = pytest.mark.xfail(reason="events count as little on clean boxes as on occluded")
JUNCTION = (
    car((0.5, 0.1), (0.5, 0.5), (0.9, 0.5)),
    car((0.45, 0.1), (0.45, 0.5), (0.1, 0.5)),
    car((0.55, 0.1), (0.55, 0.9)),
    car((0.4, 0.1), (0.4, 0.5), (0.4, 0.5)),
    car((0.2, 0.8), (0.7, 0.8), (0.2, 0.8)),
)
ORDERS = (
    car((0.1, 0.5), (0.3, 0.5), (0.3, 0.5), (0.5, 0.5), (0.5, 0.3), (0.5, 0.1)),
    car((0.3, 0.9), (0.5, 0.9), (0.7, 0.9), (0.7, 0.6), (0.7, 0.6), (0.7, 0.6)),
)
CONVOY = (car((0.3, 0.3), (0.9, 0.3)), car((0.1, 0.3), (0.7, 0.3)), car((0.8, 0.8), (0.2, 0.8)))
RACE = (car((0.1, 0.4), (0.9, 0.4)), car((0.4, 0.55), (0.65, 0.55)), car((0.8, 0.9)))
MEETING = (car((0.1, 0.2), (0.6, 0.2)), car((0.7, 0.4), (0.3, 0.8)), Thing("dog", ((0.75, 0.2),)))
ARRIVALS = (
    car((0.2, 0.2), (0.45, 0.2), (0.7, 0.2), (0.7, 0.2)),
    car((0.2, 0.5), (0.7, 0.5), (0.7, 0.5), (0.7, 0.5)),
    car((0.2, 0.8), (0.2, 0.8), (0.2, 0.8), (0.6, 0.8)),
)
SHUTTLES = (
    car((0.3, 0.2), (0.7, 0.2), (0.3, 0.2)),
    car((0.7, 0.5), (0.3, 0.5), (0.7, 0.5)),
    car((0.9, 0.9), (0.9, 0.3)),
)
EDGES = (
    car((0, 0.2), (0.5, 0.2), frames=range(6, FRAMES)),
    car((0.5, 0.5), (1, 0.5), frames=range(13)),
    car((0.3, 0.8), (0.7, 0.8)),
)


@pytest.fixture(scope="module")
def selector():
    return Predictor().model.selector


def chosen(selector, tracks, sentence):
    tracks = tracks.with_fields(camera_is_sound=torch.ones(FRAMES, dtype=torch.bool))
    return selector.select(tracks, [sentence])[0].chosen


@pytest.mark.parametrize(
    ("things", "sentence", "rows"),
    [
        (JUNCTION, "a grey van turns left at the lights", (0,)),
        (JUNCTION, "the car making a right turn after a bus goes straight", (1,)),
        (JUNCTION, "the car that keeps straight", (2,)),
        (JUNCTION, "the car that stops", (3,)),
        (JUNCTION, "the car that turns back", (4,)),
        pytest.param(JUNCTION[1:4], "the car that turns left", (), marks=DISTRUSTS_EVENTS),
        (JUNCTION[:3], "the car that makes no turn", (2,)),
        (JUNCTION[:3], "the car that veers to the left", (0,)),
        (ORDERS, "the car that stops and then turns left", (0,)),
        (ORDERS, "the car that turns left and then stops", (1,)),
        (ORDERS, "the car that stops after turning left", (1,)),
        (CONVOY, "the car following another car", (1,)),
        (CONVOY, "the car followed by another car", (0,)),
        (CONVOY, "the cars moving right", (0, 1)),
        (CONVOY, "the car that scoots left", (2,)),
        (CONVOY, "the two cars driving right", (0, 1)),
        (CONVOY, "the car that is not moving right", (2,)),
        (CONVOY, "the car that scuttles to the left", (2,)),
        (CONVOY, "the car going left at the intersection", (2,)),
        (CONVOY, "the car going the opposite way to the others", (2,)),
        (CONVOY, "the cars driving in the same direction as another car", (0, 1)),
        (CONVOY[1:], "the car that's moving, but not to the right", (1,)),
        (SHUTTLES, "the car heading left at the end", (0,)),
        pytest.param(
            SHUTTLES,
            "the car that goes left in the first half of the video",
            (1,),
            marks=DISTRUSTS_EVENTS,
        ),
        (SHUTTLES, "the car that goes left and then right", (1,)),
        (SHUTTLES, "the car moving vertically", (2,)),
        (SHUTTLES[1:], "the car moving sideways", (0,)),
        (RACE, "the car that is neither the fastest nor the slowest", (1,)),
        (RACE, "the slower car of the two that are moving", (1,)),
        (RACE, "the car that overtakes another moving one", (0,)),
        (RACE, "the car overtaking another car", (0,)),
        (RACE, "the car that is overtaken", (1,)),
        (RACE, "the fastest car", (0,)),
        (RACE, "the second fastest car", (1,)),
        (RACE, "the one that moves least", (2,)),
        (MEETING, "the car approaching the dog", (0,)),
        (MEETING, "the car moving away from the dog", (1,)),
        (ARRIVALS, "the first car to arrive", (1,)),
        (ARRIVALS, "the car that arrives second", (0,)),
        (ARRIVALS, "the car that stops last", (0,)),
        (ARRIVALS, "the car that starts to move", (2,)),
        (EDGES, "the car entering from the left", (0,)),
        (EDGES, "the car that leaves the frame", (1,)),
    ],
)
def test_tells_look_alikes_apart(selector, things, sentence, rows):
    assert chosen(selector, tracks_of(*things), sentence) == rows


def test_a_mirror_swaps_the_turns(selector):
    assert chosen(selector, mirrored(tracks_of(*JUNCTION)), "the car turning left") == (1,)


def test_neither_side_is_favoured(selector):
    tracks = tracks_of(*JUNCTION, *ORDERS)
    (left,) = selector.select(tracks, ["the car that turns left"])
    (right,) = selector.select(mirrored(tracks), ["the car that turns right"])
    assert torch.allclose(left.scores, right.scores, atol=0.01)


def test_holds_with_jitter_and_a_gap(selector):
    tracks = tracks_of(*JUNCTION)
    noise = torch.randn(tracks.boxes.shape, generator=torch.Generator().manual_seed(0))
    tracks.presence[:, 4:6] = 0
    jittery = tracks.with_fields(boxes=tracks.boxes + 0.004 * noise)
    assert [chosen(selector, jittery, f"the car {x}") for x in ("turning left", "stopping")] == [
        (0,),
        (3,),
    ]


def test_the_one_that_the_camera_follows_is_the_one_that_moves(selector):
    tracks = tracks_of(car((0.5, 0.3)), car((0.8, 0.7), (0.26, 0.7)), pan=-0.03)
    assert chosen(selector, tracks, "the car driving to the right") == (0,)
    assert chosen(selector, tracks, "the parked car") == (1,)


def test_no_motion_is_measured_across_a_cut(selector):
    tracks = tracks_of(car((0.2, 0.5)), car((0.2, 0.8), (0.35, 0.8)))
    tracks.boxes[0, 9:] += torch.tensor([0.5, 0, 0.5, 0])
    assert chosen(selector, tracks, "the car that moves most") == (0,)
    with_cut = tracks.with_fields(cuts=torch.arange(FRAMES) == 9)
    assert chosen(selector, with_cut, "the car that moves most") == (1,)


@pytest.mark.parametrize(
    ("model", "key"), [(MotionModel, "MOTION_MODEL"), (Ranker, "RANKER"), (Tagger, "READER")]
)
def test_the_shipped_weights_are_small_and_others_must_fit(tmp_path, model, key):
    assert model.shipped.stat().st_size < 2e6
    with pytest.raises(InputError, match=f"cannot read a {model.shipped.stem} model"):
        Predictor(overrides=[f"MODEL.{key}.WEIGHTS", tmp_path / "none.safetensors"])


def test_motion_weights_of_format_1_give_their_events(selector, tmp_path):
    weights = load_file(MotionModel.shipped) | {"to_tags.1.bias": torch.zeros(57)}
    save_file(weights, tmp_path / "motion.safetensors")
    stored = Predictor(overrides=["MODEL.MOTION_MODEL.WEIGHTS", tmp_path / "motion.safetensors"])
    assert chosen(stored.model.selector, tracks_of(*JUNCTION), "the car that stops") == (3,)
