import json
import re
import shutil
from pathlib import Path

import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.common import stopping
from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.engine.trainer import Trainer
from mevis_ext.modeling.checkpoint import Checkpoint, CheckpointFolder
from tests.support.runs import damage, read_metrics, rewrite, train


@pytest.fixture
def run(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "run")


def test_a_damaged_checkpoint_is_refused_by_name_and_passed_over(run, tiny_scenes):
    damage(run / "model_final.pth")
    with pytest.raises(InputError, match=r"model_final\.pth is damaged"):
        Predictor(weights=run / "model_final.pth")
    (run / "model_best.pth").write_bytes(b"cut")
    assert CheckpointFolder(run).latest().name == "model_0000001.pth"
    assert train(tiny_scenes, run, "--resume") == 0
    assert Checkpoint.load(run / "model_best.pth").best_score > 0


def test_a_step_whose_evaluation_was_stopped_can_still_be_the_best(
    tiny_scenes, tmp_path, monkeypatch
):
    outcomes = iter([None, 90.0, 10.0])

    def test(*_):
        if (score := next(outcomes)) is None:
            raise stopping.Stopped
        return {"referring": {"J&F": 100 - score, "Final": score}}

    monkeypatch.setattr(Trainer, "test", test)
    assert train(tiny_scenes, tmp_path) == stopping.EXIT_CODE
    assert train(tiny_scenes, tmp_path, "--resume") == 0
    best = Checkpoint.load(tmp_path / "model_best.pth")
    assert (best.iteration, best.best_score) == (1, 90)  # By Final, where a set has that.


def test_the_reports_curve_ends_with_the_last_evaluation(tiny_run):
    page = (tiny_run / "inference/tiny/report.html").read_text()
    curve = json.loads(re.search(r'json">(.*?)</script>', page)[1])["curves"]["referring/J&F"]
    scores = [row["referring/J&F"] for row in read_metrics(tiny_run) if "referring/J&F" in row]
    assert curve == [[2, pytest.approx(scores[0])], [4, pytest.approx(scores[1])]]


def test_a_run_from_another_device_and_detectron2_resumes(run, tiny_scenes):
    def as_from_elsewhere(content):
        content["config"] = content["config"].replace("DEVICE: cpu", "DEVICE: cuda")
        content["model"]["tracker.norm.num_batches_tracked"] = torch.tensor(0)
        content["trainer"]["scaler"] = torch.amp.GradScaler("cpu").state_dict()
        for group in content["trainer"]["optimizer"]["param_groups"]:
            group["fused"] = False

    rewrite(run / "model_final.pth", as_from_elsewhere)
    assert train(tiny_scenes, run, "--resume", SOLVER__MAX_ITER=5, DATASETS__TEST="()") == 0
    final = Checkpoint.load(run / "model_final.pth")
    assert final.iteration == 4 and final.trainer["optimizer"]["param_groups"][0]["fused"]


def test_a_released_run_resumes_under_todays_config_again_and_again(tiny_scenes, tmp_path):
    train(
        tiny_scenes,
        tmp_path,
        MODEL__MOTION_SELECTOR__ACTIONS=False,
        SOLVER__MAX_ITER=1,
        DATASETS__TEST="()",
    )
    rewrite(tmp_path / "model_final.pth", lambda content: content.pop("predates_actions"))
    for steps in (2, 3):
        train(tiny_scenes, tmp_path, "--resume", SOLVER__MAX_ITER=steps, DATASETS__TEST="()")
    assert Checkpoint.load(tmp_path / "model_final.pth").iteration == 2


def test_a_released_run_of_frozen_tracks_keeps_its_stages():
    checkpoint = Checkpoint.load(Path(__file__).parents[1] / "format_1/model.pth")
    checkpoint.config.MODEL.TRACKER.NAME = "DetectorTracker"
    model = checkpoint.adapted(load_config("mevis/frozen_tracks")).MODEL
    assert (model.TRACKER.NAME, model.SELECTOR.NAME) == ("DetectorTracker", "MotionSelector")
    assert model.MOTION_SELECTOR == checkpoint.config.MODEL.MOTION_SELECTOR


def test_a_second_training_in_one_folder_is_refused(tiny_scenes, tmp_path, monkeypatch, capsys):
    def with_a_rival(_):
        with pytest.raises(SystemExit, match="1"):
            train(tiny_scenes, tmp_path, "--resume")

    monkeypatch.setattr(Trainer, "train", with_a_rival)
    assert train(tiny_scenes, tmp_path) == 0
    assert "another run is writing" in capsys.readouterr().err
