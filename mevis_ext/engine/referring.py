"""Evaluating a referring model on a data set."""

from contextlib import closing
from typing import Any

from detectron2.config import CfgNode
from torch import nn

from mevis_ext.common import stopping
from mevis_ext.common.cache import digest
from mevis_ext.common.progress import with_progress_bar
from mevis_ext.data import build_test_loader
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation import ReferringEvaluator
from mevis_ext.evaluation.io.inference_folder import inference_folder
from mevis_ext.evaluation.io.run_folder import SUBSET_SUFFIX
from mevis_ext.modeling.fingerprint import fingerprint

# Comes before the names of scores that were measured on a part of their set.
SUBSET = "subset/"


def evaluate(cfg: CfgNode, model: nn.Module, dataset_name: str, videos: int = 0) -> dict[str, Any]:
    """Videos that an interrupted run with the same fingerprint finished are not run again.

    Args:
        videos: Take only this many, the same each time, and write to `inference/<set>.subset`.
            0: all.
    """
    subset = _spread(load_videos(dataset_name), videos) if videos else None
    loader = build_test_loader(cfg, dataset_name, subset)
    evaluator = ReferringEvaluator(
        dataset_name,
        inference_folder(cfg, dataset_name + (SUBSET_SUFFIX if subset else "")),
        fingerprint=digest(fingerprint(cfg, model, loader.mapper, evaluate), loader.has_target),
        log_prefix=SUBSET * (videos > 0) + f"{dataset_name}/" * (len(cfg.DATASETS.TEST) > 1),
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
