"""The list of what to check, and stopped runs, through whole commands."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.structures.mask_json import read_masks, write_masks
from mevis_ext.structures.results import ReviewItem
from mevis_ext.visualization import candidates
from mevis_ext.visualization.overlay import FLAG_COLOR
from tests.support.color_stages import COLOR_STAGES, BoxRenderer, ColorSelector, square_frames
from tests.support.media import read_video, write_video

GAP = "has a gap in its masks"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEVIS_CACHE", str(tmp_path / "cache"))
    write_video(tmp_path / "a.mkv", square_frames(12), "ffv1", "bgr0")


@pytest.fixture
def lose(monkeypatch):
    """Has the renderer draw nothing in some frames."""
    render = BoxRenderer.render

    def lose(frames):
        def losing(*arguments):
            return (masks & (at not in frames) for at, masks in enumerate(render(*arguments)))

        monkeypatch.setattr(BoxRenderer, "render", losing)

    return lose


def change_selections(monkeypatch, **fields):
    select = ColorSelector._select
    monkeypatch.setattr(ColorSelector, "_select", lambda *x: replace(select(*x), **fields))


def segment(*arguments):
    return main(["segment", "a.mkv", *arguments, "--output", "out", "--opts", *COLOR_STAGES])


def saved():
    with open("out/a/masks.json") as file:
        return json.load(file)


def marked_frames():
    corners = np.array([each[-1, -1] for each in read_video("out/a/overlay.mp4")[0]], int)
    return np.flatnonzero(np.abs(corners - FLAG_COLOR).max(1) < 70).tolist()


def test_a_gap_is_printed_stored_marked_and_repeated_by_the_export(lose, capsys):
    lose({3, 4})
    segment("red", "--start", "0.2")
    line = f"Check 0.50 to 0.60 s: object 7 {GAP}"
    assert line in capsys.readouterr().out and marked_frames() == [3, 4]
    assert saved()["review"] == [
        {"start": 0.5, "end": 0.6, "sentence": "0", "object": 7, "why": GAP}
    ]
    main(["export", "out/a", "--format", "blur", "--output", "blurred.mp4"])
    assert line in capsys.readouterr().out


def test_a_sound_result_has_nothing_to_check(capsys):
    segment("red and blue", "a giraffe")
    assert "Check" not in capsys.readouterr().out
    assert not saved().get("review") and not marked_frames()


def test_append_keeps_the_earlier_list_and_follows_a_new_id(lose, capsys):
    lose({2})
    segment("red")
    lose({8})
    segment("the red one", "--append")
    (new,) = (each["id"] for each in saved()["sentences"][1]["objects"])
    items = [(x["sentence"], x["object"], x["start"]) for x in saved()["review"]]
    assert new != 7 and items == [("0", 7, 0.2), ("1", new, 0.8)]
    assert f"object {new} {GAP}" in capsys.readouterr().out and marked_frames() == [2, 8]


def test_append_gives_no_other_object_the_id_of_a_hidden_one(lose):
    segment("red")
    video = read_masks("out/a/masks.json")
    (answer,) = video.sentences
    hidden = replace(answer, objects=(), hidden=answer.objects)
    write_masks("out/a/masks.json", replace(video, sentences=[hidden]))
    lose({8})
    segment("the red one", "--append")
    assert saved()["sentences"][1]["objects"][0]["id"] != 7


def test_a_selections_own_items_are_given_in_the_whole_videos_time(monkeypatch):
    change_selections(monkeypatch, review=(ReviewItem(0.1001, 0.1999, "person 3 has no face"),))
    segment("red", "--start", "0.5")
    assert [(x["start"], x["end"]) for x in saved()["review"]] == [(0.6, 0.7)]
    assert marked_frames() == [1, 2]


def test_an_object_without_any_mask_is_never_called_found(lose, capsys):
    lose(range(12))
    segment("red")
    said, why = capsys.readouterr().out, "red 7 got no mask in any frame, and is left out"
    assert "Found" not in said and "No object matches." in said and why in said
    assert saved()["sentences"][0]["objects"] == [] and len(marked_frames()) == 12
    assert [(each["object"], each["why"]) for each in saved()["review"]] == [(None, why)]
    result = Predictor(overrides=COLOR_STAGES).segment("a.mkv", "red")
    assert not any(frame.in_view for frame in result.frames())
    assert not result.answers[0].objects and not result.chosen_ids


@pytest.mark.parametrize(
    "naming",
    [{"reasons": ("The nearest miss is blue 3 (7%).",)}, {"scores": torch.tensor([0.1, 0.45])}],
)
def test_the_preview_shows_what_a_reason_or_an_item_names(naming, monkeypatch, capsys):
    monkeypatch.setattr(candidates, "_MOST", 1)
    change_selections(monkeypatch, **naming)
    segment("a giraffe", "--preview")
    said = capsys.readouterr().out
    assert "--object 3" in said and "--object 7" not in said


def test_a_run_says_that_it_goes_on_only_after_one_that_was_stopped(monkeypatch, capsys):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(BoxRenderer, "render", interrupted)
        segment("red")
    said = [capsys.readouterr().out]
    for _ in range(2):
        segment("red")
        said.append(capsys.readouterr().out)
    assert ["Going on" in each for each in said] == [False, True, False]
