"""One video's scores, and what the report shows of it, gathered as its frames go by."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import cv2
import numpy as np

from mevis_ext.common.errors import FrameError
from mevis_ext.data.frames import read_frame
from mevis_ext.evaluation.diagnosis.failures import TrackChoices, verdict_on
from mevis_ext.evaluation.protocols.frames import Confidences, score_samples
from mevis_ext.evaluation.protocols.revos import revos_score
from mevis_ext.evaluation.protocols.scoring import (
    FramePredictions,
    FrameScore,
    SentenceScore,
    map_distinct,
    score_frame,
    score_sentence,
)
from mevis_ext.evaluation.protocols.summary import REVOS, SENTENCES, Protocol
from mevis_ext.evaluation.protocols.truth import Truth, sample_grid
from mevis_ext.structures import Tracks, rle
from mevis_ext.visualization.report import SentenceReview, Thumbnail, VideoReview

_THUMBNAIL_SIDE = 192
_SHOWN_FRAMES = 6
_EXAMINED_FRAMES = 16  # Besides those shown.
_HIDDEN_FAILURE = 0.25  # A frame whose J is this far below all those shown is shown too.


@dataclass(frozen=True)
class VideoResult:
    """Attributes: usage: by sentence id, what its answer cost, where that is counted."""

    scores: list[SentenceScore]
    review: VideoReview | None
    usage: dict[str, dict[str, int]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "VideoResult":
        """The inverse of `dataclasses.asdict`."""
        review = content["review"] and VideoReview.from_json(content["review"])
        scores = [SentenceScore.from_json(score) for score in content["scores"]]
        return cls(scores, review, content["usage"])


@dataclass(frozen=True)
class ScoredFrame:
    """For each sentence, its scores and its prediction as a small run-length string."""

    scores: list[FrameScore]
    thumbnails: list[str]


@dataclass(frozen=True)
class Choices:
    """The tracks, and the rows that each sentence chose, and why.

    Attributes:
        frames: The tracks' frames that were scored, if not all were.
    """

    tracks: Tracks
    chosen: Sequence[Sequence[int]]
    reasons: Sequence[Sequence[str]] = ()
    frames: Sequence[int] = ()


class VideoScorer:
    def __init__(self, truth: Truth, with_review: bool, protocol: Protocol = SENTENCES) -> None:
        self._protocol = protocol
        for each in truth.video.objects:
            truth.check_label(each)
        self._truth, self._video, self._with_review = truth, truth.video, with_review
        height, width = truth.size
        scale = min(1, _THUMBNAIL_SIDE / max(height, width))
        self._size = max(1, round(height * scale)), max(1, round(width * scale))
        self._rows, self._columns = sample_grid(truth.size, self._size)
        self._blank = rle.encode(np.zeros(self._size, bool))["counts"]

    def score(self, frame: int, masks: FramePredictions) -> ScoredFrame:
        """Several threads may call this at once."""
        small = map_distinct(self._thumbnail, masks) if self._with_review else []
        thumbnails = [counts or self._blank for counts in small]
        return ScoredFrame(score_frame(self._truth, frame, masks), thumbnails)

    def finish(
        self,
        frames: Sequence[ScoredFrame],
        choices: Choices | None = None,
        confidences: Confidences | None = None,
    ) -> VideoResult:
        """Args: frames: What `score` gave for each frame, in order."""
        over_time = list(zip(*(frame.scores for frame in frames), strict=True))
        scores = [
            score_samples(self._video, sentence, series, confidences or {})
            if self._protocol.by_frame
            else score_sentence(self._video.name, sentence, series)
            for sentence, series in zip(self._video.sentences, over_time, strict=True)
        ]
        if self._protocol == REVOS:
            scores = [revos_score(*x, self._truth) for x in zip(scores, over_time, strict=True)]
        review = self._review(frames, scores, choices) if self._with_review else None
        return VideoResult(scores, review)

    def _thumbnail(self, mask: np.ndarray) -> str:
        return rle.encode(mask[self._rows].take(self._columns, axis=1))["counts"]

    def _review(
        self, frames: Sequence[ScoredFrame], scores: list[SentenceScore], choices: Choices | None
    ) -> VideoReview:
        over_time = [[frame.scores[row] for frame in frames] for row in range(len(scores))]
        shown = [_frames_to_show([each.j for each in series]) for series in over_time]
        pictured = sorted(set().union(*shown))
        examined = sorted({*pictured, *_spread(len(frames), _EXAMINED_FRAMES)})
        objects = {
            each.id: np.stack([self._truth.mask([each.id], t, self._size) for t in examined])
            for each in self._video.objects
        }
        nothing = np.zeros((len(examined), *self._size), bool)
        tracked = [choices.frames[t] for t in examined] if choices and choices.frames else examined
        fits = TrackChoices(choices.tracks, tracked, self._size) if choices else None

        @cache
        def union(ids: tuple[int, ...]) -> np.ndarray:
            return np.logical_or.reduce([nothing, *(objects[each] for each in ids)])

        @cache
        def true_counts(ids: tuple[int, ...], frame: int) -> str:
            return rle.encode(union(ids)[examined.index(frame)])["counts"]

        @cache
        def decoded(counts: str) -> np.ndarray:
            return rle.decode({"size": self._size, "counts": counts})

        reviews = []
        for row, (sentence, score) in enumerate(zip(self._video.sentences, scores, strict=True)):
            ids = sentence.object_ids or ()
            targets = [objects[each] for each in ids]
            predicted = np.stack([decoded(frames[t].thumbnails[row]) for t in examined])
            others = union(tuple(objects)) & ~union(ids)
            selector_loss = None
            if choices and fits:  # Without a target, choosing nothing was always possible.
                regret = fits.regret(choices.chosen[row], targets) if ids else 1.0
                selector_loss = min(regret, 1 - score.j)
            reviews.append(
                SentenceReview(
                    id=score.id,
                    text=score.text,
                    targets=score.targets,
                    j=score.j,
                    f=score.f,
                    j_by_frame=[round(100 * each.j) for each in over_time[row]],
                    verdict=verdict_on(score, over_time[row], predicted, targets, others),
                    selector_loss=selector_loss,
                    thumbnails=[
                        Thumbnail(t, frames[t].thumbnails[row], true_counts(ids, t))
                        for t in shown[row]
                    ],
                    reason=" ".join(choices.reasons[row]) if choices and choices.reasons else "",
                )
            )
        pictures = {str(frame): self._picture(frame) for frame in pictured}
        names = list(self._video.frame_names)
        return VideoReview(self._video.name, self._size, names, pictures, reviews)

    def _picture(self, frame: int) -> str:
        """A small JPEG in base64, or nothing: predictions can be scored without the frames."""
        with suppress(FrameError):
            excess = self._truth.size[1] / self._size[1]
            reduction = max(factor for factor in (1, 2, 4, 8) if factor <= excess)
            pixels = read_frame(self._video.file_names[frame], reduction=reduction)
            small = cv2.resize(pixels, self._size[::-1], interpolation=cv2.INTER_AREA)
            _, jpeg = cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])
            return base64.b64encode(jpeg.tobytes()).decode()
        return ""


def _spread(length: int, count: int) -> list[int]:
    return sorted(set(np.linspace(0, length - 1, count).round().astype(int).tolist()))


def _frames_to_show(j_by_frame: Sequence[float]) -> list[int]:
    """Evenly spread, so that a video's sentences share pictures, unless that hides a failure."""
    frames = _spread(len(j_by_frame), _SHOWN_FRAMES)
    worst = int(np.argmin(j_by_frame))
    if j_by_frame[worst] < min(j_by_frame[frame] for frame in frames) - _HIDDEN_FAILURE:
        frames[int(np.abs(np.subtract(frames, worst)).argmin())] = worst
    return frames
