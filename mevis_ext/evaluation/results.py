"""An evaluation's results: broken down, as JSON and as tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from detectron2.data import MetadataCatalog

from mevis_ext.common.options import check_choice
from mevis_ext.evaluation.protocols.scoring import SentenceScore
from mevis_ext.evaluation.protocols.summary import (
    CONFIDENCE,
    PROTOCOLS,
    SENTENCES,
    Protocol,
    Summary,
    summarise,
)

FORMAT_VERSION = 1
_TARGETS = {"one": "one target", "several": "several targets", "none": "no target"}


def protocol_of(dataset: str, name: str | None = None) -> Protocol:
    """The protocol called `name`, if the data set has it, or else the data set's usual one."""
    own = MetadataCatalog.get(dataset).get("protocols", [SENTENCES.name])
    own = own() if callable(own) else own  # They may depend on which files the user has.
    return PROTOCOLS[check_choice(f"the protocol for {dataset}", name or own[0], own)]


@dataclass(frozen=True)
class Results:
    total: Summary
    by_targets: dict[str, Summary]
    by_group: dict[str, Summary]

    @classmethod
    def of(
        cls,
        scores: Sequence[SentenceScore],
        protocol: Protocol,
        minus: Sequence[SentenceScore] | None = None,
    ) -> "Results":
        """Args: minus: As in `summarise`."""
        plain = replace(protocol, groups=())

        def split(key: Callable[[SentenceScore], str], names: Sequence[str]) -> dict[str, Summary]:
            return {
                name: summarise(part, plain, minus and [s for s in minus if key(s) == name])
                for name in names
                if (part := [score for score in scores if key(score) == name])
            }

        groups = sorted({score.group for score in scores} - {""})
        return cls(
            summarise(scores, protocol, minus),
            split(_kind_of_targets, [] if protocol.by_frame else list(_TARGETS)),
            split(lambda score: score.group, groups),
        )

    def to_json(self) -> dict[str, Any]:
        return _summary_to_json(self.total) | {
            "by_targets": {name: _summary_to_json(s) for name, s in self.by_targets.items()},
            "by_group": {name: _summary_to_json(s) for name, s in self.by_group.items()},
        }

    def table(self, signed: bool = False) -> list[list[str]]:
        """In percent, with the headings as the first row."""
        form = "{:+.2f}" if signed else "{:.2f}"

        def percent(value: float | None) -> str:
            return "" if value is None else form.format(100 * value)

        defined = [name for name, value in self.total.values.items() if value is not None]
        first = "J&F" if "J&F" in defined else defined[0]
        others = [name for name in defined if name != first]
        rows = [["", "sentences", first, f"{CONFIDENCE:.0%} interval", *others]]
        parts = [(_TARGETS[name], summary) for name, summary in self.by_targets.items()]
        for name, summary in [("all", self.total), *parts, *self.by_group.items()]:
            interval = " to ".join(map(percent, summary.intervals[first] or ()))
            values = [percent(summary.values[metric]) for metric in others]
            count = f"{summary.sentences:,}"
            rows.append([name, count, percent(summary.values[first]), interval, *values])
        return rows


def results_file(
    dataset: str, protocol: Protocol, results: Results, scores: Sequence[SentenceScore]
) -> dict[str, Any]:
    """The content of results.json."""
    sentences = [
        {
            "video": score.video,
            "id": score.id,
            "text": score.text,
            "group": score.group,
            "targets": score.targets,
            "J": score.j,
            "F": score.f,
            "J&F": (score.j + score.f) / 2,
            "predicted_empty": score.predicted == 0,
            "missing_frames": score.missing,
            **score.extras,
        }
        | ({"frames": {x.frame: x.iou for x in score.samples}} if protocol.by_frame else {})
        for score in scores
    ]
    heading = {"version": FORMAT_VERSION, "dataset": dataset, "protocol": protocol.name}
    return heading | results.to_json() | {"sentences": sentences}


def _kind_of_targets(score: SentenceScore) -> str:
    return {0: "none", 1: "one"}.get(score.targets, "several")


def _summary_to_json(summary: Summary) -> dict[str, Any]:
    counts = {"video_count": summary.videos, "sentence_count": summary.sentences}
    return {**summary.values, "intervals": summary.intervals, **counts}
