"""The checkpoints of one run."""

import logging
import math
import re
from contextlib import suppress
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.config.loading import config_from_text, read_config_text
from mevis_ext.modeling.checkpoint.file import Checkpoint

logger = logging.getLogger(__name__)

BEST, FINAL, CONFIG = "model_best.pth", "model_final.pth", "config.yaml"
_PERIODIC = re.compile(r"model_\d{7,}\.pth")


class CheckpointFolder:
    """The checkpoints in a run's OUTPUT_DIR."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def paths(self) -> list[Path]:
        named = [self.folder / name for name in (BEST, FINAL)]
        return self._periodic() + [path for path in named if path.exists()]

    def readable(self) -> dict[Path, Checkpoint]:
        """Those that open, unverified."""
        found = {}
        for path in self.paths():
            with suppress(InputError):
                found[path] = Checkpoint.load(path, verify=False)
        return found

    def started_from(self, weights: str) -> bool:
        """By the checkpoints' configs. Without any, by config.yaml, which a user may edit."""
        configs = [each.config for each in self.readable().values()]
        if not configs and (path := self.folder / CONFIG).exists():
            try:
                configs = [config_from_text(read_config_text(path), str(path))]
            except ValueError as error:  # Another program may have written it.
                logger.warning("Cannot tell whether the run started from %s: %s", weights, error)
        return Path(weights).resolve() in {Path(each.MODEL.WEIGHTS).resolve() for each in configs}

    def latest(self, strict: bool = False) -> Path | None:
        """The latest undamaged one, by the files: a kill can leave `last_checkpoint` stale.

        Args:
            strict: Refuse to pass over a damaged one that may be later.
        """
        paths, faults = self.paths(), []
        steps = {path: each.iteration for path, each in self.readable().items()}
        # Of one that does not open, only the name tells the step.
        named = {FINAL: math.inf, BEST: -1} | {x.name: int(x.stem[6:]) for x in self._periodic()}
        for path in sorted(paths, key=lambda path: steps.get(path, named[path.name]))[::-1]:
            try:
                Checkpoint.load(path)
            except InputError as error:
                faults.append(error)
                continue
            if faults and strict:
                raise InputError(f"{faults[0]} To take {path} instead, give it as MODEL.WEIGHTS.")
            for each in faults:
                logger.warning("passing over a checkpoint: %s", each)
            return path
        if faults:
            raise faults[0]
        return None

    def save(self, checkpoint: Checkpoint, name: str | None = None, keep: int = 0) -> Path:
        """Saves under `name`, or else as a periodic checkpoint, of which `keep` then remain."""
        path = self.folder / (name or _periodic_name(checkpoint))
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
        """Only undamaged checkpoints count, and only those up to the newest's step."""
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
