"""Scoring answers against true masks, and splitting what they lose by its cause."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.answers import (
    BADLY_OUTLINED,
    LOSSES,
    LOST,
    NOT_PROPOSED,
    SAME_OBJECT_IOU,
    WRONGLY_CHOSEN,
    Answers,
    Masklet,
    SentenceFigures,
)
from mevis_ext.data.datasets.video import Sentence, Video
from mevis_ext.evaluation.diagnosis.video_result import VideoScorer
from mevis_ext.evaluation.protocols.truth import Truth
from mevis_ext.structures import rle

_LOST_IOU = 0.1  # Below it a mask is off its object, as in the VOT challenges.


class _CandidateScore:
    """How well one masklet answers one sentence, overall and in each frame."""

    def __init__(self, masklet: Masklet, overall: float, frames: np.ndarray) -> None:
        """Args: frames: [T, 3], as the score, the IoU and the true area."""
        self.masklet, self.score = masklet, overall
        self.scores, self.ious, self.areas = frames.T


def score(video: Video, answers: Answers, with_contours: bool) -> dict[str, SentenceFigures]:
    """Args: with_contours: Score by J&F, and not by J alone."""

    def fits(pairs: Sequence[tuple[Sentence, Masklet]]) -> list[_CandidateScore]:
        return _fits(video, answers, pairs, with_contours)

    def scores(masklets: Sequence[Masklet]) -> list[float]:
        return [each.score for each in fits(list(zip(video.sentences, masklets, strict=True)))]

    count, nothing = len(video.sentences), answers.constant(False)
    columns = {
        "score": scores(answers.sentences),
        "centre": scores([answers.constant(True)] * count),
        "nothing": scores([nothing] * count),
    }
    figures = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if answers.candidates is not None:
        options, best, causes = [nothing, *answers.candidates], {}, {}
        for each in video.objects:
            own = fits([(Sentence("", "", (each.id,)), option) for option in options])
            best[each.id] = max(own, key=lambda fit: fit.score)
            causes[each.id] = _causes(best[each.id], own)
        targets = [each.object_ids or () for each in video.sentences]
        unions = [_union(answers, [nothing, *(best[i].masklet for i in ids)]) for ids in targets]
        for own_figures, ids, limit in zip(figures, targets, scores(unions), strict=True):
            losses = _split(own_figures["score"], limit, [causes[each] for each in ids])
            own_figures |= {"best": limit, **losses}
    return {each.id: own for each, own in zip(video.sentences, figures, strict=True)}


def _fits(
    video: Video, answers: Answers, pairs: Sequence[tuple[Sentence, Masklet]], with_contours: bool
) -> list[_CandidateScore]:
    """By the evaluator's own scorer."""
    sentences, masklets = zip(*pairs, strict=True)
    truth = Truth(replace(video, sentences=sentences), (answers.size[0], answers.size[1]))
    scorer, frames = VideoScorer(truth, with_review=False), []
    for frame, counts in enumerate(zip(*masklets, strict=True)):
        masks = {each: answers.decode(each) for each in set(counts)}
        frames.append(scorer.score(frame, [masks[each] for each in counts]))

    def value(j: float, f: float) -> float:
        return (j + f) / 2 if with_contours else j

    series = np.array([[(value(x.j, x.f), x.j, x.true) for x in each.scores] for each in frames])
    return [
        _CandidateScore(masklets[row], value(total.j, total.f), series[:, row])
        for row, total in enumerate(scorer.finish(frames).scores)
    ]


def _causes(best: _CandidateScore, every: Sequence[_CandidateScore]) -> dict[str, float]:
    """What one object's best candidate loses, in pixels, so that a large object counts for more."""
    lost, area = 1 - best.scores, best.areas.mean()
    if not any((each.ious[each.areas > 0] >= SAME_OBJECT_IOU).any() for each in every):
        return {NOT_PROPOSED: area * lost.sum()}
    is_off = best.ious < _LOST_IOU
    return {LOST: area * lost[is_off].sum(), BADLY_OUTLINED: area * lost[~is_off].sum()}


def _split(score: float, best: float, causes: Sequence[dict[str, float]]) -> dict[str, float]:
    """The choice is to blame up to the best candidates' score, and those for the rest.

    Args:
        causes: For each of the sentence's objects.
    """
    losses = dict.fromkeys(LOSSES, 0.0)
    if causes and all(NOT_PROPOSED in each for each in causes):
        return losses | {NOT_PROPOSED: 1 - score}
    total, rest = sum(sum(each.values()) for each in causes), 1 - max(score, best)
    for each in causes if total else ():
        for kind, amount in each.items():
            losses[kind] += rest * amount / total
    return losses | {WRONGLY_CHOSEN: max(best - score, 0.0)}


def _union(answers: Answers, masklets: Sequence[Masklet]) -> Masklet:
    frames = zip(*masklets, strict=True)
    return [rle.encode(np.any([*map(answers.decode, each)], axis=0))["counts"] for each in frames]
