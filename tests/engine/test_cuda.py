"""`./run pytest -m cuda` checks a machine with a GPU."""

import math

import pytest
import torch
from matplotlib.cbook import get_sample_data

from mevis_ext import Point, Predictor
from mevis_ext.cli import main
from tests.support.runs import read_metrics, read_results, started, tiny_arguments

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_run_trains_in_mixed_precision_and_resumes_on_either_device(tiny_scenes, tmp_path, dtype):
    for steps, device in (2, "cuda"), (4, "cpu"), (6, "cuda"):
        changes = {"MODEL.DEVICE": device, "SOLVER.MAX_ITER": steps}
        changes |= {"SOLVER.AMP.ENABLED": device == "cuda", "SOLVER.AMP.DTYPE": dtype}
        assert (
            main(["train", *tiny_arguments(tiny_scenes, tmp_path, "--resume", changes=changes)])
            == 0
        )
    losses = [row["total_loss"] for row in read_metrics(tmp_path) if "total_loss" in row]
    assert len(losses) >= 3 and all(map(math.isfinite, losses))


def test_a_correction_of_the_default_pipeline_trains(tiny_scenes, tmp_path):
    options = ["DATASETS.FOLDERS.tiny", tiny_scenes, "OUTPUT_DIR", tmp_path, "SOLVER.MAX_ITER", 60]
    options += ["DATASETS.TRAIN", "('tiny',)", "DATASETS.TEST", "('tiny',)"]
    assert main(["train", "--config-file", "mevis/frozen_tracks", *map(str, options)]) == 0
    assert read_results(tmp_path)["video_count"] == 3


def test_the_default_pipeline_finds_what_is_named_or_clicked():
    photograph, cap, face = (
        get_sample_data("grace_hopper.jpg", asfileobj=False),
        (75, 260),
        (250, 265),
    )
    predictor = Predictor(overrides=["MODEL.DEVICE", "cuda"])
    (frame,) = predictor(photograph, ["the hat", "the giraffe"], picks=[Point(*face[::-1])])
    hat, giraffe, clicked = frame.masks
    assert hat[cap] and not hat[face] and not giraffe.any() and clicked[face]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
def test_two_gpus_train_together(tiny_scenes, tmp_path):
    changes = {"MODEL.DEVICE": "cuda"}
    arguments = tiny_arguments(tiny_scenes, tmp_path / "run", "--num-gpus", "2", changes=changes)
    with started(arguments, tmp_path / "log") as process:
        assert process.wait(600) == 0, (tmp_path / "log").read_text()
    assert read_results(tmp_path / "run")["video_count"] == 3
