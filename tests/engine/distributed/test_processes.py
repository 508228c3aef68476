"""Two real processes, over gloo on loopback."""

import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from mevis_ext.modeling.checkpoint import CheckpointFolder
from tests.support.runs import (
    CHECKOUT,
    read_results,
    started,
    tiny_arguments,
    tiny_overrides,
    wait_for,
)


def small_swin_mask2former(folder):
    """Shaped like the COCO checkpoint, only narrow."""
    from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation, SwinConfig

    stages = ["stage1", "stage2", "stage3", "stage4"]
    swin = SwinConfig(embed_dim=8, depths=[2, 1, 1, 1], num_heads=[1] * 4, out_features=stages)
    sizes = dict.fromkeys(
        ["feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"], 32
    )
    config = Mask2FormerConfig(
        backbone_config=swin, num_labels=80, encoder_layers=1, decoder_layers=3, **sizes
    )
    Mask2FormerForUniversalSegmentation(config).save_pretrained(folder)
    return folder


def test_weights_stay_equal_when_one_process_has_no_targets(tiny_scenes, tmp_path):
    common = {
        "DATASETS.TEST": "()",
        "SOLVER.MAX_ITER": 2,
        "SOLVER.STEPS": "(1,)",
        "VIS_PERIOD": 2,  # The main process draws alone.
        "DATALOADER.NUM_WORKERS": 0,
        "INPUT.MIN_SIZE_TRAIN": "(64,)",
        "INPUT.SAMPLING_FRAME_NUM": 2,
    }
    changes = {
        "quickstart": {"SOLVER.IMS_PER_BATCH": 4, "SOLVER.ACCUMULATION_STEPS": 2},
        "mevis/r50": {"MODEL.ACTIVATION_CHECKPOINTING": True},
        "mevis/swin_tiny": {
            "MODEL.QUERY_TRACKER.PRETRAINED": small_swin_mask2former(tmp_path / "m")
        },
    }
    folders = {name: tmp_path / Path(name).name for name in changes}
    jobs = [(n, tiny_overrides(tiny_scenes, folders[n], common | changes[n])) for n in changes]
    script = CHECKOUT / "tests/support/parallel_steps.py"
    with started([json.dumps(jobs)], tmp_path / "log", script) as process:
        assert process.wait(900) == 0, (tmp_path / "log").read_text()
    for folder in folders.values():
        first, second = (json.loads((folder / f"digests{rank}").read_text()) for rank in (0, 1))
        assert first == second and first[0] != first[1]


def test_two_machines_score_as_one_process_does(tiny_run, tiny_scenes, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"tcp://127.0.0.1:{probe.getsockname()[1]}"

    def machine(rank):
        flags = [
            "--eval-only",
            "--num-machines",
            "2",
            "--machine-rank",
            str(rank),
            "--dist-url",
            url,
        ]
        changes = {"MODEL.WEIGHTS": tiny_run / "model_final.pth"}
        return started(
            tiny_arguments(tiny_scenes, tmp_path, *flags, changes=changes), tmp_path / str(rank)
        )

    with machine(0) as first, machine(1) as second:
        assert (first.wait(600), second.wait(600)) == (0, 0), (tmp_path / "0").read_text()
    together, alone = read_results(tmp_path), read_results(tiny_run)
    assert (together["video_count"], together["sentence_count"]) == (3, alone["sentence_count"])
    assert together["J&F"] == pytest.approx(alone["J&F"], abs=1e-4)


@pytest.mark.parametrize("fault", ["death", "sigterm"])
def test_processes_end_together(tiny_scenes, tmp_path, fault):
    changes = {"SOLVER.MAX_ITER": 100000, "SOLVER.CHECKPOINT_PERIOD": 3, "DATASETS.TEST": "()"}
    log = tmp_path / "console.txt"
    with started(
        tiny_arguments(tiny_scenes, tmp_path, "--num-gpus", "2", changes=changes), log
    ) as run:
        wait_for((tmp_path / "last_checkpoint").exists, run)
        if fault == "death":
            second = re.search(r"process id (\d+)", (tmp_path / "log.txt.rank1").read_text())
            os.kill(int(second[1]), signal.SIGKILL)
        else:
            run.terminate()
        assert run.wait(300) == (1 if fault == "death" else 143)
    message = "error: process 1 died (SIGKILL)" if fault == "death" else "stopped and saved"
    assert message in log.read_text() and "Traceback" not in log.read_text()
    assert CheckpointFolder(tmp_path).latest()
