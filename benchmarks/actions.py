"""Whether training learns what boxes do not show. A run in its folder is continued."""

import json

from benchmarks.figures import Figure
from mevis_ext.config import load_config
from mevis_ext.engine.launch import launch_run
from mevis_ext.engine.processes import Cluster
from mevis_ext.evaluation.io.inference_folder import inference_folder

# Choosing a look-alike besides the target would give about a half.
_RIGHT_J = 0.6


def measure() -> list[Figure]:
    cfg = load_config("actions")
    launch_run(cfg, Cluster(), resume=True)
    results = json.loads((inference_folder(cfg, cfg.DATASETS.TEST[0]) / "results.json").read_text())
    right = [each["J"] > _RIGHT_J for each in results["sentences"]]
    share, detail = (
        100 * sum(right) / len(right),
        f"of {len(right)}; J&F {100 * results['J&F']:.1f}",
    )
    return [Figure("sentences about actions answered rightly", share, 85, unit="%", detail=detail)]
