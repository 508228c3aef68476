import json
import shutil

import numpy as np
import pytest
from PIL import Image

from mevis_ext.cli import main
from mevis_ext.structures.mask_json import read_masks
from tests.support.color_stages import (
    COLOR_STAGES,
    BoxRenderer,
    ColorTracker,
    square_frames,
    square_masks,
)
from tests.support.media import read_video, write_folder, write_video

TIMES = [0, 0.1, 0.15, 0.6, 0.7, 1.2]


@pytest.fixture(autouse=True)
def in_a_folder_with_a_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "été 1.mkv", square_frames(6), "ffv1", "bgr0", times=TIMES)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out" / "été 1"


def segment(*arguments, video="été 1.mkv", output="out"):
    options = ["--opts", *COLOR_STAGES, "MODEL.TRACKER.CACHE", "False"]
    return main(["segment", video, *arguments, "--output", output, *options])


def contents(folder):
    paths = folder.rglob("*")
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def refusal(capsys, *arguments, **options):
    capsys.readouterr()
    with pytest.raises(SystemExit, match="1"):
        segment(*arguments, **options)
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_png_masks_json_and_overlay_agree_with_the_truth(folder, capsys):
    assert segment("the red one", "red and blue") == 0
    video = read_masks(folder / "masks.json")
    overlay, times, _ = read_video(folder / "overlay.mp4")
    assert times == pytest.approx(TIMES) == video.times
    for number, name in enumerate(video.frame_names):
        red, blue = square_masks(number).values()
        for sentence, truth in zip(video.sentences, (red, red | blue), strict=True):
            assert (np.array(Image.open(folder / sentence.id / f"{name}.png")) == truth * 255).all()
            assert (video.mask(sentence, number) == truth).all()
        assert (overlay[number][74, 100, 1] > 80) == (number > 0)  # The blue square is tinted.
    blue = json.loads((folder / "masks.json").read_text())["sentences"][1]["objects"][1]
    assert (blue["id"], blue["score"]) == (3, 0.9) and [90, 64, 110, 84] in blue["boxes"][:2]
    printed = capsys.readouterr()
    assert "It is red." in printed.out and "Words not used: the, one" in printed.out
    assert "Tracking: 100%" in printed.err and "Drawing: 100%" in printed.err


def test_no_match_is_a_result_with_empty_masks(folder, capsys):
    assert segment("a giraffe") == 0
    assert "No object matches." in capsys.readouterr().out
    assert [Image.open(path).getbbox() for path in folder.glob("0/*")] == [None] * 6


def test_an_excerpt_plays_at_the_sources_timing(folder):
    segment("red", "--fps", "2", "--start", "0.1", "--end", "1")
    assert sorted(path.stem for path in folder.glob("0/*")) == ["00001", "00003"]
    assert read_video(folder / "overlay.mp4")[1:] == (pytest.approx([0, 0.5]), pytest.approx(1.1))


def test_a_sentence_stays_out_of_every_path(tmp_path):
    segment("../../red $(touch x); <b>%s</b>", "--end", "0.1")
    files = {name for name, content in contents(tmp_path).items() if content}
    outputs = {f"out/été 1/{name}" for name in ("0/00000.png", "masks.json", "overlay.mp4")}
    assert files == {"été 1.mkv", *outputs}


def test_a_rerun_removes_its_stale_files_and_no_others(folder):
    segment("red", "blue", "red")
    for name in ("notes.txt", "1/touched up.png"):
        (folder / name).write_text("mine")
    (folder / ".mevis-segment-killed.partial").mkdir()
    segment("blue", "--start", "1")
    assert set(contents(folder)) == {
        *("0", "0/00005.png", "masks.json", "overlay.mp4"),
        *("1", "1/touched up.png", "notes.txt"),
    }


def test_an_edited_record_cannot_make_a_rerun_delete_elsewhere(folder):
    segment("red")
    record = json.loads((folder / "masks.json").read_text())
    record["sentences"][0]["id"] = ".."
    (folder / "masks.json").write_text(json.dumps(record))
    shutil.rmtree(folder / "0")
    (folder.parent / "00000.png").write_text("mine")
    segment("red")
    assert (folder.parent / "00000.png").read_text() == "mine"


@pytest.mark.parametrize("name", ["0/00002.png", "overlay.mp4", "masks.json", "0"])
def test_a_file_that_is_not_ours_is_never_replaced(folder, capsys, name):
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text("mine")
    before = contents(folder)
    assert f"été 1/{name} is" in refusal(capsys, "red")
    assert contents(folder) == before


