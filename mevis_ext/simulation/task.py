"""Generated examples for the motion model and for the reader's tagger, and their scores."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from random import Random

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.progress import with_progress_bar
from mevis_ext.language.query import Kind
from mevis_ext.language.tags import FIELDS, Role
from mevis_ext.modeling.encoders.meaning import WordStates
from mevis_ext.modeling.motion.network import MotionModel, step_features
from mevis_ext.modeling.motion.steps import Steps
from mevis_ext.modeling.reader import MAX_WORDS, WIDTHS, Tagger
from mevis_ext.simulation.events import events_of
from mevis_ext.simulation.real_wording import real_sentences
from mevis_ext.simulation.scenes import simulate
from mevis_ext.simulation.wording import Speaker, Tag

Example = tuple[Tensor, Tensor]  # An input, and its truth.


def trajectories(cfg: CfgNode, seed: int, share: float) -> list[Example]:
    """Step features [S, F], and the events of the true paths [S, E]."""
    random, count = np.random.default_rng(seed), int(share * cfg.MODEL.MOTION_MODEL.TRAJECTORIES)
    pairs = (simulate(random) for _ in with_progress_bar(range(max(count, 1)), "paths", "path"))
    arrays = ((step_features(Steps(seen)), events_of(truth)) for seen, truth in pairs)
    return [(torch.from_numpy(x).half(), torch.from_numpy(y).half()) for x, y in arrays]


def sentences(cfg: CfgNode, seed: int, share: float) -> list[Example]:
    """Word states [W, D] and allowed tags, the shortest first. A whole set has real ones too."""
    options = cfg.MODEL.READER
    encoder = WordStates(options.TEXT_ENCODER, cfg.MODEL.RUNTIME)
    speaker = Speaker(seed, encoder.vocabulary())
    tagged = [speaker.say() for _ in range(max(int(share * options.SENTENCES), 1))]
    if options.REAL_SENTENCES and share == 1:
        pairs = ((word, tag["kind"]) for each in tagged for word, tag in each)
        uses = Counter(each for each in pairs if isinstance(each[1], Kind))
        kinds = dict(each for each, _ in reversed(uses.most_common()))
        tagged += real_sentences(options.REAL_SENTENCES, kinds)
    tagged = sorted((each[:MAX_WORDS] for each in tagged if each), key=len)
    examples = []
    for start in with_progress_bar(range(0, len(tagged), 64), "sentences", "batch"):
        batch = tagged[start : start + 64]
        states = encoder.embed([[word for word, _ in each] for each in batch]).half()
        for own, each in zip(states, batch, strict=True):
            examples.append((own[: len(each)], torch.tensor([_allowed(x) for _, x in each])))
    return examples


def batches(examples: Sequence[Example], size: int) -> Iterator[list[Tensor]]:
    """Endless. Neighbours are of about one length, and need little padding."""
    random, count = Random(int(torch.randint(2**31, ()))), len(examples)
    while True:
        middle = random.randrange(count)
        rows = (int(random.gauss(middle, count / 30)) for _ in range(size))
        yield collate([examples[min(abs(row), 2 * count - 1 - row) % count] for row in rows])


def collate(examples: Sequence[Example]) -> list[Tensor]:
    return [pad_sequence(list(each), batch_first=True) for each in zip(*examples, strict=True)]


def score_events(model: MotionModel, batch: list[Tensor]) -> dict[str, Tensor]:
    happens, found = batch[1].amax(1) > 0.5, model.event_logits(batch[0])[1].cpu() > 0
    return {"events F1": 200 * (happens & found).sum() / (happens.sum() + found.sum())}


def score_tags(model: Tagger, batch: list[Tensor]) -> dict[str, Tensor]:
    is_word = batch[1].any(2)
    found = model.tag(batch[0], is_word.to(model.position.device))
    pairs = zip(found, batch[1].split(WIDTHS, 2), strict=True)
    is_right = torch.cat([own.gather(2, x.argmax(2, True).cpu()) for x, own in pairs], 2).all(2)
    return {"words right": 100 * is_right[is_word].float().mean()}


def _allowed(tag: Tag) -> list[bool]:
    """Of each field, only what the query will be read from is taught."""
    role, known = tag.get("role"), {"role"}
    if role in (Role.NOUN, Role.OTHER_NOUN):
        known |= {"number", "kind"} if tag.get("kind") else {"number"}
    elif isinstance(role, Set) or role in (Role.SUBJECT, Role.OTHER):
        known |= FIELDS.keys() - {"kind"} if tag.get("trait") else {"trait", "number"}
    return [
        name not in known & tag.keys()
        or (value in tag[name] if isinstance(tag[name], Set) else value == tag[name])
        for name, values in FIELDS.items()
        for value in values
    ]
