"""Whether the end-to-end model learns real video: JHMDB's first split, beside a constant mask."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from detectron2.config import CfgNode

from benchmarks.figures import Figure, Skipped
from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.engine.launch import launch_run
from mevis_ext.engine.processes import Cluster
from mevis_ext.evaluation.io.inference_folder import inference_folder
from mevis_ext.structures import rle


def measure() -> Iterator[Figure]:
    require_jhmdb()
    constant = _constant_mask_iou()
    for config, floor, limit in ("mevis/small", 55, 10), ("jhmdb_train", 65, 120):
        cfg = configured(config, f"jhmdb/{config}", ["DATASETS.TRAIN", ("jhmdb_train",)])
        minutes = train(cfg)
        yield Figure(f"{config}, training", minutes, limit, unit=" min", at_most=True)
        lines = Path(cfg.OUTPUT_DIR, "metrics.json").read_text().splitlines()
        *_, waited = (row["data_share"] for row in map(json.loads, lines) if "data_share" in row)
        yield Figure(f"{config}, waiting for data", 100 * waited, 10, unit="%", at_most=True)
        results = json.loads((evaluate(cfg, "jhmdb_test") / "results.json").read_text())
        low, high = results["intervals"]["mIoU"]
        detail = f"{100 * low:.1f} to {100 * high:.1f}; one constant mask has {100 * constant:.1f}"
        yield Figure(f"{config}, mean IoU", 100 * results["mIoU"], floor, unit="", detail=detail)


def require_jhmdb() -> None:
    try:
        load_videos("jhmdb_train")
    except InputError as error:
        raise Skipped(str(error)) from None


def configured(config: str, name: str, overrides: Sequence[Any]) -> CfgNode:
    folder = Path("output", "benchmarks", name)
    return load_config(config, [*overrides, "DATASETS.TEST", (), "OUTPUT_DIR", folder])


def train(cfg: CfgNode) -> float:
    """Returns: the minutes that it took, with start-up and an empty cache."""
    start = time.monotonic()
    with TemporaryDirectory() as cache:
        cfg = cfg.clone()
        cfg.MODEL.TRACKER.CACHE_DIR = cache
        launch_run(cfg, Cluster())
    return (time.monotonic() - start) / 60


def final_checkpoint(cfg: CfgNode) -> Path:
    return Path(cfg.OUTPUT_DIR, "model_final.pth")


def evaluate(cfg: CfgNode, dataset: str) -> Path:
    cfg = cfg.clone()
    cfg.DATASETS.TEST, cfg.MODEL.WEIGHTS = (dataset,), str(final_checkpoint(cfg))
    launch_run(cfg, Cluster(), eval_only=True)
    return inference_folder(cfg, dataset)


def _constant_mask_iou() -> float:
    """The training masks' mean, cut at the level that suits them best, on the test clips."""
    training, test = _scored_masks("jhmdb_train"), _scored_masks("jhmdb_test")
    mean = training.mean(0)

    def mean_iou(masks: np.ndarray, level: float) -> float:
        shared = masks[:, mean > level].sum(1)
        return float((shared / (masks.sum((1, 2)) + (mean > level).sum() - shared)).mean())

    levels = np.linspace(0, mean.max(), 20, endpoint=False)
    return mean_iou(test, max(levels, key=lambda level: mean_iou(training, level)))


def _scored_masks(dataset: str) -> np.ndarray:
    return np.stack(
        [
            rle.decode(mask)
            for video in load_videos(dataset)
            for frame in video.scored_frames or range(len(video.frame_names))
            if isinstance(mask := video.objects[0].masks[frame], dict)
        ]
    )
