"""What `Predictor` answers for one video."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mevis_ext.data.video_input import VideoSource
from mevis_ext.modeling import Selection, VideoPrediction
from mevis_ext.modeling.stages import Progress
from mevis_ext.structures import Tracks

# Told the stage ("Tracking" or "Drawing"), how many frames it has done, and how many there are.
StageProgress = Callable[[str, int, int], object]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def tracking_progress(progress: StageProgress, total: int) -> Progress:
    """Announces the tracking stage, and returns what a tracker reports its frames to."""
    done = 0

    def advance(frames: int) -> None:
        nonlocal done
        done += frames
        progress("Tracking", done, total)

    advance(0)
    return advance


@dataclass(frozen=True)
class ChosenObject:
    """
    Attributes:
        id: The same for every sentence that chose this object.
        score: The probability that the sentence means it.
        label: Its class, if the tracker names one.
    """

    id: int
    score: float
    label: str | None


@dataclass(frozen=True)
class Answer:
    """The objects that a sentence means, perhaps none, and why."""

    sentence: str
    objects: tuple[ChosenObject, ...]
    reasons: tuple[str, ...]
    unused_words: tuple[str, ...]

    def __str__(self) -> str:
        chosen = ", ".join(
            f"{each.label or 'object'} {each.id} (score {each.score:.2f})" for each in self.objects
        )
        lines = [f"Found {chosen}." if chosen else "No object matches.", *self.reasons]
        if self.unused_words:
            lines.append(f"Words not used: {', '.join(self.unused_words)}")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class SegmentedFrame:
    """One frame's masks, bool [H, W] at the video's own size. Copy one before changing it.

    Attributes:
        time: In seconds from the start of the whole video.
        masks: For each sentence, the union of its objects.
        objects: By id, every object that some sentence chose.
    """

    name: str
    time: float
    masks: Sequence[np.ndarray]
    objects: dict[int, np.ndarray]


class Segmentation:
    """The answers to a video's sentences. Masks are drawn only as `frames` is read."""

    def __init__(
        self, source: VideoSource, sentences: Sequence[str], prediction: VideoPrediction
    ) -> None:
        self.source = source
        self.answers = [
            _answer(sentence, selection, prediction.tracks)
            for sentence, selection in zip(sentences, prediction.selections, strict=True)
        ]
        self._prediction = prediction

    def frames(self) -> Iterator[SegmentedFrame]:
        ids, source = self._prediction.tracks.ids.tolist(), self.source
        drawn = self._prediction.frames()
        for name, time, masks in zip(source.frame_names, source.times, drawn, strict=True):
            objects = {ids[row]: mask for row, mask in masks.objects.items()}
            yield SegmentedFrame(name, time, masks.sentences, objects)


def _answer(sentence: str, selection: Selection, tracks: Tracks) -> Answer:
    objects = tuple(
        ChosenObject(
            int(tracks.ids[row]),
            float(selection.scores[row]),
            tracks.labels[row] if tracks.labels else None,
        )
        for row in selection.chosen
    )
    return Answer(sentence, objects, selection.reasons, selection.unused_words)
