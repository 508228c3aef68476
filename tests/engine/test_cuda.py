"""`./run pytest -m cuda` checks a machine with a GPU."""

import math

import pytest
import torch
from matplotlib.cbook import get_sample_data

from mevis_ext import Point, Predictor
from mevis_ext.cli import main
from mevis_ext.config import load_config
from mevis_ext.modeling.trackers import Sam3Tracker
from mevis_ext.structures import Timeline, Tracks
from tests.support.moving_boxes import Thing, clip_from, texture, tracks_of
from tests.support.runs import (
    read_metrics,
    read_pictures,
    read_results,
    started,
    tiny_arguments,
    train,
)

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


def test_a_run_checkpoints_its_activations_and_draws_pictures(tiny_scenes, tmp_path):
    changes = {"MODEL.DEVICE": "cuda", "MODEL.ACTIVATION_CHECKPOINTING": True, "VIS_PERIOD": 2}
    assert train(tiny_scenes, tmp_path, changes=changes) == 0
    assert len(read_pictures(tmp_path)) == 2


@pytest.mark.parametrize("rows", [[], [1], [1, 0]])
def test_tracks_read_the_same_on_either_device(rows, tmp_path):
    way = (0.2, 0.2), (0.8, 0.5)
    dense = tracks_of(Thing("ball", way), Thing("box", way, frames=range(4, 9)))
    lines = {x: Timeline.of(dense.times, getattr(dense, x)) for x in ("boxes", "presence")}
    tracks = Tracks.cat([dense.with_fields(**lines).to("cuda")[rows], dense.to("cuda")])
    expected = Tracks.cat([dense[rows], dense])
    tracks.save(tmp_path / "tracks")
    assert tracks.frames_of(len(rows) + 1).tolist() == [4, 5, 6, 7, 8]
    assert torch.equal(tracks.at("boxes", [0, 1], 6).cpu(), expected.boxes[:2, 6])
    assert torch.equal(tracks.boxes.cpu(), expected.boxes)
    assert torch.equal(Tracks.load(tmp_path / "tracks").boxes, expected.boxes)


@pytest.mark.parametrize("runtime", ["auto", "pytorch"])
def test_sam3_tracks(tiny_sam3, runtime):
    options = ["MODEL.SAM3_TRACKER.MODEL", tiny_sam3, "MODEL.RUNTIME", runtime]
    tracker = Sam3Tracker(load_config("zero_shot_sam3", options)).to("cuda")
    clip = clip_from([texture(32, 76)[:, shift : shift + 64] for shift in range(12)])
    tracks = tracker.track(clip, ["the dog"], lambda _: None)
    assert tracks.presence.is_cuda and tracks.presence.any()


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
