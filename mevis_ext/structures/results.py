"""What sentences were answered with, in memory as in `masks.json`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mevis_ext.structures import rle


@dataclass(frozen=True)
class ChosenObject:
    """
    Attributes:
        id: The track's id, the same in every sentence that chose it.
        score: From 0 to 1, how well it fits the sentence.
        label: Its class, if the tracker names one.
        masks: Once it is drawn, one for each frame. None where the object is absent.
    """

    id: int
    score: float
    label: str | None = None
    masks: Sequence[rle.Rle | None] = ()


@dataclass(frozen=True)
class Answer:
    """The objects that a sentence means, perhaps none, and why. `id` names its folder of PNGs."""

    sentence: str
    objects: Sequence[ChosenObject]
    reasons: Sequence[str] = ()
    unused_words: Sequence[str] = ()
    id: str = "0"

    @property
    def text(self) -> str:
        """The sentence, by its name in `masks.json`."""
        return self.sentence

    def __str__(self) -> str:
        chosen = ", ".join(
            f"{each.label or 'object'} {each.id} (score {each.score:.2f})" for each in self.objects
        )
        lines = [f"Found {chosen}." if chosen else "No object matches.", *self.reasons]
        if self.unused_words:
            lines.append(f"Words not used: {', '.join(self.unused_words)}")
        return "\n".join(lines)


@dataclass(frozen=True)
class VideoMasks:
    """
    Attributes:
        size: The height and width of every mask.
        times: Each frame's place in the source, in seconds.
    """

    name: str
    size: tuple[int, int]
    frame_names: Sequence[str]
    times: Sequence[float]
    sentences: Sequence[Answer]

    def mask(self, sentence: Answer, frame: int) -> np.ndarray:
        """Returns: bool [H, W], the union of the sentence's objects in that frame."""
        union = np.zeros(self.size, bool)
        rows, columns = map(np.arange, self.size)
        for each in sentence.objects:
            if (mask := each.masks[frame]) is not None:
                rle.paint(mask, rows, columns, union)
        return union
