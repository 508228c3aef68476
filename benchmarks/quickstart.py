"""The quickstart's score, and whether it comes from motion. A run in its folder is continued."""

import json
from typing import Any

from benchmarks.figures import Figure
from mevis_ext.config import load_config
from mevis_ext.engine.launch import launch_run
from mevis_ext.engine.processes import Cluster
from mevis_ext.evaluation.io.inference_folder import inference_folder


def measure() -> list[Figure]:
    cfg = load_config("quickstart")
    launch_run(cfg, Cluster(), resume=True)
    cfg.DATASETS.TEST = ("scenes_val_reversed",)
    launch_run(cfg, Cluster(), eval_only=True)

    def results(name: str) -> Any:
        return json.loads((inference_folder(cfg, name) / "results.json").read_text())

    forwards, backwards = (
        100 * results(name)["by_group"]["direction"]["J&F"]
        for name in ("scenes_val", "scenes_val_reversed")
    )
    return [
        Figure("Quickstart, J&F on unseen scenes", 100 * results("scenes_val")["J&F"], 79, unit=""),
        Figure(
            "Quickstart, fall on direction sentences with time reversed",
            forwards - backwards,
            40,
            unit=" points",
            detail=f"from {forwards:.1f} to {backwards:.1f}",
        ),
    ]
