"""What `mevis/frozen_tracks` gains over the default on `ref_davis`, cross-validated by clip."""

import json
import tempfile
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from benchmarks.figures import Figure, real_data
from mevis_ext.config import load_config
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.catalog import register_videos
from mevis_ext.engine.launch import launch_run
from mevis_ext.engine.processes import Cluster
from mevis_ext.evaluation.io.inference_folder import inference_folder

_FOLDS = 3
_STEPS = 400  # The config's are for thousands of videos.


def measure() -> Iterator[Figure]:
    videos = sorted(load_mevis(real_data() / "ref_davis"), key=lambda each: each.name)
    before, after = [], []
    for fold in range(_FOLDS):
        held = videos[fold::_FOLDS]
        register_videos(f"held_out_{fold}", held.copy)
        register_videos(
            f"rest_{fold}", [x for x in videos if x.name not in {y.name for y in held}].copy
        )
        before += scores("zero_shot", f"held_out_{fold}")
        options = "DATASETS.TRAIN", (f"rest_{fold}",), "SOLVER.MAX_ITER", _STEPS
        after += scores("mevis/frozen_tracks", f"held_out_{fold}", *options)
    old, new = fmean(before), fmean(after)
    yield Figure("gain in J&F on unseen clips", new - old, 0, "", detail=f"{old:.1f} to {new:.1f}")


def scores(config: str, test: str, *training: Any, metric: str = "J&F") -> list[float]:
    """Each sentence's, after a training with these overrides if there are any."""
    with tempfile.TemporaryDirectory() as folder:
        cfg = load_config(config, ["OUTPUT_DIR", folder, "DATASETS.TEST", (test,), *training])
        launch_run(cfg, Cluster(), eval_only=not training)
        results = json.loads((inference_folder(cfg, test) / "results.json").read_text())
    return [100 * each[metric] for each in results["sentences"]]
