"""A clip as SAM 2 sees it: windows of its frames, and how the camera moves between them."""

from functools import lru_cache

import numpy as np

from mevis_ext.modeling.encoders.sam2 import Frame, Sam2
from mevis_ext.modeling.motion.camera import CameraEstimator
from mevis_ext.modeling.motion.compensation import accumulate, warp
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import WHOLE, centres

_MARGIN = 0.25  # Of the object's longer side, all round.
_MAX_ZOOM = 3  # A frame's pixel becomes at most so many of the model's.
_MAX_STRETCH = 2
_NEARLY_WHOLE = 0.7  # Of the frame's area. Its encoding is then shared with other objects.
_MAX_TILES = 4  # Side by side, along the frame's longer side.
SPARSE_SECONDS = 0.12  # Between frames so far apart, a thing or the camera may go anywhere.


class Footage:
    def __init__(
        self,
        sam: Sam2,
        clip: Clip,
        camera: np.ndarray | None = None,
        cuts: np.ndarray | None = None,
    ) -> None:
        """Args: camera, cuts: as in `Tracks`. Without `cuts`, both are found where needed."""
        self.sam, self.clip, self._camera, self._cuts = sam, clip, camera, cuts
        self.pixels = lru_cache(4)(clip.original)
        self._size = np.array(clip.size[::-1])
        self._estimated: dict[int, tuple[np.ndarray, bool]] = {}

    @classmethod
    def of(cls, sam: Sam2, clip: Clip, tracks: Tracks) -> "Footage":
        cuts = None if tracks.cuts is None else tracks.cuts.cpu().numpy()
        return cls(sam, clip, tracks.camera.float().cpu().numpy(), cuts)

    def view(self, frame: int, window: np.ndarray = WHOLE) -> Frame:
        return Frame.of(self.sam, self.pixels(frame), window)

    def window(self, box: np.ndarray) -> np.ndarray:
        """The part of a frame in which an object is drawn most finely."""
        extent = (box[2:] - box[:2]) * self._size
        sides = np.maximum(extent + 2 * _MARGIN * extent.max(), self.sam.image_size / _MAX_ZOOM)
        sides = (np.maximum(sides, sides.max() / _MAX_STRETCH) / self._size).clip(max=1)
        corner = np.clip(centres(box) - sides / 2, 0, 1 - sides)
        return WHOLE if sides.prod() > _NEARLY_WHOLE else np.r_[corner, corner + sides]

    def tile(self, box: np.ndarray) -> np.ndarray:
        """A coarser window from a fixed grid, which the object's neighbours will share."""
        side = max(self.sam.image_size, self._size.max() / _MAX_TILES)
        while side < 2 * ((box[2:] - box[:2]) * self._size).max():  # Tiles overlap by half.
            side *= 2
        sides = (side / self._size).clip(max=1)
        steps = (1 - sides) / np.ceil(2 * (1 - sides) / sides).clip(min=1)
        corner = steps * np.round((centres(box) - sides / 2) / steps.clip(min=1e-9))
        corner = corner.clip(0, 1 - sides)
        return np.r_[corner, corner + sides]

    def moved(self, box: np.ndarray, start: int, end: int) -> np.ndarray | None:
        """Where a box on one frame's background lies in another's. None if a cut parts them."""
        if self.is_cut(start, end):
            return None
        steps = (self.camera(frame)[0] for frame in _after(start, end))
        motion = accumulate(np.stack([np.eye(2, 3), *steps]))[-1]
        motion = motion if start < end else np.linalg.pinv(motion)
        shift = warp(motion[:2], centres(box)) - centres(box)
        return box + np.tile(shift, 2)

    def is_cut(self, frame: int, other: int) -> bool:
        """Whether two frames are of different shots."""
        return any(self.camera(each)[1] for each in _after(frame, other))

    def is_surely_cut(self, frame: int, other: int) -> bool:
        """Between sparse frames, a swing of the camera looks the same as a cut."""
        times = self.clip.times
        dense = (x for x in _after(frame, other) if times[x] - times[x - 1] <= SPARSE_SECONDS)
        return any(self.camera(each)[1] for each in dense)

    def camera(self, frame: int) -> tuple[np.ndarray, bool]:
        """The camera's motion from the frame before, and whether another shot begins."""
        if self._camera is not None and self._cuts is not None:
            return self._camera[frame], bool(self._cuts[frame])
        if frame not in self._estimated:
            estimator = CameraEstimator()
            _, motion = (estimator.step(self.clip.images[each]) for each in (frame - 1, frame))
            self._estimated[frame] = motion.numpy(), estimator.cuts[-1]
        return self._estimated[frame]


def _after(frame: int, other: int) -> range:
    """The frames after the earlier of two, up to the later."""
    return range(min(frame, other) + 1, max(frame, other) + 1)
