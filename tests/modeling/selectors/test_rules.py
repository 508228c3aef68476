import re
from dataclasses import replace

import pytest

from mevis_ext.config import load_config
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.modeling.selectors import RuleSelector
from tests.support.moving_boxes import Thing, mirrored, tracks_of

SCENES = {
    "street": tracks_of(
        Thing("car", ((0.8, 0.7), (0.2, 0.7)), color="red"),
        Thing("car", ((0.3, 0.45), (0.55, 0.45)), color="white"),
        Thing("car", ((0.85, 0.25),), color="blue"),
        Thing("person", ((0.1, 0.2),)),
    ),
    "row": tracks_of(
        Thing("sheep", ((0.15, 0.5), (0.35, 0.5)), (0.1,)),
        Thing("sheep", ((0.4, 0.5), (0.6, 0.5)), (0.2,)),
        Thing("sheep", ((0.65, 0.5), (0.85, 0.5)), (0.15,)),
    ),
    "field": tracks_of(
        Thing("person", ((0.3, 0.35), (0.6, 0.35))),
        Thing("horse", ((0.3, 0.5), (0.6, 0.5)), (0.25,)),
        Thing("person", ((0.88, 0.8),), (0.2,)),
        Thing("bird", ((0.1, 0.1),), (0.1,)),
    ),
    "depth": tracks_of(
        Thing("dog", ((0.3, 0.5),), (0.1, 0.3)),
        Thing("dog", ((0.7, 0.5),), (0.3, 0.1)),
    ),
    "changes": tracks_of(
        Thing("sports ball", ((0.8, 0.2), (0.3, 0.2), (0.8, 0.2))),
        Thing("sports ball", ((0.3, 0.5), (0.8, 0.5), (0.3, 0.5))),
        Thing("sports ball", ((0.5, 0.9), (0.5, 0.7), (0.5, 0.7))),
    ),
    "junction": tracks_of(
        Thing("car", ((0.4, 0.9), (0.4, 0.5), (0.1, 0.5))),
        Thing("car", ((0.6, 0.9), (0.6, 0.5), (0.9, 0.5))),
        Thing("car", ((0.9, 0.2), (0.1, 0.2))),
    ),
    "one by one": tracks_of(
        Thing("car", ((0.1, 0.5), (0.9, 0.5)), frames=range(12, 19)),
        Thing("car", ((0.1, 0.5), (0.9, 0.5)), frames=range(6)),
        Thing("car", ((0.1, 0.5), (0.9, 0.5)), frames=range(6, 12)),
    ),
    # The camera follows the first to the left, so the second, who stands, slides to the right.
    "pan": tracks_of(
        Thing("person", ((0.5, 0.5),)), Thing("person", ((0.2, 0.8), (0.74, 0.8))), pan=0.03
    ),
}
CASES = [
    ("street", "the car moving left", {0}),
    ("street", "the vehicle that drives from left to right", {1}),
    ("street", "the moving cars", {0, 1}),
    ("street", "all the cars", {0, 1, 2}),
    ("street", "the unmoving car", {2}),
    ("street", "the car staying put", {2}),
    ("street", "the automobile at rest", {2}),
    ("street", "the car that doesn't move", {2}),
    ("street", "the cars that are not moving left", {1, 2}),
    ("street", "the fastest car", {0}),
    ("street", "the white car", {1}),
    ("street", "the cars that are not red", {1, 2}),
    ("street", "the car on the right", {2}),
    ("street", "the red car and the pedestrian", {0, 3}),
    ("street", "the red and blue cars", {0, 2}),
    ("street", "the car that never moves left or right", {2}),
    ("street", "the green car", set()),
    ("street", "the red car moving right", set()),
    ("street", "the man running", set()),
    ("street", "the dog", set()),
    ("street", "the bus", set()),
    ("row", "the leading sheep", {2}),
    ("row", "the last sheep", {0}),
    ("row", "the second sheep from the left", {1}),
    pytest.param(
        "row",
        "the fourth sheep",
        set(),
        marks=pytest.mark.xfail(reason="too few examples teach it to refuse this"),
    ),
    ("row", "the sheep in the middle", {1}),
    ("row", "the smallest lamb", {0}),
    ("row", "the second largest sheep", {2}),
    ("row", "the two leftmost sheep", {0, 1}),
    ("row", "a flock of sheep", {0, 1, 2}),
    ("row", "Among the three animals, the one on the left", {0}),
    ("field", "the man riding a horse", {0}),
    ("field", "the horse ridden by a man", {1}),
    ("field", "the woman not riding a horse", {2}),
    ("field", "the person to the right of the horse", {2}),
    pytest.param(
        "field",
        "the man riding a bicycle",
        set(),
        marks=pytest.mark.xfail(reason="what was not detected rules nothing out"),
    ),
    ("field", "the jockey", {0}),
    ("field", "a camel", {1}),
    pytest.param(
        "field",
        "the swan",
        {3},
        marks=pytest.mark.xfail(reason="a class's name says too little without the crops"),
    ),
    ("field", "the cat", set()),
    ("depth", "the puppy coming closer", {0}),
    ("depth", "the dog running towards the camera", {0}),
    ("depth", "the dog walking away", {1}),
    ("changes", "the ball that rolls left and then right", {0}),
    ("changes", "the ball that rolls to the right and then to the left", {1}),
    ("changes", "the ball that stops", {2}),
    ("changes", "the ball moving up", {2}),
    ("junction", "the car turning left", {0}),
    ("junction", "the car making a right turn", {1}),
    ("one by one", "the first car", {1}),
    ("one by one", "the second car", {2}),
    ("one by one", "the last car driving to the right", {0}),
    ("pan", "the person running to the left", {0}),
    ("pan", "the person standing still", {1}),
    ("pan", "the person moving right", set()),
]


