"""What the trainer needs to train and evaluate the motion model."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import with_progress_bar
from mevis_ext.modeling.encoders.meaning import WordStates
from mevis_ext.modeling.motion.events import Steps, events_of
from mevis_ext.modeling.motion.network import (
    MAX_WORDS,
    SHIPPED_WEIGHTS,
    Examples,
    MotionModel,
    step_features,
    tag_classes,
)
from mevis_ext.simulation.scenes import simulate
from mevis_ext.simulation.wording import Speaker, Tagged

logger = logging.getLogger(__name__)

_SEEDS = {"motion_train": 1, "motion_val": 2}
_VALIDATION_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class _Pool:
    """As `Examples`, with the sentences unpadded and from the shortest to the longest."""

    features: Tensor
    events: Tensor
    words: list[Tensor]
    tags: list[Tensor]
    batch_size: int

    def examples(self, trajectories: Tensor, sentences: list[int]) -> Examples:
        return Examples(
            self.features[trajectories],
            self.events[trajectories],
            pad_sequence([self.words[each] for each in sentences], batch_first=True),
            pad_sequence([self.tags[each] for each in sentences], True, -1),
        )

    def __iter__(self) -> Iterator[Examples]:
        count, size = len(self.words), self.batch_size
        while True:
            # Sentences of about one length need little padding.
            near = torch.randint(count, ()) + count // 20 * torch.randn(size)
            trajectories = torch.randint(len(self.events), (size,))
            yield self.examples(trajectories, near.long().clamp(0, count - 1).tolist())


def check_set(cfg: CfgNode, dataset_name: str) -> None:
    check_choice("The motion model's data set", dataset_name, list(_SEEDS))


def build_train_loader(cfg: CfgNode) -> Iterable[Examples]:
    for name in cfg.DATASETS.TRAIN:
        check_set(cfg, name)
    return _generate(cfg, "motion_train", cfg.MODEL.MOTION_MODEL.SENTENCES)


@torch.no_grad()
def evaluate(cfg: CfgNode, model: MotionModel, dataset_name: str) -> dict[str, dict[str, float]]:
    """Also saves the weights, in the form that MODEL.MOTION_MODEL.WEIGHTS takes."""
    if not comm.is_main_process():
        return {}
    count = max(int(_VALIDATION_SHARE * cfg.MODEL.MOTION_MODEL.SENTENCES), 1)
    pool = _generate(cfg, dataset_name, count)
    batch = pool.examples(torch.arange(len(pool.events)), list(range(count)))
    happens, found = batch.events.amax(1) > 0.5, model.event_logits(batch.features)[1].cpu() > 0
    is_padding = batch.tags[..., 0] < 0
    logits = model.tag_logits(batch.words, is_padding.to(model.position.device))
    is_right = (torch.stack([each.argmax(2) for each in logits], dim=2).cpu() == batch.tags).all(2)
    model.save(path := Path(cfg.OUTPUT_DIR) / SHIPPED_WEIGHTS.name)
    logger.info("weights: %s", path)
    scores = {
        "loss": sum(model(batch).values()),
        "events F1": 200 * (happens & found).sum() / (happens.sum() + found.sum()),
        "words right": 100 * is_right[~is_padding].float().mean(),
    }
    return {"motion": {name: float(score) for name, score in scores.items()}}


def sentences_of(name: str, count: int, encoder: WordStates) -> list[Tagged]:
    speaker = Speaker(_SEEDS[name], encoder.vocabulary())
    return sorted((speaker.sentence()[:MAX_WORDS] for _ in range(count)), key=len)


def _generate(cfg: CfgNode, name: str, count: int) -> _Pool:
    random = np.random.default_rng(_SEEDS[name])
    features, events = [], []
    for _ in with_progress_bar(range(count), name, "track"):
        trajectory, truth = simulate(random)
        features.append(torch.from_numpy(step_features(Steps(trajectory))).half())
        events.append(torch.from_numpy(events_of(truth)).half())
    encoder = WordStates(cfg.MODEL.MOTION_MODEL.TEXT_ENCODER, cfg.MODEL.RUNTIME)
    sentences = sentences_of(name, count, encoder)
    words: list[Tensor] = []
    for start in with_progress_bar(range(0, count, 64), name, "batch"):
        texts = [[word for word, _ in each] for each in sentences[start : start + 64]]
        states = encoder.embed(texts).half()
        words += [each[: len(text)] for each, text in zip(states, texts, strict=True)]
    tags = [torch.tensor([tag_classes(tag) for _, tag in each]) for each in sentences]
    size = max(
        cfg.SOLVER.IMS_PER_BATCH // comm.get_world_size() // cfg.SOLVER.ACCUMULATION_STEPS, 1
    )
    return _Pool(torch.stack(features), torch.stack(events), words, tags, size)
