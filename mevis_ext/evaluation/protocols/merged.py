"""Ref-DAVIS17's merged protocol, which is DAVIS's unsupervised one, run for each annotation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.benchmarks.ref_davis import ANNOTATIONS
from mevis_ext.data.datasets.mask_images import VOID, PaletteMasks, read_label_map
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.evaluation.io.video_predictions import VideoPredictions
from mevis_ext.evaluation.metrics import Region
from mevis_ext.evaluation.protocols.scoring import FramePredictions, compare
from mevis_ext.evaluation.protocols.truth import Truth

_BACKGROUND_SCORE = 0.1
_MAX_PROPOSALS = 20  # The official limit.


def with_every_object(video: Video) -> Video:
    """The video as the protocol scores it: by all objects of its first frame, named or not."""
    if not video.label_maps:
        return video
    labels = range(1, 1 + max(read_label_map(video.label_maps[0]).masks.keys() - {VOID}, default=1))
    named = {(each.object_ids, each.group): each for each in video.sentences}
    sentences = (
        named.get(((label,), group))
        or Sentence(
            f"{group}-{label}", f"(object {label}, which no sentence names)", (label,), group
        )
        for label in labels
        for group in ANNOTATIONS
    )
    objects = (VideoObject(label, PaletteMasks(video.label_maps, label)) for label in labels)
    return replace(video, objects=tuple(objects), sentences=tuple(sentences))


def matched_masks(predictions: VideoPredictions, truth: Truth) -> Iterator[FramePredictions]:
    """Gives each sentence the label that the Hungarian method pairs with its object.

    The predictions are read twice, so that no more than a frame of them is held.
    """
    sentences, runs = truth.video.sentences, _runs(truth.video)
    labels = _match(predictions, truth, runs)
    for maps in _label_maps(predictions, truth):
        by_row = {row: labelled for rows, labelled in zip(runs, maps, strict=True) for row in rows}
        yield [
            None if (labelled := by_row[row]) is None else labelled == labels[row]
            for row in range(len(sentences))
        ]


def _runs(video: Video) -> list[list[int]]:
    """For each annotation, the rows of its sentences."""
    return [
        [row for row, x in enumerate(video.sentences) if x.group == name] for name in ANNOTATIONS
    ]


def _match(predictions: VideoPredictions, truth: Truth, runs: list[list[int]]) -> dict[int, int]:
    """By the sentence's row, its label."""
    objects = [truth.video.sentences[row].object_ids or () for row in runs[0]]
    limit = max(_MAX_PROPOSALS, len(objects))
    totals = np.zeros((len(runs), limit, len(objects)))  # J + F over the frames, by label.
    counts = [len(objects)] * len(runs)
    nothing = Region(np.zeros(truth.size, bool))
    for frame, maps in enumerate(_label_maps(predictions, truth)):
        true = [Region(truth.mask(ids, frame)) for ids in objects]
        for run, labelled in enumerate(maps):
            if labelled is None:
                continue
            if (highest := int(labelled.max())) > limit:
                raise InputError(
                    f"video {truth.video.name!r}, frame {truth.video.frame_names[frame]}: the "
                    f"label map of {ANNOTATIONS[run]} holds {highest}. Labels go up to {limit}."
                )
            counts[run] = max(counts[run], highest)
            for label in range(1, highest + 1):
                totals[run, label - 1] += _agreement(Region(labelled == label), true)
            totals[run, highest:] += _agreement(nothing, true)
    labels = {}
    for rows, total, count in zip(runs, totals, counts, strict=True):
        for proposal, column in zip(*linear_sum_assignment(-total[:count]), strict=True):
            labels[rows[column]] = int(proposal) + 1
    return labels


def _agreement(predicted: Region, true: list[Region]) -> list[float]:
    return [score.j + score.f for score in (compare(predicted, each) for each in true)]


def _label_maps(predictions: VideoPredictions, truth: Truth) -> Iterator[FramePredictions]:
    """For each frame, each run's uint8 [H, W] labels, with the truth's void pixels cleared."""
    frames = predictions.label_maps() if predictions.are_label_maps else _merge(predictions)
    for frame, maps in enumerate(frames):
        void = truth.void(frame)
        yield maps if void is None else [None if each is None else each * ~void for each in maps]


def _merge(predictions: VideoPredictions) -> Iterator[FramePredictions]:
    known, runs = predictions.confidences(), _runs(predictions.video)
    scores = [known.get(sentence.id, 1.0) for sentence in predictions.video.sentences]
    for masks in predictions.masks():
        yield [_paint([masks[row] for row in rows], [scores[row] for row in rows]) for rows in runs]


def _paint(masks: FramePredictions, scores: list[float]) -> np.ndarray | None:
    """The highest score wins a pixel, and of equal scores the first. None if a mask is missing."""
    present = [mask for mask in masks if mask is not None]
    if len(present) < len(masks):
        return None
    labelled = np.zeros(present[0].shape, np.uint8)
    for index in sorted(range(len(masks)), key=lambda index: (scores[index], -index)):
        if scores[index] > _BACKGROUND_SCORE:
            labelled[present[index]] = index + 1
    return labelled
