"""Checkpoint files: written whole or not at all, and read without running any code."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from torch import Tensor

from mevis_ext.common.errors import InputError, TrainingError
from mevis_ext.common.files import atomic_path
from mevis_ext.config.loading import config_from_text
from mevis_ext.config.origins import inherit, recorded

FORMAT_VERSION = 1
# What a model was like before each of these keys was added. Any other key's default says that.
_BEFORE_THE_KEY = {
    "MODEL.QUERY_TRACKER.DROP_NORM_ACTIVATIONS": True,
    "MODEL.QUERY_TRACKER.PIXEL_MEAN": (123.675, 116.28, 103.53),
    "MODEL.QUERY_TRACKER.PIXEL_STD": (58.395, 57.12, 57.375),
    "MODEL.QUERY_TRACKER.VIT_PYRAMID": False,
    "MODEL.MOTION_SELECTOR.TOKENIZER": "FacebookAI/roberta-base",
}


@dataclass(frozen=True)
class Checkpoint:
    """
    Attributes:
        iteration: The last step taken, from 0.
        trainer: The optimiser, the schedule and the loss scale.
        best_score: The best evaluation up to then, if there was one.
        best_measure: The set, its content, the subset and the metric of that score.
    """

    config: CfgNode
    model: dict[str, Tensor]
    iteration: int
    trainer: dict[str, Any]
    best_score: float | None = None
    best_measure: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        content = {**vars(self), "config": self.config.dump(), "format_version": FORMAT_VERSION}
        try:
            with atomic_path(path) as partial, open(partial, "wb") as file:
                torch.save(content, file)
        except (OSError, RuntimeError) as error:  # torch reports a failed write as the latter.
            cause = error.__context__ if isinstance(error.__context__, OSError) else error
            raise TrainingError(
                f"cannot write {path}: {cause}. Earlier checkpoints are unharmed; --resume "
                "continues from the last."
            ) from error

    @classmethod
    def load(cls, path: str | Path, verify: bool = True) -> "Checkpoint":
        """Args: verify: Look for NaN, and compare the checksums, which PyTorch never does."""
        path = Path(path).expanduser()
        if not path.is_file():
            raise InputError(f"there is no checkpoint file {str(path)!r}.")
        try:
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
            with zipfile.ZipFile(path) as archive:
                if verify and (entry := archive.testzip()):
                    raise zipfile.BadZipFile(entry)
        except Exception as error:  # A damaged file can raise nearly anything.
            raise InputError(f"{path} is damaged, or is not a mevis_ext checkpoint.") from error
        version = content.get("format_version") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise InputError(f"{path} is not a mevis_ext checkpoint: it has no format version.")
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, which needs a later mevis_ext.")
        if lacking := sorted({"config", "model"} - content.keys()):
            raise InputError(f"{path} is not a whole checkpoint: it has no {lacking[0]}.")
        for name, each in content["model"].items() if verify else ():
            if each.isnan().any():
                raise InputError(f"{path} has weights that are not finite, such as {name}.")
        return cls(
            config=_migrated(content["config"], str(path)),
            model=content["model"],
            iteration=content.get("iteration", -1),
            trainer=content.get("trainer", {}),
            best_score=content.get("best_score"),
            best_measure=content.get("best_measure", {}),
        )


def _migrated(text: str, source: str) -> CfgNode:
    cfg = config_from_text(text, source)
    origins = recorded(cfg)
    for key, value in _BEFORE_THE_KEY.items():
        if not origins[key].file:
            inherit(cfg, key, value)
    return cfg
