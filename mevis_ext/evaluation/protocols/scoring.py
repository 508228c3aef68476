"""Scoring one video's sentences, frame by frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mevis_ext.data.datasets.video import Sentence
from mevis_ext.evaluation.metrics import Region
from mevis_ext.evaluation.protocols.truth import Truth

_T = TypeVar("_T")

# One frame's predictions: bool [H, W] for each sentence, or None where one is missing.
# Sentences with the same mask should share the array, which is then scored once.
FramePredictions = Sequence[np.ndarray | None]


class FrameScore(NamedTuple):
    """One sentence in one frame. The areas are in pixels."""

    j: float
    f: float
    shared: int
    predicted: int
    true: int
    is_missing: bool = False


class FrameSample(NamedTuple):
    """One sentence in one frame, for the protocols that count frames.

    Attributes:
        iou, coco_iou: They differ where both masks are empty: the first is then 1, the second 0.
        confidence: The model's, if it gave one.
    """

    frame: str
    iou: float
    coco_iou: float
    confidence: float | None


@dataclass(frozen=True)
class SentenceScore:
    """
    Attributes:
        targets: How many objects it names.
        shared, predicted, true: Areas in pixels, summed over its frames.
        missing: How many of its frames had no usable prediction, and scored 0.
        extras: A protocol's own metrics, by name.
        samples: Its scored frames, under a protocol that counts frames.
    """

    video: str
    id: str
    text: str
    group: str
    targets: int
    j: float
    f: float
    shared: int
    predicted: int
    true: int
    missing: int
    extras: dict[str, float] = field(default_factory=dict, hash=False)
    samples: tuple[FrameSample, ...] = ()

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "SentenceScore":
        """The inverse of `dataclasses.asdict`."""
        samples = tuple(FrameSample(*each) for each in content["samples"])
        return cls(**{**content, "samples": samples})


def map_distinct(work: Callable[[np.ndarray], _T], masks: FramePredictions) -> list[_T | None]:
    """Does the work once for each array, however many sentences share it."""
    distinct = {id(mask): mask for mask in masks if mask is not None}
    done = {key: work(mask) for key, mask in distinct.items()}
    return [done.get(id(mask)) for mask in masks]


def score_frame(truth: Truth, frame: int, masks: FramePredictions) -> list[FrameScore]:
    targets = [sentence.object_ids or () for sentence in truth.video.sentences]
    true = {ids: Region(truth.mask(ids, frame)) for ids in set(targets)}
    pairs = list(zip(map_distinct(Region, masks), targets, strict=True))
    scores = {(region, ids): compare(region, true[ids]) for region, ids in set(pairs)}
    return [scores[pair] for pair in pairs]


def compare(predicted: Region | None, true: Region) -> FrameScore:
    if predicted is None:
        return FrameScore(0.0, 0.0, 0, 0, true.area, is_missing=True)
    j, f = predicted.similarity(true), predicted.contour_accuracy(true)
    return FrameScore(j, f, predicted.intersection(true), predicted.area, true.area)


def score_sentence(video: str, sentence: Sentence, frames: Sequence[FrameScore]) -> SentenceScore:
    j, f, shared, predicted, true, missing = zip(*frames, strict=True)
    if not sentence.object_ids:  # All or nothing.
        j = f = (float(not any(predicted) and not any(missing)),)
    return SentenceScore(
        video=video,
        id=sentence.id,
        text=sentence.text,
        group=sentence.group,
        targets=len(sentence.object_ids or ()),
        j=fmean(j),
        f=fmean(f),
        shared=sum(shared),
        predicted=sum(predicted),
        true=sum(true),
        missing=sum(missing),
    )
