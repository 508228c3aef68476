"""Run as a script: trains several configs in two processes, and records each one's weights.

One script does them all, because starting the processes takes longer than the steps.
"""

import json
import sys
from functools import partial
from pathlib import Path

import torch
from detectron2.utils import comm

from mevis_ext.config import load_config
from mevis_ext.data import build_train_loader
from mevis_ext.data.datasets.catalog import register_config_datasets
from mevis_ext.data.loaders import build_mapper
from mevis_ext.engine.processes import Cluster, run_in_processes
from mevis_ext.engine.trainer import Trainer
from mevis_ext.modeling.weights import digest_weights


class LopsidedTrainer(Trainer):
    """The second process gets only clips with no object at all."""

    @classmethod
    def build_train_loader(cls, cfg):
        mapper = build_mapper(cfg, is_train=True)
        emptied = {"annotations": [], "video": None} if comm.get_rank() else {}
        return build_train_loader(cfg, lambda record: mapper(record | emptied))


def work(jobs):
    torch.manual_seed(comm.get_rank())
    for name, overrides in jobs:
        cfg = load_config(name, overrides)
        register_config_datasets(cfg)
        Path(cfg.OUTPUT_DIR).mkdir(exist_ok=True)
        trainer = LopsidedTrainer(cfg)
        before = digest_weights(trainer.bare_model)
        trainer.train()
        digests = [before, digest_weights(trainer.bare_model)]
        (Path(cfg.OUTPUT_DIR) / f"digests{comm.get_rank()}").write_text(json.dumps(digests))


if __name__ == "__main__":
    run_in_processes(partial(work, json.loads(sys.argv[1])), Cluster(per_machine=2), "cpu")
