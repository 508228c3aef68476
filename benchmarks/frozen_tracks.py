"""What `mevis/frozen_tracks` gains over the pipeline that it starts from, on the real clips."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.figures import Figure, real_data
from mevis_ext.config import load_config
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.catalog import register_videos
from mevis_ext.engine.launch import launch_run
from mevis_ext.engine.processes import Cluster
from mevis_ext.evaluation.io.inference_folder import inference_folder

_FLOORS = {"train": 3, "valid_u": -2, "hard": -2}
_FOLDS = 3
_STEPS = 600  # The config's are for thousands of videos.


def measure() -> Iterator[Figure]:
    sets = {name: load_mevis(real_data() / "mevis" / name) for name in _FLOORS}
    for fold in range(_FOLDS):
        sets[f"held_out_{fold}"] = held = sets["train"][fold::_FOLDS]
        sets[f"rest_{fold}"] = [x for x in sets["train"] if x.name not in {y.name for y in held}]
    for name, videos in sets.items():
        register_videos(name, videos.copy)
    before, after = _scores(None, list(_FLOORS)), _scores("train", list(_FLOORS))
    for name, floor in _FLOORS.items():
        yield _gain(name, before[name], after[name], floor)
    folds = (_scores(f"rest_{fold}", [f"held_out_{fold}"]) for fold in range(_FOLDS))
    held_out = [score for fold in folds for scores in fold.values() for score in scores]
    yield _gain(f"train, {_FOLDS}-fold cross-validation", before["train"], held_out, -float("inf"))


def _scores(train: str | None, tests: Sequence[str]) -> dict[str, list[float]]:
    """Each sentence's J&F. Without a set to train on, those of the default pipeline."""
    with tempfile.TemporaryDirectory() as folder:
        options: list[Any] = ["OUTPUT_DIR", folder, "DATASETS.TEST", tuple(tests)]
        options += ["DATASETS.TRAIN", (train,), "SOLVER.MAX_ITER", _STEPS] if train else []
        cfg = load_config("mevis/frozen_tracks" if train else "zero_shot", options)
        launch_run(cfg, Cluster(), eval_only=not train)
        return {name: _read(inference_folder(cfg, name) / "results.json") for name in tests}


def _read(path: Path) -> list[float]:
    return [100 * each["J&F"] for each in json.loads(path.read_text())["sentences"]]


def _gain(name: str, before: list[float], after: list[float], floor: float) -> Figure:
    old, new = fmean(before), fmean(after)
    return Figure(f"{name}, gain in J&F", new - old, floor, "", detail=f"{old:.1f} to {new:.1f}")
