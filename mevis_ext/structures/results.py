"""What sentences were answered with, in memory as in `masks.json`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mevis_ext.structures import rle
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.picks import Mark
from mevis_ext.structures.spans import Spans

_LISTED = 12  # Objects in a printed answer.


@dataclass(frozen=True)
class ChosenObject:
    """
    Attributes:
        id: The track's id, the same in every sentence that chose it.
        score: From 0 to 1, how well it fits the sentence.
        label: Its class, if the tracker names one.
        masks: Once it is drawn, one for each frame. None where the object is absent. In a long
            video, give `ObjectMasks`, as `read_masks` does.
        picks: The points and boxes by which it was chosen or corrected, in the order given.
        name: What a person has called it. That is then its class in labels.
    """

    id: int
    score: float
    label: str | None = None
    masks: Sequence[rle.Rle | None] = ()
    picks: Sequence[Mark] = ()
    name: str | None = None


@dataclass(frozen=True)
class ReviewItem:
    """A place in an answer that a person should check.

    Attributes:
        start, end: The times of its first and last frame, in seconds of the whole video.
        object: The id of the object, if it is about one.
    """

    start: float
    end: float
    why: str
    object: int | None = None


@dataclass(frozen=True)
class Answer:
    """The objects that a sentence means, perhaps none, and why.

    Attributes:
        id: Names its folder of PNGs.
        nouns: What it calls each subject, in the singular, as in "hard hat".
        hidden: Objects that a person has set aside. They count only when the work is opened again.
        deleted: The ids of those that a person has deleted.
    """

    sentence: str
    objects: Sequence[ChosenObject]
    reasons: Sequence[str] = ()
    unused_words: Sequence[str] = ()
    id: str = "0"
    nouns: Sequence[str] = ()
    review: Sequence[ReviewItem] = ()
    hidden: Sequence[ChosenObject] = ()
    deleted: Sequence[int] = ()

    @property
    def text(self) -> str:
        """The sentence, by its name in `masks.json`."""
        return self.sentence

    def noun_for(self, label: str) -> str:
        """What it calls an object. Among "the hats and the vests", the label must tell."""
        nouns = self.nouns
        fitting = nouns if len(nouns) == 1 else [x for x in nouns if f" {x}".endswith(f" {label}")]
        return fitting[0] if len(fitting) == 1 else ""

    def masks_at(self, frame: int) -> list[rle.Rle]:
        """Of those of its objects that are present in a frame."""
        masks = (self.objects[row].masks[frame] for row in self._spans.at(frame))
        return [each for each in masks if each is not None]

    @cached_property
    def _spans(self) -> Spans:
        return Spans([ObjectMasks.of(each.masks).frames for each in self.objects])

    def __str__(self) -> str:
        chosen = ", ".join(
            f"{each.label or 'object'} {each.id} (score {each.score:.2f})"
            for each in self.objects[:_LISTED]
        ) + f" and {len(self.objects) - _LISTED} more" * (len(self.objects) > _LISTED)
        lines = [f"Found {chosen}." if chosen else "No object matches.", *self.reasons]
        if picks := [str(mark) for each in self.objects for mark in each.picks]:
            lines.append(f"Marked: {', '.join(picks)}.")
        if self.unused_words:
            lines.append(f"Words not used: {', '.join(self.unused_words)}")
        return "\n".join(lines)


@dataclass(frozen=True)
class VideoOrigin:
    """The arguments of `open_video` that give a result's frames again."""

    path: str
    fps: float | None = None
    start: float | None = None
    end: float | None = None
    folder_fps: float | None = None

    @property
    def excerpt(self) -> tuple[float | None, ...]:
        return self.fps, self.start, self.end, self.folder_fps


@dataclass(frozen=True)
class VideoMasks:
    """
    Attributes:
        size: The height and width of every mask.
        times: Each frame's place in the source, in seconds.
        origin: Where the frames came from, if that was recorded.
        digest: Of those frames, to tell whether they have changed since.
        model: For each sentence a digest of all that its answer depends on, with spaces between.
    """

    name: str
    size: tuple[int, int]
    frame_names: Sequence[str]
    times: Sequence[float]
    sentences: Sequence[Answer]
    origin: VideoOrigin | None = None
    digest: str = ""
    model: str = ""

    def mask(self, sentence: Answer, frame: int) -> np.ndarray:
        """Returns: bool [H, W], the union of the sentence's objects in that frame."""
        union = np.zeros(self.size, bool)
        rows, columns = map(np.arange, self.size)
        for mask in sentence.masks_at(range(len(self.times))[frame]):
            rle.paint(mask, rows, columns, union)
        return union
