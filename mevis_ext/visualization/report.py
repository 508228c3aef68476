"""The HTML report: one file that opens offline."""

import base64
import hashlib
import html
import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from mevis_ext.common.files import atomic_path

Diagnosis = Literal["good", "wrong object", "missed target", "false alarm", "poor outline"]
GOOD_ENOUGH = 0.8  # The J&F from which a sentence is not a failure.

_CURVES = re.compile(r"total_loss|loss_[a-z_]*[a-z]|lr|.*(J&F|Final|mIoU|N-acc|T-acc)")
_CURVE_POINTS = 300


class Thumbnail(NamedTuple):
    """A sentence in one frame, as run-length strings at the size of the video's pictures."""

    frame: int
    predicted: str
    true: str


@dataclass(frozen=True)
class SentenceReview:
    """
    Attributes:
        j_by_frame: In percent.
        selector_loss: The J that a better choice of tracks would have won. The rest of what is
            lost is the tracker's. None where the tracks are not at hand.
    """

    id: str
    text: str
    targets: int
    j: float
    f: float
    j_by_frame: list[int]
    verdict: Diagnosis
    selector_loss: float | None
    thumbnails: list[Thumbnail]
    reason: str = ""


@dataclass(frozen=True)
class VideoReview:
    """
    Attributes:
        size: The height and width of its pictures.
        pictures: JPEGs in base64, by the frame's index. Empty where the frame is missing.
    """

    name: str
    size: tuple[int, int]
    frame_names: list[str]
    pictures: dict[str, str]
    sentences: list[SentenceReview]

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "VideoReview":
        """The inverse of `dataclasses.asdict`."""
        sentences = [
            SentenceReview(
                **entry | {"thumbnails": [Thumbnail(*each) for each in entry["thumbnails"]]}
            )
            for entry in content["sentences"]
        ]
        fields: dict[str, Any] = {"size": tuple(content["size"]), "sentences": sentences}
        return cls(**content | fields)


def write_report(
    path: Path,
    title: str,
    note: str,
    table: Sequence[Sequence[str]],
    videos: Sequence[VideoReview],
    training_log: Path | None = None,
    latest: Mapping[str, float] | None = None,
) -> None:
    """
    Args:
        table: The scores, with the headings as the first row.
        training_log: Detectron2's metrics.json. It need not exist.
        latest: A line that the log does not have yet.
    """
    masks: dict[str, int] = {}  # Many sentences share a mask, so each is stored once.

    def index(counts: str) -> int:
        return masks.setdefault(counts, len(masks))

    def entry(sentence: SentenceReview) -> dict[str, Any]:
        thumbnails = [(g.frame, index(g.predicted), index(g.true)) for g in sentence.thumbnails]
        return vars(sentence) | {"thumbnails": thumbnails}

    data = {
        "note": note,
        "table": table,
        "goodEnough": GOOD_ENOUGH,
        "curves": _read_curves(training_log, latest) if training_log else {},
        "videos": [vars(each) | {"sentences": list(map(entry, each.sentences))} for each in videos],
        "masks": list(masks),
    }
    script = _asset("report.js")
    parts = {
        "title": html.escape(title),
        "style": _asset("report.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without "<", no sentence can end the element that holds it.
        "data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    page = re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], _asset("report.html"))
    with atomic_path(path) as partial:
        partial.write_bytes(page.encode("utf-8", "replace"))


def _asset(name: str) -> str:
    return files("mevis_ext.visualization").joinpath(name).read_text(encoding="utf-8")


def _read_curves(path: Path, latest: Mapping[str, float] | None) -> dict[str, list[list[float]]]:
    """By name, [step, value] points. A resumed run's values replace those that it repeats."""
    series: dict[str, dict[int, float]] = defaultdict(dict)
    lines = path.read_bytes().splitlines() if path.is_file() else []
    for line in [*lines, json.dumps(latest).encode()]:
        with suppress(ValueError, KeyError, TypeError, AttributeError):  # A kill cuts a line.
            logged = json.loads(line)
            for name, value in logged.items():
                if _CURVES.fullmatch(name) and math.isfinite(value):
                    series[name][int(logged["iteration"]) + 1] = value
    curves = {}
    for name in sorted(series, key=lambda name: ("J&F" not in name, name != "total_loss", name)):
        points = np.array(sorted(series[name].items()))
        stretches = np.array_split(points, min(len(points), _CURVE_POINTS) or 1)
        curves[name] = [stretch.mean(axis=0).tolist() for stretch in stretches if len(stretch)]
    return {name: points for name, points in curves.items() if points}
