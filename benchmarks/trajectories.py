"""Real box tracks with people's sentences, and no frames: is the target ranked first?"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from benchmarks.figures import Figure, real_data
from mevis_ext import Predictor
from mevis_ext.structures import Tracks

_FLOORS = {"cityflow": 70, "ovis": 62}


def measure() -> Iterator[Figure]:
    folder, selector = real_data() / "trajectories", Predictor().model.selector
    for name, floor in _FLOORS.items():
        questions = map(json.loads, (folder / f"{name}.jsonl").read_bytes().splitlines())
        first, empty = 100 * np.mean([_outcome(selector, each) for each in questions], axis=0)
        yield Figure(f"{name}, target first", first, floor, unit="%")
        yield Figure(f"{name}, answered with nothing", empty, 10, unit="%", at_most=True)


def tracks_of(question: dict[str, Any]) -> Tracks:
    (height, width), boxes = question["size"], torch.tensor(question["tracks"]).float()
    boxes[..., 2:] += boxes[..., :2]
    count, frames, _ = boxes.shape
    return Tracks(
        (height, width),
        torch.tensor(question["times"]),
        torch.eye(2, 3).expand(frames, 2, 3),
        torch.arange(count),
        boxes / torch.tensor([width, height] * 2),
        torch.ones(count, frames),
        torch.zeros(count, frames, 1),
        labels=[question["label"]] * count,
    )


def _outcome(selector: Any, question: dict[str, Any]) -> tuple[bool, bool]:
    (selection,) = selector.select(tracks_of(question), [question["sentence"].lower()])
    return int(selection.scores.argmax()) == question["target"], not selection.chosen
