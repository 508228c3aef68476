import json
import re
import shutil

import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common import stopping
from mevis_ext.common.errors import InputError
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


def test_a_run_resumes_as_it_was_trained_whatever_the_shipped_file_says(run, tiny_scenes):
    sets = ["DATASETS.FOLDERS.tiny", str(tiny_scenes), "DATASETS.TRAIN", "('tiny',)"]
    options = [*sets, "DATASETS.TEST", "()", "OUTPUT_DIR", str(run), "SOLVER.IMS_PER_BATCH", "1"]
    # Without decay, the optimiser has other groups.
    options += ["SOLVER.MAX_ITER", "5", "SOLVER.WEIGHT_DECAY", "0"]
    before = Checkpoint.load(run / "model_final.pth")
    assert main(["train", "--config-file", "mevis/small", "--resume", *options]) == 0
    after = Checkpoint.load(run / "model_final.pth")
    assert after.iteration == 4 and after.config.INPUT == before.config.INPUT
    assert after.config.MODEL.QUERY_TRACKER == before.config.MODEL.QUERY_TRACKER
    assert {int(each["step"]) for each in after.trainer["optimizer"]["state"].values()} == {5}


def test_a_second_training_in_one_folder_is_refused(tiny_scenes, tmp_path, monkeypatch, capsys):
    def with_a_rival(_):
        with pytest.raises(SystemExit, match="1"):
            train(tiny_scenes, tmp_path, "--resume")

    monkeypatch.setattr(Trainer, "train", with_a_rival)
    assert train(tiny_scenes, tmp_path) == 0
    assert "another run is writing" in capsys.readouterr().err
