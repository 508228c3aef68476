"""A rerun loses nothing, however it ends."""

import itertools
import json
import os
import shutil
import signal
import sys

import pytest

from mevis_ext import Box, Pick, Point, Predictor
from mevis_ext.cli import main
from mevis_ext.common import swapping
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_folder
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.output_folder import OutputFolder
from mevis_ext.inference.outputs import save_outputs
from tests.support.color_stages import COLOR_STAGES, BoxRenderer, square_frames
from tests.support.media import write_folder

OPTIONS = [*COLOR_STAGES, "MODEL.TRACKER.CACHE", "False", "MODEL.SAM2_RENDERER.IMAGE_SIZE", "256"]


@pytest.fixture(scope="module")
def predictor():
    return Predictor(overrides=OPTIONS)


@pytest.fixture
def clip(tmp_path):
    return write_folder(tmp_path / "clip", square_frames(2))


def visible(folder):
    files = {x.relative_to(folder): x for x in folder.rglob("*") if x.is_file()}
    return {str(name): x.read_bytes() for name, x in files.items() if str(name)[0] != "."}


def test_another_videos_result_is_refused_before_drawing(predictor, clip, tmp_path, monkeypatch):
    folder = save_outputs(predictor.segment(clip, "red"), tmp_path / "out")
    other = predictor.segment(write_folder(tmp_path / "b/clip", square_frames(2)[::-1]), "red")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="another video"):
        patch.delattr(BoxRenderer, "render")
        save_outputs(other, folder.parent)
    save_outputs(other, folder.parent, overwrite=True)
    record = json.loads((folder / "masks.json").read_text())
    assert record.pop("source")["path"].endswith("b/clip")
    (folder / "masks.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="does not name"):
        save_outputs(other, folder.parent)


def test_marks_are_dropped_only_on_request(predictor, clip, tmp_path, capsys):
    def save(*picks, **options):
        return save_outputs(
            predictor.segment(clip, "red", picks=picks), tmp_path / "out", **options
        )

    def command(*words):
        return main(
            ["segment", str(clip), *words, "--output", str(folder.parent), "--opts", *OPTIONS]
        )

    correction, box = Pick((Point(5.5, 45, 0.1, False),), "red"), Box(1, 2, 30, 40)
    save(correction)
    folder = save(box, correction)
    before = visible(folder)
    with pytest.raises(InputError, match=r"by hand .*\(not 5.5,45 at 0.1 s\)"):
        save(box)
    with pytest.raises(SystemExit, match="1"):
        command("red", "--exclude", "5.5,45@0.1")
    assert "(box 1,2,30,40)" in capsys.readouterr().err and visible(folder) == before
    assert command("red", "--exclude", "5.5,45@0.1", "--box", "1,2,30,40") == 0
    save(append=True)
    assert b"picks" not in visible(save(overwrite=True))["masks.json"]


def ended_at(step, number, work):
    """Runs `work` in a child, which gets the signal before that change to a file or a folder."""
    steps = itertools.count()

    def hook(event, _):
        if event in ("os.rename", "os.remove", "os.rmdir", "os.link") and next(steps) == step:
            os.kill(os.getpid(), number)

    if not (child := os.fork()):
        status = 1
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            sys.addaudithook(hook)
            work()
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -number)
    return bool(status)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("number", "can_exchange", "append"),
    [
        (signal.SIGKILL, True, False),
        (signal.SIGKILL, False, False),
        (signal.SIGKILL, False, True),
        (signal.SIGINT, False, False),
        (signal.SIGTERM, False, False),
    ],
)
def test_a_run_that_ends_while_files_move_leaves_a_whole_result(
    predictor, clip, tmp_path, monkeypatch, number, can_exchange, append
):
    def replace():
        with OutputFolder(folder.parent, source, 1, append=append).replacing() as staging:
            for name in ("masks.json", "overlay.mp4", *(f"{2 * append}/{n}.png" for n in "01")):
                (staging / name).write_bytes(new[name])

    def unsupported(*_):
        raise OSError

    source = open_video(clip)
    folder = save_outputs(predictor.segment(source, ["red", "blue"]), tmp_path / "out")
    (folder / "1/notes.txt").write_text("mine")
    old, backup = visible(folder), shutil.copytree(folder, tmp_path / "backup")
    new = visible(save_outputs(predictor.segment(source, "blue"), folder.parent, append=append))
    if not can_exchange:
        monkeypatch.setattr(swapping, "_exchange", unsupported)
    outcomes = []
    for step in itertools.count():
        shutil.rmtree(folder.parent)
        shutil.copytree(backup, folder)
        if not ended_at(step, number, replace):
            break
        if number == signal.SIGKILL and not can_exchange:
            with OutputFolder(folder.parent, source, 1).held():
                pass
        outcomes.append([old, new].index(visible(folder)))
    assert 1 in outcomes and outcomes == sorted(outcomes) and visible(folder) == new
    if not append:  # The next run clears away what a kill leaves.
        ended_at(outcomes.index(1) - 1, number, replace)
        replace()
    assert os.listdir(folder.parent) == ["clip"] and not list(folder.glob(".*"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_ctrl_c_leaves_no_half_export_in_a_folder_that_was_there(tmp_path):
    def fill():
        with atomic_folder(tmp_path / "empty") as partial:
            for name in "abc":
                (partial / name).touch()

    (tmp_path / "empty").mkdir()
    assert ended_at(1, signal.SIGINT, fill) and len(os.listdir(tmp_path / "empty")) == 3


def test_a_rerun_may_start_inside_the_result(predictor, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(save_outputs(predictor.segment(clip, "red"), tmp_path / "out"))
    save_outputs(predictor.segment(clip, ["blue", "red"]), "..")
    assert sorted(os.listdir()) == ["0", "1", "masks.json", "overlay.mp4"]
