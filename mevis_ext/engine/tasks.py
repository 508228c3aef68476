"""What differs between training a segmenter, a describer and the smaller models."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from detectron2.config import CfgNode
from detectron2.utils import comm
from detectron2.utils.registry import Registry

from mevis_ext.common.cache import digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.data.datasets.catalog import load_records, load_videos
from mevis_ext.data.loaders import batch_size_per_pass, mixed_batches
from mevis_ext.engine import referring
from mevis_ext.engine.data.clip_camera import build_clip_loader
from mevis_ext.engine.data.parsed_sets import parse_ahead
from mevis_ext.engine.pictures import training_picture
from mevis_ext.evaluation.results import protocol_of
from mevis_ext.simulation import task as simulation

# The meta-architecture X is trained by the class XTask, or else by `ReferringSegmenterTask`.
TASK_REGISTRY = Registry("TASK")
_VALIDATION_SHARE = 0.03


class Task:
    """How one meta-architecture gets its batches, and how it is scored."""

    lower_is_better: ClassVar[bool] = False

    def build_train_loader(self, cfg: CfgNode) -> Iterable[Any]:
        """Endless batches, for each of which the model returns its losses by name."""
        raise NotImplementedError

    def check_test_set(self, cfg: CfgNode, name: str) -> None:
        """Raises if a set cannot be read, before hours of training find that out."""

    def evaluate(self, cfg: CfgNode, model: Any, name: str) -> dict[str, Any]:
        """Returns: {group: {metric: score}}, on the main process."""
        raise NotImplementedError

    def evaluate_subset(self, cfg: CfgNode, model: Any, name: str, videos: int) -> dict[str, Any]:
        """As `evaluate`, for TEST.PERIODIC_VIDEOS."""
        raise NotImplementedError

    def best_metrics(self, name: str) -> Sequence[str]:
        """As "group/metric". The first of them that a set has chooses the best checkpoint."""
        return ()

    def digest_test_set(self, name: str) -> str:
        """Changes with a set's content. Scores from before such a change are not compared."""
        return ""

    def sample_names(self, batch: Any) -> Sequence[str]:
        """A batch's videos or images, for error messages."""
        return ["a batch"]

    def picture(self, model: Any, batch: Any) -> np.ndarray:
        """For VIS_PERIOD: uint8 RGB [H, W, 3], of the model in eval mode on a training batch."""
        raise NotImplementedError

    def check_support(self, cfg: CfgNode) -> None:
        """Refuses the keys whose methods this task lacks."""
        for key, value, method in (
            ("VIS_PERIOD", cfg.VIS_PERIOD, "picture"),
            ("TEST.PERIODIC_VIDEOS", cfg.TEST.PERIODIC_VIDEOS, "evaluate_subset"),
        ):
            if value < 0:
                raise InputError(f"{key} is {value}; it must be 0 or more.")
            if value and getattr(type(self), method) is getattr(Task, method):
                raise InputError(f"{key} must be 0 for a {cfg.MODEL.META_ARCHITECTURE}.")


@TASK_REGISTRY.register()
class ReferringSegmenterTask(Task):
    def build_train_loader(self, cfg: CfgNode) -> Iterable[Any]:
        if not cfg.MODEL.TRACKER.FROZEN:
            return build_clip_loader(cfg)
        # The batches must wait for the tracker, but bad sets and ratios are refused already.
        mixed_batches(cfg, parse_ahead)
        return ()

    def check_test_set(self, cfg: CfgNode, name: str) -> None:
        load_records(name)

    def evaluate(self, cfg: CfgNode, model: Any, name: str) -> dict[str, Any]:
        return referring.evaluate(cfg, model, name)

    def evaluate_subset(self, cfg: CfgNode, model: Any, name: str, videos: int) -> dict[str, Any]:
        return referring.evaluate(cfg, model, name, videos=videos)

    def best_metrics(self, name: str) -> Sequence[str]:
        return "referring/Final", f"referring/{protocol_of(name).headline}"

    def digest_test_set(self, name: str) -> str:
        protocol = protocol_of(name)
        videos = ((x.name, list(protocol.frames_of(x)), x.sentences) for x in load_videos(name))
        return digest(protocol.name, sorted(map(repr, videos)))

    def sample_names(self, batch: Any) -> Sequence[str]:
        return [str(clip.get("video_name")) for clip in batch]

    def picture(self, model: Any, batch: Any) -> np.ndarray:
        # The last clip, whose sentences the text encoder's cache already holds as its newest.
        return training_picture(model, batch[-1])


@TASK_REGISTRY.register()
class DescriberTask(Task):
    lower_is_better = True

    def __init__(self) -> None:
        from mevis_ext.describer import task  # It needs the `multimodal` extra.

        self._describing = task

    def build_train_loader(self, cfg: CfgNode) -> Iterable[Any]:
        return self._describing.build_train_loader(cfg)

    def check_test_set(self, cfg: CfgNode, name: str) -> None:
        self._describing.check_test_set(cfg, name)

    def evaluate(self, cfg: CfgNode, model: Any, name: str) -> dict[str, Any]:
        return self._describing.evaluate(cfg, model, name)

    def best_metrics(self, name: str) -> Sequence[str]:
        return ["describing/loss"]

    def sample_names(self, batch: Any) -> Sequence[str]:
        return batch.names


class _GeneratedTask(Task):
    """For a `StoredModel`. Its sets are NAME_train and NAME_val."""

    lower_is_better = True
    name: ClassVar[str]
    generate: Callable[[CfgNode, int, float], list[simulation.Example]]
    score: Callable[[Any, Any], dict[str, Any]]

    def build_train_loader(self, cfg: CfgNode) -> Iterable[Any]:
        for name in cfg.DATASETS.TRAIN:
            self.check_test_set(cfg, name)
        return simulation.batches(self.generate(cfg, 1, 1), batch_size_per_pass(cfg))

    def check_test_set(self, cfg: CfgNode, name: str) -> None:
        check_choice("This model's data set", name, [f"{self.name}_train", f"{self.name}_val"])

    def evaluate(self, cfg: CfgNode, model: Any, name: str) -> dict[str, Any]:
        if not comm.is_main_process():
            return {}
        examples = self.generate(cfg, 1 + name.endswith("val"), _VALIDATION_SHARE)
        batch = simulation.collate(examples)
        scores = {"loss": sum(model(batch).values())} | self.score(model, batch)
        return {self.name: {metric: float(each) for metric, each in scores.items()}}

    def best_metrics(self, name: str) -> Sequence[str]:
        return [f"{self.name}/loss"]


@TASK_REGISTRY.register()
class MotionModelTask(_GeneratedTask):
    name = "motion"
    generate, score = staticmethod(simulation.trajectories), staticmethod(simulation.score_events)


@TASK_REGISTRY.register()
class TaggerTask(_GeneratedTask):
    name = "reader"
    generate, score = staticmethod(simulation.sentences), staticmethod(simulation.score_tags)


def task_for(cfg: CfgNode) -> Task:
    name = f"{cfg.MODEL.META_ARCHITECTURE}Task"
    return TASK_REGISTRY.get(name)() if name in TASK_REGISTRY else ReferringSegmenterTask()
