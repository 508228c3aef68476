"""One run of the launcher: training or evaluation, in one process or many."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from detectron2.utils.collect_env import collect_env_info
from detectron2.utils.env import seed_all_rng

from mevis_ext.common import stopping
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.common.locking import sole_use
from mevis_ext.config.loading import apply_overrides
from mevis_ext.config.unread import check_keys
from mevis_ext.data.datasets.catalog import register_config_datasets
from mevis_ext.engine.console import logging_to
from mevis_ext.engine.data.parsed_sets import parsed_once
from mevis_ext.engine.processes import Cluster, run_in_processes
from mevis_ext.engine.start import check_is_new
from mevis_ext.engine.tasks import task_for
from mevis_ext.engine.trainer import Trainer
from mevis_ext.evaluation.io.inference_folder import inference_folder
from mevis_ext.evaluation.io.run_folder import REPORT, RESULTS, SUBMISSION
from mevis_ext.modeling.build import needs_weights, resolve_device, run_folder, weights_to_evaluate
from mevis_ext.modeling.checkpoint import CONFIG, Checkpoint, CheckpointFolder

logger = logging.getLogger(__name__)

_OUTPUTS = {RESULTS: "scores", SUBMISSION: "submission", REPORT: "report"}


def launch_run(
    cfg: CfgNode, cluster: Cluster, *, resume: bool = False, eval_only: bool = False
) -> dict[str, Any] | None:
    """Returns: the results, if there is one process."""
    cfg = cfg.clone()
    cfg.defrost()
    cfg.MODEL.DEVICE = resolve_device(cfg.MODEL.DEVICE)
    if (eval_only or resume) and run_folder(cfg).resolve() != Path(cfg.OUTPUT_DIR).resolve():
        cfg.OUTPUT_DIR = str(run_folder(cfg))  # Another run may be in its old place.
    if not (eval_only or resume) and cluster.size > 1:  # Before any process is started.
        check_is_new(cfg)
    if eval_only and not cfg.DATASETS.TEST:
        raise InputError("--eval-only needs a data set in DATASETS.TEST.")
    work = partial(_run, cfg, resume, eval_only)
    # NCCL would refuse processes that share a GPU, and an evaluation does not need it.
    return run_in_processes(work, cluster, cfg.MODEL.DEVICE, shares_tensors=not eval_only)


@contextmanager
def _holding(cfg: CfgNode, resume: bool) -> Iterator[None]:
    """The main process holds OUTPUT_DIR for the whole job. If it cannot, all are refused."""
    with ExitStack() as stack:
        refusal = None
        try:
            if comm.is_main_process():
                stack.enter_context(sole_use(Path(cfg.OUTPUT_DIR), ".mevis-train.lock"))
                if not resume:
                    check_is_new(cfg)
        except (InputError, OSError) as error:
            refusal = error
        if refusal := comm.all_gather(refusal)[0]:
            raise refusal
        yield


def _run(cfg: CfgNode, resume: bool, eval_only: bool) -> dict[str, Any]:
    folder = Path(cfg.OUTPUT_DIR)
    with (
        nullcontext() if eval_only else _holding(cfg, resume),
        logging_to(folder),
        stopping.listening(),
    ):
        logger.debug(
            "rank %d of %d, process id %d", comm.get_rank(), comm.get_world_size(), os.getpid()
        )
        logger.debug("Environment:\n%s\nConfig:\n%s", collect_env_info(), cfg.dump())
        seed_all_rng(None if cfg.SEED < 0 else cfg.SEED + comm.get_rank())
        torch.backends.cudnn.benchmark = cfg.CUDNN_BENCHMARK
        register_config_datasets(cfg)
        with parsed_once(cfg.DATASETS.TEST):
            for name in cfg.DATASETS.TEST:
                task_for(cfg).check_test_set(cfg, name)
            results = _evaluate(cfg) if eval_only else _train(cfg, resume)
        for name in cfg.DATASETS.TEST:
            for file_name, kind in _OUTPUTS.items():
                if (path := inference_folder(cfg, name) / file_name).exists():
                    logger.info("%s: %s", kind, path)
        return results


def _train(cfg: CfgNode, resume: bool) -> dict[str, Any]:
    trainer = Trainer(cfg)
    trainer.resume_or_load(resume)
    if comm.is_main_process():
        with atomic_path(Path(cfg.OUTPUT_DIR) / CONFIG) as path:
            path.write_text(trainer.cfg.dump(), encoding="utf-8")
    logger.info(
        "training on %s (%s x %d); checkpoints and log in %s",
        ", ".join(cfg.DATASETS.TRAIN),
        cfg.MODEL.DEVICE,
        comm.get_world_size(),
        cfg.OUTPUT_DIR,
    )
    return trainer.train()


def _evaluate(cfg: CfgNode) -> dict[str, Any]:
    weights = weights_to_evaluate(cfg)
    apply_overrides(cfg, ["MODEL.WEIGHTS", weights])
    trained = Checkpoint.load(weights, verify=False).config if weights else None
    check_keys(cfg, "[!M]*", trained=trained)  # The model's are checked as it is built.
    model = Trainer.build_model(cfg)
    if weights:
        logger.info("evaluating %s", weights)
        folder = Path(cfg.OUTPUT_DIR)
        if CheckpointFolder(folder).paths() and Path(weights).parent.resolve() != folder.resolve():
            logger.warning(
                "that is no checkpoint of the run in %s, whose scores it replaces", folder
            )
    elif needs_weights(model):
        raise InputError(
            f"this model must be trained first, and {cfg.OUTPUT_DIR} holds no checkpoint. Give "
            "the run's OUTPUT_DIR, or a checkpoint as MODEL.WEIGHTS."
        )
    return Trainer.test(cfg, model)
