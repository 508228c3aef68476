"""Short runs of the launcher."""

import json
import os
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

CHECKOUT = Path(__file__).resolve().parents[2]
TINY = {
    "DATASETS.TRAIN": '("tiny",)',
    "DATASETS.TEST": '("tiny",)',
    "MODEL.DEVICE": "cpu",
    "MODEL.QUERY_TRACKER.HIDDEN_DIM": 32,
    "MODEL.QUERY_TRACKER.DECODER_LAYERS": 1,
    "MODEL.QUERY_TRACKER.NUM_QUERIES": 6,
    "MODEL.QUERY_TRACKER.LOSS_POINTS": 64,
    # Low enough that a model trained for four steps draws something.
    "MODEL.QUERY_TRACKER.OBJECT_THRESHOLD": 0.05,
    "MODEL.SELECTOR.THRESHOLD": 0.2,
    "INPUT.SENTENCES_PER_CLIP": 2,
    "SOLVER.IMS_PER_BATCH": 2,
    "SOLVER.MAX_ITER": 4,
    "SOLVER.WARMUP_ITERS": 1,
    "SOLVER.CHECKPOINT_PERIOD": 2,
    "TEST.EVAL_PERIOD": 2,
}


def tiny_overrides(scenes, output, changes=None):
    options = {**TINY, "DATASETS.FOLDERS.tiny": scenes, "OUTPUT_DIR": output, **(changes or {})}
    return [str(part) for pair in options.items() for part in pair]


def tiny_arguments(scenes, output, *flags, changes=None):
    return ["--config-file", "quickstart", *flags, *tiny_overrides(scenes, output, changes)]


def train(scenes, output, *flags, changes=None, **more):
    """The launcher, in this process. In the names of `more`, two underscores stand for a dot."""
    from mevis_ext.cli import main

    changes = (changes or {}) | {key.replace("__", "."): value for key, value in more.items()}
    return main(["train", *tiny_arguments(scenes, output, *flags, changes=changes)])


def rewrite(path, change):
    content = torch.load(path, weights_only=True)
    change(content)
    torch.save(content, path)


def damage(path):
    entry = max(
        zipfile.ZipFile(path).infolist(),
        key=lambda each: each.file_size * ("/data/" in each.filename),
    )
    with open(path, "r+b") as file:
        file.seek(entry.header_offset + 300)
        file.write(b"\xff" * 8)


@contextmanager
def started(arguments, log, script=CHECKOUT / "tools/train_net.py"):
    """The launcher as a real process, in a group of its own that is gone afterwards."""
    variables = {**os.environ, "OMP_NUM_THREADS": "1", "PYTHONPATH": str(CHECKOUT)}
    with open(log, "w") as output:
        process = subprocess.Popen(
            [sys.executable, str(script), *arguments],
            stdout=output,
            stderr=subprocess.STDOUT,
            env=variables,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()


def wait_for(condition, process, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, "the run ended first"
        assert time.monotonic() < deadline, "the run hangs"
        time.sleep(0.002)


def read_results(output, dataset="tiny"):
    return json.loads((Path(output) / "inference" / dataset / "results.json").read_text())


def read_metrics(output):
    return [json.loads(line) for line in (Path(output) / "metrics.json").read_text().splitlines()]


def read_pictures(output):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return EventAccumulator(str(output), {"images": 0}).Reload().Images("training")
