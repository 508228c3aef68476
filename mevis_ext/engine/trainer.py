"""The trainer."""

import copy
import logging
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import DefaultTrainer, HookBase, TrainerBase, hooks
from detectron2.evaluation import inference_context
from detectron2.utils import comm
from detectron2.utils.env import seed_all_rng
from detectron2.utils.events import EventWriter, JSONWriter, TensorboardXWriter
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from mevis_ext.common import stopping
from mevis_ext.common.errors import InputError
from mevis_ext.common.plugins import from_plugins
from mevis_ext.config.unread import check_keys
from mevis_ext.data import build_test_loader
from mevis_ext.engine.console import ProgressPrinter, results_table
from mevis_ext.engine.data.tracked_clips import build_tracked_loader
from mevis_ext.engine.hooks import (
    BestCheckpointer,
    EvalHook,
    PeriodicCheckpointer,
    PeriodicWriter,
    PictureHook,
)
from mevis_ext.engine.optimizer import build_optimizer, max_gradient_norm, mixed_precision, regroup
from mevis_ext.engine.start import check_is_new, find_start, load_start
from mevis_ext.engine.step import StepRunner
from mevis_ext.engine.tasks import task_for
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.build import build_model, resolve_device
from mevis_ext.modeling.checkpoint import Checkpoint, CheckpointFolder
from mevis_ext.modeling.stored import StoredModel

logger = logging.getLogger(__name__)

_WRITE_PERIOD = 20
_EVALUATED = ".last_evaluation"


