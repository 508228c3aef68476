"""Each fault meets the launcher as a real process."""

import os
import resource
import shutil
import signal
from dataclasses import replace

import pytest

from mevis_ext.cli import main
from mevis_ext.modeling.checkpoint import Checkpoint, CheckpointFolder
from tests.support.runs import read_metrics, started, tiny_arguments, wait_for

ENDLESS = {"SOLVER.MAX_ITER": 100000, "SOLVER.CHECKPOINT_PERIOD": 1, "DATASETS.TEST": "()"}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "console.txt"


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def only_error(log):
    console = log.read_text()
    assert "Traceback" not in console and console.count("error:") == 1, console
    return console.split("error:")[1]


def test_a_kill_while_saving_leaves_a_run_that_resumes(tiny_scenes, tiny_run, run, log):
    with started(tiny_arguments(tiny_scenes, run, changes=ENDLESS), log) as process:
        wait_for((run / "model_0000001.pth").exists, process)
        wait_for(lambda: any(run.glob(".model_*")), process)
        process.kill()
    steps = Checkpoint.load(CheckpointFolder(run).latest()).iteration + 1
    unbeatable = replace(
        Checkpoint.load(tiny_run / "model_best.pth"), iteration=0, best_score=101.0
    )
    unbeatable.save(run / "model_best.pth")

    changes = {"SOLVER.MAX_ITER": steps + 1, "TEST.EVAL_PERIOD": 0}
    assert main(["train", *tiny_arguments(tiny_scenes, run, "--resume", changes=changes)]) == 0
    final = Checkpoint.load(run / "model_final.pth")
    assert f"after step {steps}" in (run / "log.txt").read_text()
    assert final.trainer["optimizer"]["state"][0]["step"] == steps + 1
    assert final.trainer["scheduler"]["last_epoch"] == steps + 1
    assert final.best_score == Checkpoint.load(run / "model_best.pth").best_score == 101
    assert not any(run.glob(".model_*"))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_leaves_the_last_checkpoint_whole(tiny_scenes, run, log):
    with started(tiny_arguments(tiny_scenes, run, changes=ENDLESS), log) as process:
        wait_for((run / "last_checkpoint").exists, process)
        # From here on, writes fail part of the way through a checkpoint.
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (500_000, 500_000))
        assert process.wait(300) == 1
    assert "cannot write" in only_error(log)
    assert not any(run.glob(".model_*"))
    assert all(Checkpoint.load(path).model for path in CheckpointFolder(run).paths())
    assert CheckpointFolder(run).latest().name == (run / "last_checkpoint").read_text()


def test_sigterm_to_the_whole_job_saves_and_exits(tiny_scenes, run, log):
    changes = ENDLESS | {"SOLVER.CHECKPOINT_PERIOD": 0, "DATALOADER.NUM_WORKERS": 1}
    with started(tiny_arguments(tiny_scenes, run, changes=changes), log) as process:
        wait_for(lambda: "s/step" in log.read_text(), process)
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait(300) == 143
    steps = Checkpoint.load(CheckpointFolder(run).latest()).iteration + 1
    assert f"saved after step {steps}" in log.read_text() and "Traceback" not in log.read_text()


def test_a_corrupt_frame_is_skipped_in_training_and_stops_evaluation(
    tiny_scenes, tmp_path, run, log
):
    scenes = shutil.copytree(tiny_scenes, tmp_path / "scenes")
    frame = scenes / "JPEGImages/scene7-0001/00004.jpg"
    frame.write_bytes(frame.read_bytes()[:1000])
    changes = {"INPUT.SAMPLING_FRAME_NUM": 10, "SOLVER.MAX_ITER": 3, "TEST.EVAL_PERIOD": 0}
    with started(tiny_arguments(scenes, run, changes=changes), log) as process:
        assert process.wait(600) == 1
    assert f"skipping a clip: cannot read frame {frame}" in log.read_text()
    assert str(frame) in only_error(log)
    assert (run / "model_final.pth").exists() and read_metrics(run)[-1]["iteration"] == 2


def test_a_loss_that_is_not_finite_names_its_step_and_videos(tiny_scenes, run, log):
    with started(
        tiny_arguments(tiny_scenes, run, changes={"SOLVER.BASE_LR": 1e30}), log
    ) as process:
        assert process.wait(600) == 1
    assert "not finite at step 1, on: scene7-000" in only_error(log)
    assert not CheckpointFolder(run).paths()
