"""A set's figures: storing them, and saying them beside another run's."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.accuracy.answers import LOSSES
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json
from mevis_ext.evaluation.protocols.scoring import SentenceScore
from mevis_ext.evaluation.protocols.summary import summarise

RELEASED = Path(__file__).with_name("released")
_FORMAT = 1


@dataclass(frozen=True)
class VideoFigures:
    """
    Attributes:
        ids, checksums: Of each sentence, and of its masks.
        columns: Each sentence's figure, by the names in `SentenceFigures`.
        cpu, clock: The seconds that answering took.
        candidates, doubled: How many were drawn, and how many of those repeat another.
    """

    ids: list[str]
    checksums: list[int]
    columns: dict[str, list[float]]
    cpu: float
    clock: float
    candidates: int | None
    doubled: int | None


@dataclass(frozen=True)
class SetFigures:
    """They hold no sentence and no mask, so they may be committed.

    Attributes:
        size: How many videos the whole set has.
    """

    name: str
    metric: str
    commit: str
    config: str
    processor: str
    size: int
    videos: dict[str, VideoFigures]

    def save(self, folder: Path) -> None:
        write_json(_path(folder, self.name), {"format": _FORMAT, **asdict(self)})

    @classmethod
    def load(cls, folder: Path, name: str) -> "SetFigures | None":
        if not (path := _path(folder, name)).exists():
            return None
        try:
            content = json.loads(path.read_bytes())
            if content.pop("format") != _FORMAT:
                raise ValueError
            videos = {key: VideoFigures(**each) for key, each in content["videos"].items()}
            return cls(**content | {"videos": videos})
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} does not hold this benchmark's figures.") from None

    def has(self, column: str) -> bool:
        return all(column in each.columns for each in self.videos.values())

    def column(self, name: str) -> list[float]:
        return [value for each in self.videos.values() for value in each.columns[name]]

    def mean(self, column: str) -> float:
        """In percent."""
        return 100 * sum(values := self.column(column)) / len(values)

    def total(self, field: str) -> float:
        return sum(getattr(each, field) for each in self.videos.values())


def describe(figures: SetFigures, other: SetFigures | None = None) -> list[str]:
    """Lines to print. The intervals are of 95%, from drawing whole videos."""
    sentences, metric = len(figures.column("score")), figures.metric
    lines = [
        f"{metric} {_estimate(figures, 'score')}; the frame's centre gets "
        f"{figures.mean('centre'):.1f}, and nothing {figures.mean('nothing'):.1f}",
        f"with KEEP_BEST never {_estimate(figures, 'never')}",
        f"{figures.total('cpu'):.0f} s of CPU and {figures.total('clock'):.0f} s by the clock, "
        f"on {figures.processor}",
    ]
    if figures.has("best"):
        lines += [
            f"best candidates {_estimate(figures, 'best')}; {figures.total('doubled')} of "
            f"{figures.total('candidates')} candidates are doubled",
            "loss: " + ", ".join(f"{kind} {figures.mean(kind):.1f}" for kind in LOSSES),
        ]
    lines += _compare(figures, other) if other else []
    heading = (
        f"{figures.name}: {len(figures.videos)} of {figures.size} videos, {sentences} sentences, "
        f"{figures.config} at {figures.commit}"
    )
    return [heading, *(f"  {line}" for line in lines)]


def _compare(ours: SetFigures, theirs: SetFigures) -> Iterator[str]:
    """On the videos that both have answered."""
    both = [
        k for k, v in ours.videos.items() if k in theirs.videos and theirs.videos[k].ids == v.ids
    ]
    yield f"against {theirs.config} at {theirs.commit}, on {len(both)} videos:"
    if not both:
        return
    ours, theirs = (replace(x, videos={k: x.videos[k] for k in both}) for x in (ours, theirs))
    for title, column in (ours.metric, "score"), ("with KEEP_BEST never", "never"):
        yield f"  {title} {_estimate(ours, column, theirs)} from {theirs.mean(column):.1f}"
    if ours.has("best") and theirs.has("best"):
        yield (
            f"  best candidates {_estimate(ours, 'best', theirs)} from {theirs.mean('best'):.1f}; "
            f"{ours.total('doubled')} doubled, from {theirs.total('doubled')}"
        )
    changed = [
        f"{name}/{id}"
        for name, own in ours.videos.items()
        for id, a, b in zip(own.ids, own.checksums, theirs.videos[name].checksums, strict=True)
        if a != b
    ]
    differing = f"the masks of {len(changed)} sentences differ, such as {', '.join(changed[:3])}"
    yield f"  {differing if changed else 'all masks are equal'}"
    if ours.processor != theirs.processor:
        yield f"  that ran on {theirs.processor}: times do not compare, and masks may differ"
    else:
        cpu, clock = (theirs.total(x) / max(ours.total(x), 0.01) for x in ("cpu", "clock"))
        yield f"  {cpu:.2f}x as fast in CPU time, and {clock:.2f}x by the clock"


def _estimate(figures: SetFigures, column: str, minus: SetFigures | None = None) -> str:
    """A mean with the evaluator's interval, or with `minus` a paired difference."""

    def scores(of: SetFigures) -> list[SentenceScore]:
        """The figure stands in J's place, and nothing else is read."""
        return [
            SentenceScore(name, "", "", "", 1, value, value, 0, 0, 0, 0)
            for name, each in of.videos.items()
            for value in each.columns[column]
        ]

    summary = summarise(scores(figures), minus=scores(minus) if minus else None)
    form = "+.1f" if minus else ".1f"
    text = f"{100 * (summary.values['J'] or 0):{form}}"
    if interval := summary.intervals["J"]:
        text += f" ({100 * interval[0]:{form}} to {100 * interval[1]:{form}})"
    if figures.metric == "right" and not minus:
        text += f", or {sum(figures.column(column)):.0f} sentences"
    return text


def _path(folder: Path, name: str) -> Path:
    return folder / f"{name.replace('/', '_')}.json"
