"""Videos of identical cut-outs of a real object, pasted on a real background."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.modeling.motion.steps import smooth
from mevis_ext.structures import rle
from mevis_ext.structures.boxes import box_of

WIDTH, HEIGHT = 854, 480
_OBJECTS = (
    ("train", "bear", "bear"),
    ("valid_u", "car-shadow", "car"),
    ("valid_u", "blackswan", "bird"),
    ("train", "bus", "bus"),
    ("valid_u", "camel", "camel"),
)
_BACKGROUNDS = ("valid_u/goat", "train/hike", "hard/paragliding", "train/soccerball")
_SIDE = 105  # The root of a cut-out's box's area, in pixels.
_MARGIN = 130
# Through these the object goes evenly: a share of the video's time, x and y.
Way = Sequence[tuple[float, float, float]]


@dataclass(frozen=True, eq=False)
class Pasted:
    """
    Attributes:
        masks: bool [T, N, H, W], what is to be seen of each object.
        visible: [T, N], which share of it that is.
    """

    noun: str
    frames: list[np.ndarray]
    masks: np.ndarray
    visible: np.ndarray

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        for index, frame in enumerate(self.frames):
            cv2.imwrite(str(folder / f"{index:05d}.jpg"), frame)
        return folder


def paste(
    data: Path,
    number: int,
    ways: Sequence[Way],
    count: int,
    camera_moves: bool,
    pillar: tuple[int, int] = (0, 0),
) -> Pasted:
    """
    Args:
        number: Chooses the object and the background.
        pillar: Between these columns, the background is in front.
    """
    split, video, noun = _OBJECTS[number % len(_OBJECTS)]
    sprite, shape = _cut_out(data / "mevis" / split, video)
    split, video = _BACKGROUNDS[number // 2 % len(_BACKGROUNDS)].split("/")
    picture = cv2.imread(str(min((data / "mevis" / split / "JPEGImages" / video).iterdir())))
    size = WIDTH + 2 * _MARGIN, HEIGHT + 2 * _MARGIN
    background = cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC)
    times = np.linspace(0, 1, count)
    paths = [
        smooth(np.stack([np.interp(times, t, x), np.interp(times, t, y)], axis=1), count / 40)
        for t, x, y in (zip(*way, strict=True) for way in ways)
    ]
    frames, masks = [], []
    for index, time in enumerate(times):
        canvas, owners = background.copy(), np.zeros(size[::-1], np.uint8)
        for owner, path in enumerate(paths, 1):
            shift = np.column_stack(
                [np.eye(2), path[index] + _MARGIN - np.array(shape.shape[::-1]) / 2]
            )
            is_covered = cv2.warpAffine(shape, shift, size) > 127
            is_covered[:, _MARGIN + pillar[0] : _MARGIN + pillar[1]] = False
            canvas[is_covered] = cv2.warpAffine(sprite, shift, size)[is_covered]
            owners[is_covered] = owner
        sway = camera_moves * np.sin(np.array([3.5, 5, 2]) * time + number)
        view = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 0, 1 + 0.03 * sway[2])
        view[:, 2] += sway[:2] * [70, 20] - _MARGIN
        frames.append(cv2.warpAffine(canvas, view, (WIDTH, HEIGHT)))
        owners = cv2.warpAffine(owners, view, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST)
        masks.append(owners == np.arange(1, len(ways) + 1)[:, None, None])
    return Pasted(noun, frames, np.array(masks), np.sum(masks, (2, 3)) / (shape > 127).sum())


@cache
def _cut_out(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The video's first object in its first frame: BGR [h, w, 3], and its mask as 0 and 255."""
    video = next(each for each in load_mevis(folder) if each.name == name)
    picture = cv2.imread(video.file_names[0])
    mask = rle.decode(rle.to_rle(video.objects[0].masks[0] or [], picture.shape[:2]))
    x0, y0, x1, y1 = (box_of(mask) * (mask.shape[::-1] * 2)).round().astype(int)
    scale = _SIDE / np.sqrt((x1 - x0) * (y1 - y0))
    sprite, shape = (
        cv2.resize(each[y0:y1, x0:x1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for each in (picture, 255 * mask.astype(np.uint8))
    )
    return sprite, shape
