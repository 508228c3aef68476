"""Evaluating a referring model on a data set."""

import hashlib
from contextlib import closing
from typing import Any

from detectron2.config import CfgNode
from torch import nn

from mevis_ext.common import stopping
from mevis_ext.common.progress import with_progress_bar
from mevis_ext.data import build_test_loader
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation import ReferringEvaluator
from mevis_ext.evaluation.io.inference_folder import inference_folder
from mevis_ext.evaluation.io.run_folder import SUBSET_SUFFIX
from mevis_ext.modeling.weights import digest_weights


def evaluate(cfg: CfgNode, model: nn.Module, dataset_name: str, videos: int = 0) -> dict[str, Any]:
    """Videos that an interrupted run with the same weights finished are not run again.

    Args:
        videos: Take only this many, the same each time, and write to `inference/<set>.subset`.
            0: all.
    """
    subset = _spread(load_videos(dataset_name), videos) if videos else None
    loader = build_test_loader(cfg, dataset_name, subset)
    evaluator = ReferringEvaluator(
        dataset_name,
        inference_folder(cfg, dataset_name + (SUBSET_SUFFIX if subset else "")),
        fingerprint=_fingerprint(cfg, model),
        log_prefix=f"{dataset_name}/" if len(cfg.DATASETS.TEST) > 1 else "",
        is_subset=subset is not None,
    )
    evaluator.reset()
    with closing(evaluator):
        for inputs in with_progress_bar(loader, dataset_name, "video"):
            if stopping.is_requested():
                break
            if not evaluator.restore(inputs[0]["video"]):
                evaluator.process(inputs, model(inputs))
        stopping.stop_if_requested()
        return evaluator.evaluate()


def _spread(videos: list[Video], count: int) -> list[Video] | None:
    """The middle one of each of `count` stretches, by name. None if that leaves none out."""
    if count >= len(videos):
        return None
    by_name = sorted(videos, key=lambda video: video.name)
    return [by_name[(2 * index + 1) * len(videos) // (2 * count)] for index in range(count)]


def _fingerprint(cfg: CfgNode, model: Any) -> str:
    """Covers all that the masks depend on, and not where the model runs."""
    options = cfg.MODEL.clone()
    del options["WEIGHTS"], options["DEVICE"]
    parts = [
        digest_weights(model),
        options.dump(),
        cfg.INPUT.dump(),
        repr(model.tracker.settings([])),
    ]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
