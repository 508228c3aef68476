import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data.video_input import open_video
from tests.support.color_stages import COLOR_STAGES, IDS, square_frames, square_masks
from tests.support.media import write_folder


@pytest.fixture
def video(tmp_path):
    return write_folder(tmp_path / "squares", square_frames(4))


@pytest.fixture
def predictor(tmp_path):
    return Predictor(overrides=[*COLOR_STAGES, "MODEL.TRACKER.CACHE_DIR", tmp_path / "cache"])


def test_each_frame_has_a_mask_for_each_sentence_and_object(predictor, video):
    frames = list(predictor(video, ["RED", "red and blue", "green"]))
    assert [(each.name, each.time) for each in frames] == [(str(n), n / 6) for n in range(4)]
    for number, frame in enumerate(frames):
        truth = square_masks(number)
        assert (frame.masks[0] == truth["red"]).all()
        assert (frame.masks[1] == truth["red"] | truth["blue"]).all()
        assert not frame.masks[2].any()
        assert (frame.objects[IDS["blue"]] == truth["blue"]).all()


def test_masks_are_drawn_as_they_are_asked_for_and_leave_gradients_on(predictor, video):
    frames = predictor(video, "red")
    assert len(next(frames).masks) == 1
    assert predictor.model.renderer.frames_drawn == 1
    assert torch.is_grad_enabled()


def test_an_answer_tells_the_choice_the_reasons_and_the_unused_words(predictor, video):
    found, missed = predictor.segment(video, [" The\tblue\x1b  one ", "green"]).answers
    assert found.sentence == "The blue one"
    assert str(found) == "Found blue 3 (score 0.90).\nIt is blue.\nWords not used: the, one"
    assert str(missed).startswith("No object matches.")


def test_a_second_sentence_reuses_the_tracks_but_another_excerpt_does_not(predictor, video):
    predictor.segment(video, "red")
    predictor.segment(video, "blue")
    assert predictor.model.tracker.calls == 1
    assert [frame.name for frame in predictor(open_video(video, fps=3), "red")] == ["0", "2"]
    assert predictor.model.tracker.calls == 2


@pytest.mark.parametrize(
    ("sentences", "message"),
    [([], "no sentence"), (" \n", "sentence is empty"), (["a", "?"], "sentence 1 holds no words")],
)
def test_a_missing_sentence_is_refused_at_the_call(predictor, video, sentences, message):
    with pytest.raises(InputError, match=message):
        predictor(video, sentences)


def test_a_config_that_is_passed_in_is_left_as_it_is():
    cfg = load_config("zero_shot")
    cfg.freeze()
    before = cfg.dump()
    assert Predictor(cfg, overrides=COLOR_STAGES).cfg.MODEL.TRACKER.NAME == "ColorTracker"
    assert cfg.dump() == before and cfg.is_frozen()


def test_a_checkpoint_needs_no_config_and_takes_overrides(tiny_run, video, tmp_path):
    predictor = Predictor(
        weights=tiny_run / "model_final.pth",
        overrides=["MODEL.RENDERER.NAME", "BoxRenderer", "MODEL.TRACKER.CACHE_DIR", tmp_path],
    )
    assert type(predictor.model.renderer).__name__ == "BoxRenderer"
    assert [frame.masks[0].shape for frame in predictor(video, "a red square")] == [(91, 121)] * 4


def test_a_model_that_was_never_trained_is_refused(tiny_run):
    with pytest.raises(InputError, match="model must be trained first"):
        Predictor(tiny_run / "config.yaml")
