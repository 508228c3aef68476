"""What the trainer needs to train and evaluate the describer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from torch.utils.data import DataLoader

from mevis_ext.common import stopping
from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import with_progress_bar
from mevis_ext.data.loaders import mixed_batches
from mevis_ext.data.workers import ErrorsAsValues, worker_options
from mevis_ext.describer.data.batch import Batch, Sample
from mevis_ext.describer.data.sources import SampleSource, load_source
from mevis_ext.describer.data.vocabulary import build_tokenizer
from mevis_ext.describer.evaluation import DescriberOutput, DescriptionEvaluator
from mevis_ext.describer.model import Describer
from mevis_ext.evaluation.io.inference_folder import inference_folder


@dataclass(frozen=True)
class _Batches:
    """Not an iterator itself, so that the workers end when the trainer drops its own."""

    loader: Iterable[Sequence[Sample]]

    def __iter__(self) -> Iterator[Batch]:
        return map(Batch.of, self.loader)


def build_train_loader(cfg: CfgNode) -> Iterable[Batch]:
    """Endless batches from DATASETS.TRAIN, whose sets may be of different formats."""
    tokenizer = build_tokenizer(cfg.MODEL.DESCRIBER.LANGUAGE_MODEL)
    return _Batches(mixed_batches(cfg, lambda name: load_source(cfg, name, tokenizer)))


def check_test_set(cfg: CfgNode, dataset_name: str) -> None:
    """Raises what evaluation would, as far as one sample can tell."""
    DescriptionEvaluator(inference_folder(cfg, dataset_name))
    load_source(cfg, dataset_name, build_tokenizer(cfg.MODEL.DESCRIBER.LANGUAGE_MODEL))[0]


@torch.no_grad()
def evaluate(cfg: CfgNode, model: Describer, dataset_name: str) -> dict[str, dict[str, float]]:
    """Scores a model in eval mode, and saves its sentences. The processes share the set."""
    evaluator = DescriptionEvaluator(inference_folder(cfg, dataset_name))
    loader = _own_share(cfg, load_source(cfg, dataset_name, model.tokenizer))
    for samples in with_progress_bar(loader, dataset_name, "batch"):
        if stopping.is_requested():
            break
        for sample in samples:
            if isinstance(sample, InputError):
                raise sample
        subjects = [sample for sample in samples if sample.references]
        output = DescriberOutput(
            token_losses=model.token_losses(Batch.of(samples)).tolist(),
            sentences=model.describe(Batch.of(subjects)) if subjects else [],
        )
        evaluator.process(samples, output)
    stopping.stop_if_requested()
    return evaluator.evaluate()


def _own_share(cfg: CfgNode, source: SampleSource) -> DataLoader:
    share = np.array_split(np.arange(len(source)), comm.get_world_size())[comm.get_rank()]
    return DataLoader(
        ErrorsAsValues(source),
        sampler=share.tolist(),
        batch_size=cfg.TEST.DESCRIPTIONS_PER_BATCH,
        collate_fn=list,
        **worker_options(cfg.DATALOADER.NUM_WORKERS),
    )
