"""The pixels that are hidden for each object."""

from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from mevis_ext.inference.exports.hiding.gaps import guesses
from mevis_ext.inference.exports.outlines import convex_hull
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures import rle


class Cover:
    def __init__(self, saved: SavedResult, shape: str, hold: float) -> None:
        """Args: hold: As in `guesses`. With 0, only frames with a mask are covered."""
        self._saved, self._shape = saved, shape
        self._guesses: dict[int, list[tuple[int, np.ndarray]]] = defaultdict(list)
        for each in saved.instances if hold else ():
            for frame, points in guesses(each.masks, saved.masks.times, hold):
                hull = cv2.convexHull(points.astype(np.float32))[:, 0]
                self._guesses[frame].append((each.number, hull))

    def layers(self, frame: int, layer_of: dict[int, int]) -> dict[int, np.ndarray]:
        """Returns: bool [H, W] for each layer that is in use, given the layers by object number."""
        size = self._saved.masks.size
        layers: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(size, bool))
        for number, region in self._regions(frame):
            out = layers[layer_of[number]]
            if isinstance(region, np.ndarray):
                _PAINTERS[self._shape](region, out)
            else:
                rle.paint(region, np.arange(size[0]), np.arange(size[1]), out)
        return layers

    def _regions(self, frame: int) -> Iterator[tuple[int, rle.Rle | np.ndarray]]:
        for each, mask in self._saved.seen_in(frame):
            yield each.number, mask if self._shape == "mask" else convex_hull(mask)
        yield from self._guesses.get(frame, ())


def _paint_hull(hull: np.ndarray, out: np.ndarray) -> None:
    cv2.fillConvexPoly(out.view(np.uint8), np.floor(hull).astype(np.int32), 1)


def _paint_box(hull: np.ndarray, out: np.ndarray) -> None:
    out[_window(hull.min(0), hull.max(0), out)] = True


def _paint_ellipse(hull: np.ndarray, out: np.ndarray) -> None:
    """The one that fits in the box, enlarged until it holds every point."""
    centre, radii = (hull.max(0) + hull.min(0)) / 2, np.ptp(hull, axis=0) / 2
    radii *= np.hypot(*((hull - centre) / radii).T).max()
    window = _window(centre - radii, centre + radii, out)
    rows, columns = (np.arange(each.start, each.stop) + 0.5 for each in window)
    x, y = (columns - centre[0]) / radii[0], (rows[:, None] - centre[1]) / radii[1]
    out[window] |= x * x + y * y <= 1


def _window(low: np.ndarray, high: np.ndarray, out: np.ndarray) -> tuple[slice, slice]:
    corners = np.clip([np.floor(low), np.ceil(high)], 0, out.shape[::-1]).astype(int)
    return slice(*corners[:, 1]), slice(*corners[:, 0])


_PAINTERS = {"mask": _paint_hull, "box": _paint_box, "ellipse": _paint_ellipse}
