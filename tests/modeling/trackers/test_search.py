"""The search with its real models, on a video that pans over a photograph of Matplotlib's."""

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from mevis_ext import Predictor
from mevis_ext.common.progress import no_progress
from mevis_ext.modeling.stages import Wanted

FACE, CAP, JACKET = (250, 265), (75, 260), (520, 110)
_STEP, _FRAMES = 14, 5


@pytest.fixture(scope="module")
def predictor():
    """It knows of no parts, so a hat stands for any other thing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mevis_ext.modeling.selectors.ranking.parts.part_named", lambda _: None)
        yield Predictor()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder, picture = (
        tmp_path_factory.mktemp("pan"),
        cv2.imread(get_sample_data("grace_hopper.jpg", asfileobj=False)),
    )
    for frame in range(_FRAMES):
        cv2.imwrite(str(folder / f"{frame}.png"), picture[:, _STEP * frame :][:, :450])
    return folder


@pytest.fixture(scope="module")
def answers(predictor, video):
    sentences = [
        "the hat",
        "the person wearing a hat",
        "the giraffe",
        "Can you blur the hat?",
    ]
    result = predictor.segment(video, sentences)
    masks = np.array([frame.masks for frame in result.frames()]).swapaxes(0, 1)
    return list(zip(result.answers, masks, strict=True))


def covers(masks, point):
    return [bool(mask[point[0], point[1] - _STEP * frame]) for frame, mask in enumerate(masks)]


def test_finds_and_follows_a_thing_that_the_detector_has_no_class_for(answers):
    _, masks = answers[0]
    assert all(covers(masks, CAP)) and not any(covers(masks, FACE) + covers(masks, JACKET))


def test_each_sentence_labels_what_was_found_for_it(predictor, video, monkeypatch):
    detector = predictor.model.tracker.phrase_detector
    detect = detector.detect
    monkeypatch.setattr(predictor.model.tracker, "followed", 1)
    monkeypatch.setattr(detector, "detect", lambda pixels, _: detect(pixels, ["hat"]))
    (hat,), (cap,) = (x.objects for x in predictor.segment(video, ["the hat", "the cap"]).answers)
    assert hat.id == cap.id and (hat.label, cap.label) == ("hat", "cap")


def test_chooses_the_whole_when_the_part_only_describes_it(answers):
    answer, masks = answers[1]
    assert all(covers(masks, FACE) + covers(masks, JACKET))
    assert answer.objects[0].label == "person"


def test_refuses_what_is_absent_and_names_the_nearest_miss(answers):
    answer, masks = answers[2]
    assert not answer.objects and not masks.any()
    assert "nearest miss" in str(answer)


def test_an_answer_depends_neither_on_the_wording_nor_on_other_sentences(predictor, video, answers):
    (alone,) = predictor.segment(video, "the hat").answers
    chosen = [
        [(x.id, x.score) for x in each.objects] for each in (answers[0][0], answers[3][0], alone)
    ]
    assert chosen[0] == chosen[1] == chosen[2]


def test_what_a_search_finds_takes_no_id_of_a_thousand_tracks(predictor, video, monkeypatch):
    known = predictor.candidates(video)
    clip, tracker = known._prediction.clip, predictor.model.tracker
    tracks = known.candidates.with_fields(ids=known.candidates.ids + 1000)
    monkeypatch.setattr(tracker, "followed", 1)
    found = tracker.search(clip, tracks, Wanted("button", "button", is_one=False), no_progress)
    (found_id,) = found.ids.tolist()
    assert found_id >= 2000
    assert tracker.recall(clip, tracks, found_id, no_progress).boxes.equal(found.boxes)
    assert "stopped at 1 objects" in found.limit[0]


@pytest.mark.parametrize("sentence", ["the person", "woman", "officer"])
def test_nothing_is_searched_for_when_a_known_track_fits(predictor, video, monkeypatch, sentence):
    monkeypatch.setattr(predictor.model.tracker, "search", None)
    assert predictor.segment(video, sentence).answers[0].objects