class Trainer(DefaultTrainer):
    """Detectron2's trainer with AdamW, any device, and checkpoints that survive a kill."""

    def __init__(self, cfg: CfgNode) -> None:
        # DefaultTrainer's own constructor takes CUDA for granted once there are two processes.
        TrainerBase.__init__(self)
        self.checkpoints = CheckpointFolder(cfg.OUTPUT_DIR)
        cfg = cfg.clone()
        cfg.defrost()
        self._start = start = find_start(cfg)
        check_keys(
            cfg,
            trained=start.checkpoint.config if start else None,
            starts_training=not (start and start.resumes),
            has_own_code=type(self) is not Trainer,
        )
        self.cfg = cfg = self.auto_scale_workers(cfg, comm.get_world_size())
        self.task = task_for(cfg)
        self.task.check_support(cfg)
        device = torch.device(resolve_device(cfg.MODEL.DEVICE))
        data_loader = self.build_train_loader(cfg)  # Before anything is downloaded.
        unloaded = cfg.clone()
        unloaded.MODEL.WEIGHTS = ""  # `build_model` would take them only if all fit.
        self.bare_model = self.build_model(unloaded)
        load_start(self.bare_model, cfg, start)
        optimizer = self.build_optimizer(cfg, self.bare_model)
        if cfg.SOLVER.AMP.ENABLED and device.type == "cpu":
            logger.warning(
                "mixed precision is very slow on most CPUs: try SOLVER.AMP.ENABLED False"
            )
        self._trainer = StepRunner(
            _parallel(self.bare_model),
            data_loader,
            optimizer,
            device=device,
            sample_names=self.task.sample_names,
            passes=cfg.SOLVER.ACCUMULATION_STEPS,
            amp_dtype=mixed_precision(cfg, device),
            max_norm=max_gradient_norm(cfg),
        )
        try:
            self.scheduler = self.build_lr_scheduler(cfg, optimizer)
        except (ValueError, AssertionError, ZeroDivisionError) as error:
            raise InputError(f"the SOLVER keys give no learning-rate schedule: {error}") from None
        self.start_iter, self.max_iter = 0, cfg.SOLVER.MAX_ITER
        self.steps_taken = 0
        self.resumed_from: Path | None = None
        self.has_finished = False
        self.best_score: float | None = None
        self.best_measure: dict[str, Any] = {}
        self.results: dict[str, Any] = {}

    @classmethod
    def build_model(cls, cfg: CfgNode) -> nn.Module:
        return build_model(cfg)

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: nn.Module) -> torch.optim.Optimizer:
        return build_optimizer(cfg, model)

    @classmethod
    def build_lr_scheduler(cls, cfg: CfgNode, optimizer: torch.optim.Optimizer) -> Any:
        # Detectron2's fails on a run that ends at one of its STEPS.
        cfg = cfg.clone()
        cfg.SOLVER["STEPS"] = tuple(x for x in cfg.SOLVER.STEPS if x != cfg.SOLVER.MAX_ITER)
        return super().build_lr_scheduler(cfg, optimizer)

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> Iterable[Any]:
        return task_for(cfg).build_train_loader(cfg)

    @classmethod
    def build_test_loader(cls, cfg: CfgNode, dataset_name: str) -> Iterable[Any]:
        return build_test_loader(cfg, dataset_name)

    @classmethod
    def test(cls, cfg: CfgNode, model: nn.Module, evaluators: Any = None) -> dict[str, Any]:
        """
        Args:
            evaluators: A `DatasetEvaluator`, or one for each of DATASETS.TEST, in place of ours.

        Returns:
            As Detectron2 does, one set's results, or several sets' by name.
        """
        if isinstance(model, DistributedDataParallel):
            model = model.module
        if evaluators is not None:
            return super().test(cfg, model, evaluators)
        return _scores(cfg, model, task_for(cfg).evaluate)

    def resume_or_load(self, resume: bool = True) -> None:
        """With `resume`, continues from OUTPUT_DIR's latest checkpoint, if it has one."""
        start = self._start
        if resume and start and start.resumes:
            try:
                self._restore(start.checkpoint)
            except (KeyError, ValueError):
                raise InputError(
                    f"the optimiser in {start.path} does not fit this config. To start from its "
                    "weights alone, give it as MODEL.WEIGHTS, with another OUTPUT_DIR."
                ) from None
            self.start_iter = self.steps_taken = start.checkpoint.iteration + 1
            self.resumed_from = start.path
            logger.info("resuming from %s, after step %d", start.path, self.start_iter)
            if self.start_iter > self.max_iter:
                logger.warning("that is past SOLVER.MAX_ITER (%d): it ends there", self.max_iter)
        if len(set(comm.all_gather(self.start_iter))) > 1:
            raise InputError("the machines see different checkpoints: they must share OUTPUT_DIR.")

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._stateful().items()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Rates follow the config, so that a run can be resumed at a lower one."""
        rates = self.scheduler.base_lrs
        state_dict = copy.deepcopy(state_dict)  # Off the mapped file.
        state_dict["optimizer"]["param_groups"] = self.optimizer.state_dict()["param_groups"]
        for name, part in self._stateful().items():
            if state_dict[name]:  # The scaler has a state only under float16.
                part.load_state_dict(state_dict[name])
        self.scheduler.base_lrs = rates
        if self.scheduler.last_epoch < self.max_iter:
            for group, rate in zip(
                self.optimizer.param_groups, self.scheduler.get_lr(), strict=True
            ):
                group["lr"] = rate

    def _restore(self, checkpoint: Checkpoint) -> None:
        former = self.build_optimizer(checkpoint.config, self.bare_model)
        regrouped = regroup(checkpoint.trainer["optimizer"], former, self.optimizer)
        self.load_state_dict(checkpoint.trainer | {"optimizer": regrouped})

    def build_writers(self) -> list[EventWriter]:
        return [
            ProgressPrinter(self.start_iter, self.max_iter),
            JSONWriter(str(Path(self.cfg.OUTPUT_DIR) / "metrics.json")),
            TensorboardXWriter(self.cfg.OUTPUT_DIR),
            *from_plugins("build_writers", self.cfg),
        ]

    def build_hooks(self) -> list[HookBase | None]:
        cfg, period, is_main = self.cfg, self.cfg.TEST.EVAL_PERIOD, comm.is_main_process()
        videos = cfg.TEST.PERIODIC_VIDEOS if period > 0 else 0
        record = self.checkpoints.folder / _EVALUATED
        return [
            hooks.IterationTimer(),
            hooks.LRScheduler(),
            # Before the evaluation, which is long and may fail.
            PeriodicCheckpointer(cfg.SOLVER.CHECKPOINT_PERIOD) if is_main else None,
            PictureHook(cfg.VIS_PERIOD, self.task.picture)
            if is_main and cfg.VIS_PERIOD > 0
            else None,
            EvalHook(period, videos, self._evaluate, record),
            BestCheckpointer(self.task, cfg.DATASETS.TEST, videos, record) if is_main else None,
            *from_plugins("build_hooks", cfg),
            PeriodicWriter(self.build_writers(), _WRITE_PERIOD, period) if is_main else None,
            hooks.CallbackHook(after_step=lambda _: stopping.stop_if_requested()),
        ]

    def train(self) -> dict[str, Any]:
        """Returns: the last evaluation's results, on the main process."""
        if self._start and self._start.resumes and not self.resumed_from:
            check_is_new(self.cfg)
        self._start = None  # Else its file could not leave the disk.
        if isinstance(self.bare_model, ReferringSegmenter) and self.bare_model.freeze_tracker:
            self.data_loader = build_tracked_loader(self.cfg, self.bare_model)
        if self.start_iter and self.cfg.SEED >= 0:  # Else it would see its first clips again.
            seed_all_rng(self.cfg.SEED + self.start_iter * comm.get_world_size() + comm.get_rank())
        self.register_hooks(self.build_hooks())
        try:
            TrainerBase.train(self, self.start_iter, self.max_iter)
        except stopping.Stopped:
            if self.steps_taken < self.max_iter:
                self.save()
            logger.info("stopped and saved after step %d; --resume continues", self.steps_taken)
            comm.synchronize()
            raise
        finally:
            self._trainer.close()
        return self.results

    def run_step(self) -> None:
        super().run_step()
        self.steps_taken = self.iter + 1

    def after_train(self) -> None:
        # Detectron2 calls this after a fault too. Only a whole loop counts one step more.
        self.has_finished = self.iter > max(self.start_iter, self.max_iter - 1)
        super().after_train()

    @property
    def last_batch(self) -> Any:
        return self._trainer.last_batch

    def save(self, name: str | None = None) -> None:
        if comm.is_main_process():
            checkpoint = Checkpoint(
                self.cfg,
                self.bare_model.state_dict(),
                self.steps_taken - 1,
                self.state_dict(),
                self.best_score,
                self.best_measure,
            )
            path = self.checkpoints.save(checkpoint, name, self.cfg.SOLVER.MAX_CHECKPOINTS)
            logger.debug("saved %s", path)
            for each in self.bare_model.modules():
                if isinstance(each, StoredModel):  # In the form that its WEIGHTS key takes.
                    each.save(self.checkpoints.folder / each.shipped.name)

    def _evaluate(self, videos: int) -> dict[str, Any]:
        if not videos:
            return self.test(self.cfg, self.bare_model)
        logger.info("validating on %d videos of each set (TEST.PERIODIC_VIDEOS)", videos)
        return _scores(self.cfg, self.bare_model, partial(self.task.evaluate_subset, videos=videos))

    def _stateful(self) -> dict[str, Any]:
        return {
            "optimizer": self.optimizer,
            "scheduler": self.scheduler,
            "scaler": self._trainer.scaler,
        }


def _scores(
    cfg: CfgNode, model: nn.Module, evaluate: Callable[[CfgNode, nn.Module, str], dict[str, Any]]
) -> dict[str, Any]:
    for name, each in model.named_parameters():
        if cfg.DATASETS.TEST and not each.isfinite().all():
            raise InputError(f"the model has weights that are not finite, such as {name}.")
    with inference_context(model), torch.no_grad():
        results = {name: evaluate(cfg, model, name) for name in cfg.DATASETS.TEST}
    if any(results.values()):
        logger.info("\n%s\n", results_table(results))
    return OrderedDict(next(iter(results.values())) if len(results) == 1 else results)


def _parallel(model: nn.Module) -> nn.Module:
    if comm.get_world_size() == 1:
        return model
    # Without device_ids, batches reach the model as they are, and it moves what it needs.
    return DistributedDataParallel(model, broadcast_buffers=False)
