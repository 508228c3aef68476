"""What differs between training a segmenter, a describer and the motion model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from detectron2.config import CfgNode

from mevis_ext.data.datasets.catalog import load_records
from mevis_ext.engine import referring
from mevis_ext.engine.clip_camera import build_clip_loader
from mevis_ext.simulation import task as simulation


@dataclass(frozen=True)
class Task:
    """
    Attributes:
        check_test_set: Raises if a set cannot be read, before hours of training find that out.
        best_metric: The result that chooses the best checkpoint, and "max" or "min".
        sample_names: A batch's videos or images, for error messages.
    """

    build_train_loader: Callable[[CfgNode], Iterable[Any]]
    check_test_set: Callable[[CfgNode, str], object]
    evaluate: Callable[[CfgNode, Any, str], dict[str, Any]]
    best_metric: tuple[str, str]
    sample_names: Callable[[Any], Sequence[str]]


def task_for(cfg: CfgNode) -> Task:
    if cfg.MODEL.META_ARCHITECTURE == "Describer":
        from mevis_ext.describer import task as describing  # It needs the `multimodal` extra.

        return Task(
            describing.build_train_loader,
            describing.check_test_set,
            describing.evaluate,
            describing.BEST_METRIC,
            lambda batch: batch.names,
        )
    if cfg.MODEL.META_ARCHITECTURE == "MotionModel":
        return Task(
            simulation.build_train_loader,
            simulation.check_set,
            simulation.evaluate,
            simulation.BEST_METRIC,
            lambda _: ["simulated scenes"],
        )
    return Task(
        build_clip_loader,
        lambda _, name: load_records(name),
        referring.evaluate,
        referring.BEST_METRIC,
        lambda batch: [str(clip.get("video_name")) for clip in batch],
    )