@pytest.fixture(scope="module")
def selector():
    return RuleSelector(load_config("zero_shot"), embedding_dim=1)


@pytest.mark.parametrize(("scene", "sentence", "meant"), CASES)
def test_chooses_what_is_meant_also_in_a_mirror(selector, scene, sentence, meant):
    (selection,) = selector.select(SCENES[scene], [sentence])
    assert set(selection.chosen) == meant, selection.reasons
    (in_mirror,) = selector.select(mirrored(SCENES[scene]), [mirror_sentence(sentence)])
    assert set(in_mirror.chosen) == meant


def test_mirroring_only_the_clip_changes_what_moves_left(selector):
    (selection,) = selector.select(mirrored(SCENES["street"]), ["the car moving left"])
    assert selection.chosen == (1,)


def test_says_why_and_which_words_it_could_not_use(selector):
    found, missing = selector.select(
        SCENES["street"], ["the rusty car moving left", "the green car"]
    )
    assert re.match(r"Chose car 0 \(\d+%\) over car 1 .* by 'moving left' \+\d", found.reasons[0])
    assert found.unused_words == ("rusty",)
    assert re.match(r"The nearest miss is .*'green' -\d", missing.reasons[0])


def test_a_label_of_format_1_may_name_two_classes(selector):
    tracks = tracks_of(Thing("bus or car", ((0.3, 0.5),)), Thing("dog", ((0.7, 0.5),)))
    assert [x.scores.argmax() for x in selector.select(tracks, ["the bus", "the car"])] == [0, 0]


def test_the_nearest_miss_scores_best_when_nothing_is_chosen(selector):
    (selection,) = selector.select(SCENES["street"], ["the green car moving right"])
    assert selection.chosen == ()
    assert selection.scores.argmax() == 1


def test_a_colour_is_unused_where_tracks_have_none(selector):
    (selection,) = selector.select(replace(SCENES["street"], colors=None), ["the green parked car"])
    assert (selection.chosen, selection.unused_words) == ((2,), ("green",))


def test_a_video_without_objects_gives_nothing(selector):
    (selection,) = selector.select(tracks_of(), ["the car"])
    assert (selection.chosen, len(selection.scores)) == ((), 0)


def test_one_frame_shows_places_but_not_motion(selector):
    row = SCENES["row"]
    still = replace(
        row,
        times=row.times[:1],
        camera=row.camera[:1],
        **{name: getattr(row, name)[:, :1] for name in ("boxes", "presence", "embeddings")},
    )
    (selection,) = selector.select(still, ["the running sheep on the right"])
    assert (selection.chosen, selection.unused_words) == ((2,), ("running",))


@pytest.mark.parametrize(
    "text", ["", "???", "the", "of the", ", and", "0 cars", "车", "² cars", "not", "the of " * 400]
)
def test_any_text_gets_an_answer_with_a_reason(selector, text):
    (selection,) = selector.select(SCENES["street"], [text])
    assert selection.reasons
    assert selection.scores.isfinite().all()