def test_an_interrupted_run_leaves_the_earlier_result_whole(tmp_path, monkeypatch):
    segment("red")
    before, render = contents(tmp_path / "out"), BoxRenderer.render

    def interrupted(*arguments):
        yield next(render(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(BoxRenderer, "render", interrupted)
    with pytest.raises(SystemExit, match="130"):
        segment("blue")
    assert contents(tmp_path / "out") == before


def test_a_folder_of_frames_takes_the_given_rate_and_may_hold_its_own_output(tmp_path):
    frames = write_folder(tmp_path / "frames", square_frames(3))
    for _ in range(2):
        segment("red", "--folder-fps", "2", video="frames/", output=".")
    assert read_masks(frames / "masks.json").times == [0, 0.5, 1]
    assert (np.array(Image.open(frames / "2.png")) == square_frames(3)[2]).all()


def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, capsys):
    assert refusal(capsys, "red", video="no.mp4") == "error: there is no file or folder 'no.mp4'."
    assert "sentence 1 is empty" in refusal(capsys, "red", "")
    assert "Put --opts before it" in refusal(capsys, "red", "MODEL.DEVICE", "cpu")
    assert "été 1.mkv is not a folder" in refusal(capsys, "red", output="été 1.mkv/out")
    assert "no.pth" in refusal(capsys, "red", "--weights", "no.pth")
    assert not (tmp_path / "out").exists()


def test_objects_are_numbered_after_the_sentences_wherever_they_stand(folder):
    segment("--object", "3", "red")
    video = read_masks(folder / "masks.json")
    assert [(x.id, x.text) for x in video.sentences] == [("0", "red"), ("1", "object 3")]
    assert (video.mask(video.sentences[1], 2) == square_masks(2)["blue"]).all()


def test_append_adds_to_a_result_and_a_plain_run_says_what_it_replaces(folder, capsys):
    segment("red", "--end", "0.5")
    (folder / "0/00000.png").write_text("touched up")
    segment("blue", "--object", "3", "--append")
    video = read_masks(folder / "masks.json")
    assert [(x.id, x.objects[0].id) for x in video.sentences] == [("0", 7), ("1", 3), ("2", 3)]
    assert (folder / "0/00000.png").read_text() == "touched up"
    assert read_video(folder / "overlay.mp4")[0][0][50, 10, 2] > 60  # The first is still tinted.
    assert "made from other frames" in refusal(capsys, "red", "--append", "--fps", "2")
    segment("blue")
    assert 'replaces the result for "red", "blue", "object 3"' in capsys.readouterr().out


def test_another_video_of_the_same_name_is_refused_before_any_model(tmp_path, folder, capsys):
    segment("red", "--start", "0.5")
    before = contents(folder)
    (tmp_path / "day 2").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(ColorTracker, "track")
        # The last takes the first one's place, as on a camera's card.
        for name, count in ("day 2/été 1.mkv", 8), ("été 1.avi", 2), ("été 1.mkv", 8):
            write_video(tmp_path / name, square_frames(count), "ffv1", "bgr0")
            for excerpt in ([], ["--start", "0.1"]):
                assert "result of another video" in refusal(capsys, "red", *excerpt, video=name)
    assert contents(folder) == before
    assert segment("blue", "--overwrite") == 0 and len(list(folder.glob("0/*"))) == 8


def test_a_video_that_has_moved_is_the_same_in_any_excerpt(tmp_path, folder):
    segment("red", "--fps", "2")
    (tmp_path / "archive").mkdir()
    (tmp_path / "été 1.mkv").rename(tmp_path / "archive/été 1.video")
    assert segment("blue", "--start", "0.1", video="archive/été 1.video") == 0
    assert read_masks(folder / "masks.json").sentences[0].text == "blue"


def test_an_edited_mask_is_dropped_only_on_request(folder, capsys):
    segment("red")
    Image.open(folder / "0/00002.png").copy().save(folder / "0/00004.png")
    segment("blue", "--append")
    before = contents(folder)
    assert "0/00004.png was edited" in refusal(capsys, "red")
    assert contents(folder) == before and segment("red", "--overwrite") == 0
    (folder / "0/00004.png").write_bytes(before["0/00004.png"][:60])
    assert segment("red") == 0  # A damaged one is nobody's work.


def test_a_preview_numbers_the_candidates_and_draws_no_video(folder, capsys, monkeypatch):
    monkeypatch.delattr(BoxRenderer, "render")
    for sentences in ([], ["red"]):
        assert segment("--preview", *sentences) == 0
        assert "--object 3: blue, from 0.1 to 1.2 s" in capsys.readouterr().out
    assert list(contents(folder)) == ["preview.png"]


def test_a_second_video_is_not_taken_for_a_sentence(capsys):
    for other in ("b.mp4", "été 1.mkv"):
        assert "give their folder" in refusal(capsys, other, "red")
    assert "say what to find" in refusal(capsys)
    assert "corrects the sentence" in refusal(capsys, "--exclude", "1,1")


def test_a_second_run_into_one_folder_is_refused_at_once(folder, capsys, monkeypatch):
    track = ColorTracker.track

    def with_a_rival(*arguments):
        assert "another run is writing" in refusal(capsys, "blue")
        return track(*arguments)

    monkeypatch.setattr(ColorTracker, "track", with_a_rival)
    segment("red")
    assert read_masks(folder / "masks.json").sentences[0].text == "red"
