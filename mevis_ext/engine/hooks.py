"""What happens between training steps: saving, evaluating, keeping the best, and pictures."""

import logging
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase, hooks
from detectron2.evaluation import inference_context
from detectron2.evaluation.testing import flatten_results_dict
from detectron2.utils import comm
from detectron2.utils.events import EventWriter

from mevis_ext.common.errors import InputError
from mevis_ext.engine.referring import SUBSET
from mevis_ext.engine.tasks import Task
from mevis_ext.modeling.checkpoint import BEST, FINAL, Checkpoint

logger = logging.getLogger(__name__)


class PeriodicCheckpointer(HookBase):
    """Saves every `period` steps, and after the last. Only an ended run has a final checkpoint."""

    def __init__(self, period: int) -> None:
        self._period = period

    def before_train(self) -> None:
        trainer = self.trainer
        has_ended = trainer.steps_taken >= trainer.max_iter
        if has_ended and trainer.resumed_from == trainer.checkpoints.folder / FINAL:
            return
        trainer.checkpoints.reopen()
        if has_ended:
            trainer.save(FINAL)

    def after_step(self) -> None:
        step = self.trainer.steps_taken
        if step == self.trainer.max_iter:
            self.trainer.save(FINAL)
        elif self._period > 0 and step % self._period == 0:
            self.trainer.save()


class EvalHook(HookBase):
    """Evaluates every `period` steps, and on the whole sets at the end. All processes need it."""

    def __init__(
        self, period: int, videos: int, evaluate: Callable[[int], dict[str, Any]], record: Path
    ) -> None:
        """
        Args:
            videos: How many of each set a periodic evaluation takes. 0: all.
            evaluate: Is called with that number.
            record: The file in which `BestCheckpointer` notes the last step that it has judged.
        """
        self._period, self._videos, self._evaluate, self._record = period, videos, evaluate, record

    def before_train(self) -> None:
        # The run may have been stopped during the evaluation of the step that it resumes from.
        step = self.trainer.steps_taken
        if step > 0 and self._is_due():
            was_done = self._record.exists() and self._record.read_bytes() == b"%d" % step
            if not comm.all_gather(was_done)[0]:
                self.trainer.storage.iter = step - 1
                self._run(self._videos)

    def after_step(self) -> None:
        if self._is_due():
            self._run(self._videos)

    def after_train(self) -> None:
        if self.trainer.has_finished:
            self._run(0)

    def _is_due(self) -> bool:
        if self._period <= 0:
            return False
        if self.trainer.steps_taken >= self.trainer.max_iter:
            return self._videos > 0  # The last step competes on the same videos as the others.
        return self.trainer.steps_taken % self._period == 0

    def _run(self, videos: int) -> None:
        storage = self.trainer.storage
        # After the last step, Detectron2 counts one more. The report's curve must not.
        logged, storage.iter = storage.iter, self.trainer.steps_taken - 1
        try:
            self.trainer.results = self._evaluate(videos)
        finally:
            storage.iter = logged
        for key, score in flatten_results_dict(self.trainer.results or {}).items():
            storage.put_scalar(SUBSET + key if videos else key, score, smoothing_hint=False)
        comm.synchronize()


class BestCheckpointer(HookBase):
    """Keeps the step with the best score that `EvalHook` has put into the event storage.

    Of several test sets, the first that has a score decides. A score is compared only with those
    of the same set, subset and metric.
    """

    def __init__(self, task: Task, datasets: Sequence[str], videos: int, record: Path) -> None:
        self._task, self._datasets, self._videos, self._record = task, datasets, videos, record
        self._judged: int | None = None
        self._digest = cache(task.digest_test_set)

    def before_train(self) -> None:
        trainer = self.trainer
        # A step's periodic checkpoint is written before its evaluation, so only the best knows.
        with suppress(InputError):  # The next evaluation makes a new one.
            if trainer.resumed_from is not None:
                best = Checkpoint.load(trainer.checkpoints.folder / BEST)
                trainer.best_score, trainer.best_measure = best.best_score, best.best_measure
                # A released checkpoint has only its config to say what it was measured on.
                if not best.best_measure and (names := best.config.DATASETS.TEST):
                    trainer.best_measure = _measure(best.config, names[0], 0)
        self._judge()

    def after_step(self) -> None:
        self._judge()

    def after_train(self) -> None:
        self._judge()

    def _judge(self) -> None:
        trainer, latest = self.trainer, self.trainer.storage.latest()
        found = [(name, metric, key) for name, metric, key in self._keys() if key in latest]
        if not found or latest[found[0][2]][1] == self._judged:
            return
        name, metric, key = found[0]
        score, self._judged = latest[key]
        measure = _measure(trainer.cfg, name, self._videos)
        measure |= {"metric": metric, "content": self._digest(name)}
        if trainer.best_score is not None and not trainer.best_measure.items() <= measure.items():
            logger.warning(
                "the best score so far is of another set, subset or metric, so the choice starts "
                "again; its checkpoint is now %s",
                trainer.checkpoints.set_aside_best(),
            )
            trainer.best_score = None
        sign = -1 if self._task.lower_is_better else 1
        is_better = trainer.best_score is None or sign * score > sign * trainer.best_score
        if is_better and math.isfinite(score):
            trainer.best_score, trainer.best_measure = score, measure
            trainer.save(BEST)
        self._record.write_text(str(trainer.steps_taken))

    def _keys(self) -> Iterator[tuple[str, str, str]]:
        """Each set and metric that may decide, with its name in the event storage."""
        for name in self._datasets:
            prefix = (SUBSET if self._videos else "") + (f"{name}/" * (len(self._datasets) > 1))
            for metric in self._task.best_metrics(name):
                yield name, metric, prefix + metric


def _measure(cfg: CfgNode, name: str, videos: int) -> dict[str, Any]:
    sets = cfg.DATASETS
    folders = [sets.FOLDERS.get(name), sets.CAPTIONS_DIR, sets.SBU.BASE_DIR]
    folder = next((str(Path(each).absolute()) for each in folders if each), "")
    return {"dataset": name, "folder": folder, "videos": videos}


class PeriodicWriter(hooks.PeriodicWriter):
    """Also writes after each evaluation, whose scores the next one would otherwise replace."""

    def __init__(self, writers: Sequence[EventWriter], period: int, eval_period: int) -> None:
        super().__init__(writers, period)
        self._eval_period = eval_period

    def after_step(self) -> None:
        if self._eval_period > 0 and self.trainer.steps_taken % self._eval_period == 0:
            for writer in self._writers:
                writer.write()
        else:
            super().after_step()


class PictureHook(HookBase):
    """Every `period` steps, puts a picture of that step's batch into the event storage."""

    def __init__(self, period: int, draw: Callable[[Any, Any], np.ndarray]) -> None:
        """Args: draw: From the model and a batch to uint8 RGB [H, W, 3]."""
        self._period, self._draw = period, draw

    def after_step(self) -> None:
        trainer = self.trainer
        if trainer.steps_taken % self._period:
            return
        try:
            with _own_random_numbers(), inference_context(trainer.bare_model):
                picture = self._draw(trainer.bare_model, trainer.last_batch)
        except InputError as error:
            logger.warning("no picture of step %d: %s", trainer.steps_taken, error)
        else:
            trainer.storage.put_image("training", picture.transpose(2, 0, 1))


@contextmanager
def _own_random_numbers() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(
            [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
        ):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
