"""How many pedestrians "all the people" finds in ten seconds of MOT17, and how well it keeps them.

`python -m benchmarks.pedestrians RESULT/masks.json` scores a saved result, such as a release's.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.figures import Figure, real_data
from mevis_ext import Predictor
from mevis_ext.structures import rle
from mevis_ext.structures.boxes import iou
from mevis_ext.structures.mask_json import read_masks
from mevis_ext.structures.results import Answer, VideoMasks

_PEDESTRIAN = 1
_OTHER_PEOPLE = (2, 7, 8, 12)  # Riders, those who sit or lie, pictures and reflections.
_TALL_PIXELS = 80
IN_VIEW = 0.5
MATCH_IOU = 0.5
_REACHED = 0.2  # Of a box. A whole walker's true mask fills about two fifths of it.


@dataclass(frozen=True)
class People:
    """Those annotated in one frame. Attributes: boxes: [N, 4], in pixels, cut to the frame."""

    ids: np.ndarray
    boxes: np.ndarray
    heights: np.ndarray
    visibility: np.ndarray
    is_pedestrian: np.ndarray


def measure() -> Iterator[Figure]:
    return figures(street_result())


@cache
def street_result() -> VideoMasks:
    return answered(Predictor(), real_data() / "street/street.mp4", ["all the people"])


def answered(predictor: Predictor, video: Path, sentences: list[str]) -> VideoMasks:
    """What `masks.json` would hold."""
    found = predictor.segment(video, sentences)
    for _ in found.frames():
        pass
    source = found.source
    return VideoMasks(source.name, source.size, source.frame_names, source.times, found.answers)


def annotations(video: VideoMasks) -> Iterator[People]:
    rows = np.loadtxt(real_data() / "street/gt.txt", delimiter=",")
    rows = rows[np.isin(rows[:, 7], (_PEDESTRIAN, *_OTHER_PEOPLE))]
    for name in video.frame_names:
        own = rows[rows[:, 0] == int(name) + 1]
        corners = np.c_[own[:, 2:4], own[:, 2:4] + own[:, 4:6]] - 1  # MOT counts from 1.
        boxes = corners.clip(0, video.size[::-1] * 2)
        yield People(own[:, 1].astype(int), boxes, own[:, 5], own[:, 8], own[:, 7] == _PEDESTRIAN)


def drawn_boxes(answer: Answer, frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the ids [K] of the objects that have a mask there, and their boxes [K, 4]."""
    found = {x.id: rle.bounding_box(mask) for x in answer.objects if (mask := x.masks[frame])}
    return np.array([*found], int), np.array([*found.values()], float).reshape(-1, 4)


def figures(video: VideoMasks) -> Iterator[Figure]:
    answer, covered, matched = video.sentences[0], [], []
    pairs, boxes_counted = Counter[tuple[int, int]](), 0
    for frame, people in enumerate(annotations(video)):
        (ids, boxes), mask = drawn_boxes(answer, frame), video.mask(answer, frame)
        fits = iou(boxes[:, None], people.boxes)
        is_plain = (people.heights >= _TALL_PIXELS) & (people.visibility >= IN_VIEW)
        for column in np.flatnonzero(people.is_pedestrian & is_plain):
            x0, y0, x1, y1 = people.boxes[column].astype(int)
            covered.append(mask[y0:y1, x0:x1].mean())
            matched.append(fits[:, column].max(initial=0) >= MATCH_IOU)
        # As in MOT17, a box on another kind of person is neither right nor wrong.
        fits[fits < MATCH_IOU] = 0
        rows, columns = linear_sum_assignment(fits, maximize=True)
        aside = rows[(fits[rows, columns] > 0) & ~people.is_pedestrian[columns]]
        fits[aside] = 0
        rows, columns = np.nonzero(fits * people.is_pedestrian)
        pairs.update(zip(ids[rows].tolist(), people.ids[columns].tolist(), strict=True))
        boxes_counted += len(ids) - len(aside) + people.is_pedestrian.sum()
    detail = (
        f"of {len(covered)}; any pixel {np.mean(np.array(covered) > 0):.1%}, "
        f"by a box's IoU {np.mean(matched):.1%}"
    )
    reached = 100 * np.mean(np.array(covered) >= _REACHED)
    yield Figure("Tall pedestrians' boxes that a mask reaches", reached, 90, "%", False, detail)
    idf1 = 200 * _identity_matches(pairs) / boxes_counted
    yield Figure("IDF1, all pedestrians", idf1, 0, "", False, f"{len(answer.objects)} objects")


def _identity_matches(pairs: Counter[tuple[int, int]]) -> float:
    """The frames that match, when each object stands for one pedestrian throughout."""
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in zip(*pairs, strict=True))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    table[rows, columns] = list(pairs.values())
    return float(table[linear_sum_assignment(table, maximize=True)].sum())


if __name__ == "__main__":
    print(*figures(read_masks(Path(sys.argv[1]))), sep="\n")
