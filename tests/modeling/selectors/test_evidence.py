"""The default pipeline with its real models, on a photograph that Matplotlib carries."""

import pytest
from matplotlib.cbook import get_sample_data

from mevis_ext import Predictor
from mevis_ext.common.progress import no_progress
from mevis_ext.modeling.stages import Wanted
from tests.support.moving_boxes import Thing, tracks_of

PHOTOGRAPH = get_sample_data("grace_hopper.jpg", asfileobj=False)
FACE, CAP, JACKET = (250, 265), (75, 260), (520, 110)


@pytest.fixture(scope="module")
def predictor():
    return Predictor()


@pytest.fixture(scope="module")
def answers(predictor):
    sentences = ["the hat", "the person wearing a hat", "the giraffe", "Can you blur the hat?"]
    result = predictor.segment(PHOTOGRAPH, sentences)
    return list(zip(result.answers, next(result.frames()).masks, strict=True))


def test_finds_a_thing_that_the_detector_has_no_class_for(answers):
    answer, mask = answers[0]
    assert [mask[each] for each in (CAP, FACE, JACKET)] == [True, False, False]
    assert answer.objects[0].label == "hat"


def test_chooses_the_whole_when_the_part_only_describes_it(answers):
    answer, mask = answers[1]
    assert mask[FACE] and mask[JACKET]
    assert answer.objects[0].label == "person"


def test_refuses_what_is_absent_and_names_the_nearest_miss(answers):
    answer, mask = answers[2]
    assert not answer.objects and not mask.any()
    assert "nearest miss" in str(answer)


def test_an_answer_depends_neither_on_the_wording_nor_on_other_sentences(predictor, answers):
    (alone,) = predictor.segment(PHOTOGRAPH, "the hat").answers
    assert answers[0][0].objects == answers[3][0].objects == alone.objects


def test_what_a_search_finds_takes_no_id_of_a_thousand_tracks(predictor, caplog, monkeypatch):
    known = predictor.candidates(PHOTOGRAPH)
    clip, tracker = known._prediction.clip, predictor.model.tracker
    tracks = known.candidates.with_fields(ids=known.candidates.ids + 1000)
    monkeypatch.setattr(tracker, "followed", 1)
    monkeypatch.setattr(tracker._namer, "margins", lambda images, *_: 0 * images[:, 0])  # All fit.
    found = tracker.search(clip, tracks, Wanted(("thing",), "thing", is_one=False), no_progress)
    (found_id,) = found.ids.tolist()
    assert found_id >= 2000
    assert tracker.recall(clip, tracks, found_id, no_progress).boxes.equal(found.boxes)
    assert "stopped at 1 objects" in caplog.text


def test_nothing_is_searched_for_when_a_known_track_fits(predictor, monkeypatch):
    monkeypatch.setattr(predictor.model.tracker, "search", None)
    assert predictor.segment(PHOTOGRAPH, "the person").answers[0].objects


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


@pytest.mark.parametrize(("lost_at", "chosen"), [(0.6, (0, 1)), (0.97, (0,))])
def test_tracks_that_take_turns_are_one_thing_unless_it_left(predictor, lost_at, chosen):
    tracks = tracks_of(
        Thing("frisbee", ((0.3, 0.5), (lost_at, 0.5)), frames=range(12)),
        Thing("frisbee", ((0.2, 0.3), (0.3, 0.3)), frames=range(14, 19)),
    )
    assert predictor.model.selector.select(tracks, ["the frisbee"])[0].chosen == chosen


@pytest.mark.parametrize(
    ("sentence", "traits"),
    [
        ("the middle-aged man", []),
        ("the short-haired dog", []),
        ("the right-facing bird", []),
        ("the mid-size car", []),
        ("the dog on its back", []),
        ("the small-sized dog", ["SMALL"]),
        ("the top-left fish", ["TOP", "LEFT"]),
        ("the man at the back", ["BACK"]),
        ("the man rowing in front", ["FRONT"]),
    ],
)
def test_a_word_of_place_or_size_may_speak_of_something_else(predictor, sentence, traits):
    (subject,) = predictor.model.selector.reader.read(sentence).subjects
    assert [each.trait.name for each in subject.conditions] == traits


def test_the_side_of_a_way_counts_for_less_than_the_side_of_the_picture(predictor):
    read = predictor.model.selector.reader.read
    sides = [read(f"the car driving {x}") for x in ("in the left lane", "on the left")]
    assert [each.subjects[0].conditions[-1].is_hint for each in sides] == [True, False]
