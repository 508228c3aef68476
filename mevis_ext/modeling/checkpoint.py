"""Checkpoint files: written whole or not at all, and read without running any code."""

import logging
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from torch import Tensor, nn

from mevis_ext.common.errors import InputError, TrainingError
from mevis_ext.common.files import PARTIAL_SUFFIX, atomic_path
from mevis_ext.config.loading import config_from_text

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
BEST, FINAL = "model_best.pth", "model_final.pth"
_PERIODIC = re.compile(r"model_\d{7,}\.pth")


@dataclass(frozen=True)
class Checkpoint:
    """
    Attributes:
        iteration: The last step taken, from 0.
        trainer: The optimiser, the schedule and the loss scale.
        best_score: The best evaluation up to then, if there was one.
        best_measure: The set, the subset and the metric of that score.
        predates_actions: Its run began before the shipped configs gained the key ACTIONS.
    """

    config: CfgNode
    model: dict[str, Tensor]
    iteration: int
    trainer: dict[str, Any]
    best_score: float | None = None
    best_measure: dict[str, Any] = field(default_factory=dict)
    predates_actions: bool = False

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
        """Args: verify: Read it all, and compare its checksums, which PyTorch never does."""
        path = Path(path).expanduser()
        if not Path(path).is_file():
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
        return cls(
            config=config_from_text(content["config"], str(path)),
            model=content["model"],
            iteration=content.get("iteration", -1),
            trainer=content.get("trainer", {}),
            best_score=content.get("best_score"),
            best_measure=content.get("best_measure", {}),
            predates_actions=content.get("predates_actions", True),
        )

    def adapted(self, cfg: CfgNode) -> CfgNode:
        """The config, less what a shipped one has gained since this was trained with it."""
        if not self.predates_actions:
            return cfg
        cfg = cfg.clone()
        cfg.defrost()
        now, then = cfg.MODEL, self.config.MODEL
        now.QUERY_TRACKER.DROP_NORM_ACTIVATIONS = then.TRACKER.NAME == "QueryTracker"
        if then.SELECTOR.NAME == "MotionSelector":
            if now.SELECTOR.NAME == "CorrectingSelector" and then.TRACKER.NAME == "DetectorTracker":
                for group in ("MOTION_SELECTOR", "DETECTOR_TRACKER"):
                    now[group] = then[group].clone()
                now.TRACKER.NAME, now.SELECTOR.NAME = then.TRACKER.NAME, then.SELECTOR.NAME
                now.SAM2_RENDERER.PROMPT, cfg.INPUT.AUGMENT_TRACKS = (
                    then.SAM2_RENDERER.PROMPT,
                    False,
                )
            if now.SELECTOR.NAME == "MotionSelector":
                now.MOTION_SELECTOR.ACTIONS = then.MOTION_SELECTOR.ACTIONS
        return cfg


def load_weights(
    model: nn.Module, cfg: CfgNode, checkpoint: Checkpoint, source: str | Path
) -> None:
    """Every weight must fit. Only a selector that the config swaps for another is left out."""
    # Frozen norms have this counter in some versions of Detectron2, and nothing reads it.
    stored, expected = (
        {name: each for name, each in weights.items() if not name.endswith("num_batches_tracked")}
        for weights in (checkpoint.model, model.state_dict())
    )
    swapped = checkpoint.config.MODEL.SELECTOR.NAME != cfg.MODEL.SELECTOR.NAME
    if swapped:
        stored, expected = (
            {name: tensor for name, tensor in weights.items() if not name.startswith("selector.")}
            for weights in (stored, expected)
        )
    faults = {
        "missing": [name for name in expected if name not in stored],
        "unused": [name for name in stored if name not in expected],
        "of another shape": [
            f"{name}: {list(stored[name].shape)} in the file, {list(tensor.shape)} in the model"
            for name, tensor in expected.items()
            if name in stored and stored[name].shape != tensor.shape
        ],
    }
    if any(faults.values()):
        listed = "; ".join(f"{len(n)} {kind} (such as {n[0]})" for kind, n in faults.items() if n)
        raise InputError(f"the weights in {source} do not fit this config: {listed}.")
    if swapped:
        logger.warning("%s has another selector, whose weights are left out", source)
    model.load_state_dict(stored, strict=False)


class CheckpointFolder:
    """The checkpoints in a run's OUTPUT_DIR."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def paths(self) -> list[Path]:
        named = [self.folder / name for name in (BEST, FINAL)]
        return self._periodic() + [path for path in named if path.exists()]

    def latest(self) -> Path | None:
        """Found from the files themselves: a kill could leave a pointer to them out of date."""
        steps, faults = {}, []
        for path in self.paths():
            try:
                steps[path] = Checkpoint.load(path, verify=False).iteration
            except InputError as error:
                faults.append(error)
        sound = None
        for path in sorted(steps, key=steps.__getitem__)[::-1]:
            try:
                Checkpoint.load(sound := path)
                break
            except InputError as error:
                sound, faults = None, [*faults, error]
        if faults and sound is None:
            raise faults[-1]
        for each in faults:
            logger.warning("passing over a checkpoint: %s", each)
        return sound

    def save(self, checkpoint: Checkpoint, name: str | None = None, keep: int = 0) -> Path:
        """Saves under `name`, or else as a periodic checkpoint, of which `keep` then remain."""
        path = self.folder / (name or _periodic_name(checkpoint))
        for leftover in self.folder.glob(f".model_*{PARTIAL_SUFFIX}"):
            leftover.unlink(missing_ok=True)
        checkpoint.save(path)
        if name != BEST:
            self._point_to(path)
        if name is None and keep > 0:
            self._prune(path, keep)
        return path

    def reopen(self) -> None:
        """The run goes on, so its final checkpoint becomes a periodic one."""
        final = self.folder / FINAL
        if final.exists():
            try:
                self._point_to(final.replace(self.folder / _periodic_name(Checkpoint.load(final))))
            except InputError:
                final.replace(final.with_suffix(".damaged"))

    def set_aside_best(self) -> Path:
        best = self.folder / BEST
        step = Checkpoint.load(best, verify=False).iteration
        return best.replace(best.with_stem(f"{best.stem}_{step:07d}"))

    def _point_to(self, path: Path) -> None:
        with atomic_path(self.folder / "last_checkpoint") as pointer:  # For Detectron2's tools.
            pointer.write_text(path.name)

    def _prune(self, newest: Path, keep: int) -> None:
        """Only sound checkpoints count, and only those up to the newest's step."""
        paths = self._periodic()
        paths = paths[: paths.index(newest) + 1]
        while keep and len(paths) > keep:
            with suppress(InputError):
                Checkpoint.load(paths.pop())
                keep -= 1
        for old in [] if keep else paths:
            old.unlink()

    def _periodic(self) -> list[Path]:
        paths = (path for path in self.folder.glob("model_*.pth") if _PERIODIC.fullmatch(path.name))
        return sorted(paths, key=lambda path: (len(path.name), path.name))


def _periodic_name(checkpoint: Checkpoint) -> str:
    return f"model_{checkpoint.iteration:07d}.pth"
