"""The protocol of A2D-Sentences and JHMDB-Sentences: each scored frame is one sample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mevis_ext.data.datasets.video import Sentence, Video
from mevis_ext.evaluation.protocols.scoring import (
    FrameSample,
    FrameScore,
    SentenceScore,
    score_sentence,
)

# By sentence id, the model's confidence in its masks: one for all frames, or by frame name.
Confidences = Mapping[str, float | Mapping[str, float]]

_COCO_IOUS = np.linspace(0.5, 0.95, 10)
_COCO_RECALLS = np.linspace(0, 1, 101)


def only_frames(video: Video, frames: Sequence[int]) -> Video:
    """The video as if it had no other frames."""
    if len(frames) == len(video.frame_names):
        return video
    return replace(
        video,
        frame_names=[video.frame_names[frame] for frame in frames],
        file_names=[video.file_names[frame] for frame in frames],
        objects=tuple(
            replace(each, masks=[each.masks[frame] for frame in frames]) for each in video.objects
        ),
        annotated_frames=None,
        scored_frames=None,
    )


def is_sample(video: Video, sentence: Sentence, frame: int) -> bool:
    """A frame in which the sentence's object has no mask is not scored."""
    return any(each.masks[frame] is not None for each in video.targets(sentence))


def score_samples(
    video: Video, sentence: Sentence, frames: Sequence[FrameScore], confidences: Confidences
) -> SentenceScore:
    kept = {
        video.frame_names[frame]: score
        for frame, score in enumerate(frames)
        if is_sample(video, sentence, frame)
    }
    given = confidences.get(sentence.id, {})
    by_frame = given if isinstance(given, Mapping) else dict.fromkeys(kept, given)
    samples = tuple(
        FrameSample(
            frame=name,
            iou=score.j,
            coco_iou=score.j if score.shared else 0.0,
            confidence=None if score.is_missing else by_frame.get(name),
        )
        for name, score in kept.items()
    )
    return replace(score_sentence(video.name, sentence, list(kept.values())), samples=samples)


def mean_average_precision(
    scores: Sequence[SentenceScore], image_id: str, copies: np.ndarray
) -> np.ndarray:
    """COCO's mask AP, with each sample as an image of one object and one detection.

    pycocotools gives the same, but takes too long to run for each draw of an interval.

    Args:
        image_id: Names a sample. COCO ranks detections of equal confidence by it.
        copies: int [draws, sentences], how often each sentence counts in each draw.

    Returns:
        [draws]. NaN if some mask has no confidence.
    """
    detections = sorted(
        (
            -sample.confidence,
            image_id.format(video=score.video, frame=sample.frame.lstrip("0"), id=score.id),
            row,
            sample.coco_iou,
        )
        for row, score in enumerate(scores)
        for sample in score.samples
        if sample.confidence is not None
    )
    images = np.array([len(score.samples) for score in scores])
    if not detections or len(detections) + sum(score.missing for score in scores) < images.sum():
        return np.full(len(copies), np.nan)
    rows, ious = (np.array([each[column] for each in detections]) for column in (2, 3))
    hits = ious >= _COCO_IOUS[:, None]
    return np.array([_average_precision(hits.repeat(x[rows], axis=1), x @ images) for x in copies])


def _average_precision(hits: np.ndarray, objects: int) -> float:
    """Args: hits: bool [IoU thresholds, detections], the most confident first."""
    found = hits.cumsum(axis=1)
    precision = np.zeros((len(hits), hits.shape[1] + 1))  # The last is for recall never reached.
    precision[:, :-1] = found / np.arange(1, hits.shape[1] + 1)
    best_later = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    reached = [recall.searchsorted(_COCO_RECALLS) for recall in found / objects]
    return float(np.take_along_axis(best_later, np.array(reached), axis=1).mean())
