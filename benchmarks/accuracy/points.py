"""Scoring answers against points: a mask must reach each `on` point and cover no `off` point."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.accuracy.answers import (
    BADLY_OUTLINED,
    LOSSES,
    LOST,
    NOT_PROPOSED,
    WRONGLY_CHOSEN,
    Answers,
    Masklet,
    SentenceFigures,
)
from mevis_ext.common.text import read_text

_REACH = 0.008  # Of the frame's width, as the points were placed by eye.


@dataclass(frozen=True)
class MarkedFrame:
    """Points are x and y, in shares of the frame."""

    name: str
    on: list[list[float]]
    off: list[list[float]]


@dataclass(frozen=True)
class Question:
    """It has no target if its first frame has no `on` point."""

    sentence: str
    frames: list[MarkedFrame]


def read_questions(folder: Path) -> dict[str, list[Question]]:
    """By video."""
    questions: dict[str, list[Question]] = {}
    lines = read_text(folder / "questions.jsonl").splitlines()
    for each in map(json.loads, filter(str.strip, lines)):
        frames = [MarkedFrame(x["frame"], x["on"], x["off"]) for x in (each, *each.get("also", ()))]
        questions.setdefault(each["video"], []).append(Question(each["sentence"], frames))
    return questions


def score(questions: Sequence[Question], answers: Answers) -> dict[str, SentenceFigures]:
    """A sentence scores 1 or 0. Its best is 1 if some choice of candidates is right."""
    constants = {"centre": answers.constant(True), "nothing": answers.constant(False)}
    figures = {}
    for number, (question, masklet) in enumerate(zip(questions, answers.sentences, strict=True)):
        given = {"score": masklet, **constants}
        own = {name: float(_is_right(question, each, answers)) for name, each in given.items()}
        if answers.candidates is not None:
            cause = _cause(question, answers.candidates, answers)
            own |= {"best": float(cause == WRONGLY_CHOSEN), **dict.fromkeys(LOSSES, 0.0)}
            own[cause] = 1 - own["score"]
        figures[str(number)] = own
    return figures


def _is_right(question: Question, masklet: Masklet, answers: Answers) -> bool:
    if not question.frames[0].on:
        return not answers.is_drawn(masklet).any()
    hits = [_hits(frame, [masklet], answers) for frame in question.frames]
    return all(on.all() and not off.any() for on, off in hits)


def _cause(question: Question, candidates: Sequence[Masklet], answers: Answers) -> str:
    """Why the answer is wrong, if it is."""
    if not question.frames[0].on:
        return WRONGLY_CHOSEN
    hits = [_hits(frame, candidates, answers) for frame in question.frames]
    # No choice reaches more than all the candidates that cover no `off` point.
    is_usable = ~np.any([off for _, off in hits], axis=0)
    if all(on[is_usable].any(0).all() for on, _ in hits):
        return WRONGLY_CHOSEN
    shown = [(on, off) for on, off in hits if on.shape[1]]
    if any(on[~off].any(0).all() for on, off in shown):
        return LOST  # Some choice is right in one frame.
    return BADLY_OUTLINED if any(on.any(0).all() for on, _ in shown) else NOT_PROPOSED


def _hits(
    frame: MarkedFrame, masklets: Sequence[Masklet], answers: Answers
) -> tuple[np.ndarray, np.ndarray]:
    """Returns: bool [N, K], which `on` points each reaches, and [N], if it covers an `off` one."""
    masks = [answers.decode(each[answers.frame_names.index(frame.name)]) for each in masklets]
    on = np.array([[_touches(mask, each, _REACH) for each in frame.on] for mask in masks], bool)
    off = np.array([any(_touches(mask, each, 0) for each in frame.off) for mask in masks], bool)
    return on.reshape(len(masks), len(frame.on)), off


def _touches(mask: np.ndarray, point: Sequence[float], reach: float) -> bool:
    height, width = mask.shape
    radius = round(reach * width)
    rows, columns = (
        slice(max(at - radius, 0), at + radius + 1)
        for at in (int(point[1] * height), int(point[0] * width))
    )
    return bool(mask[rows, columns].any())
