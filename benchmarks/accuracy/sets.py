"""The sets under $MEVIS_REAL_DATA, and how each is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.accuracy import masks, points
from benchmarks.accuracy.answers import Answers, SentenceFigures
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis


@dataclass(frozen=True)
class Case:
    """One video's sentences, and what scores the answers to them, by each sentence's id."""

    name: str
    sentences: list[str]
    score: Callable[[Answers], dict[str, SentenceFigures]]


@dataclass(frozen=True)
class ClipSet:
    """Attributes: name: Its folder. metric: "J&F", "mean IoU", or "right" where it has points."""

    name: str
    metric: str = "J&F"

    @property
    def has_points(self) -> bool:
        return self.metric == "right"

    def cases(self, data: Path) -> list[Case]:
        if self.has_points:
            return [
                Case(name, [each.sentence for each in own], partial(points.score, own))
                for name, own in points.read_questions(data / self.name).items()
            ]
        score = partial(masks.score, with_contours=self.metric == "J&F")
        return [
            Case(video.name, [each.text for each in video.sentences], partial(score, video))
            for video in load_mevis(data / self.name)
        ]


SETS = {
    each.name: each
    for each in (
        *map(ClipSet, ("mevis/dense", "ref_davis")),
        ClipSet("refcoco/dev", "mean IoU"),
        ClipSet("mevis_points", "right"),
        *map(ClipSet, ("mevis/valid_u", "mevis/hard")),
        ClipSet("points", "right"),
    )
}
# The shortest clips of each kind, and the first photographs.
QUICK = {
    "ref_davis": ("kid-football", "rollerblade", "motorbike"),
    "refcoco/dev": ("000000008429", "000000009057", "000000011324", "000000012377"),
    "points": ("landing",),
}
