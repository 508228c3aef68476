"""Reading a video's frames and masks through a plan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import cv2
import numpy as np
from torch import Tensor

from mevis_ext.common.errors import FrameError, InputError
from mevis_ext.data.datasets.video import VideoObject
from mevis_ext.data.frames import frame_size, read_frame, to_tensor
from mevis_ext.data.lazy import LazySequence
from mevis_ext.data.transforms.plan import Plan
from mevis_ext.structures import rle


class ClipReader:
    """The frames of one video, which must all have the size of frame `reference`."""

    def __init__(self, file_names: Sequence[str], reference: int, image_format: str) -> None:
        self.file_names = file_names
        self.image_format = image_format
        self.size = frame_size(file_names[reference])

    def pixels(self, frame: int, plan: Plan) -> np.ndarray:
        """Returns: uint8 [H, W, 3]."""
        return self.image(frame, plan).permute(1, 2, 0).contiguous().numpy()

    def image(self, frame: int, plan: Plan) -> Tensor:
        """Returns: uint8 [3, H, W]."""
        return self.images([frame], [plan])[0]

    def images(self, frames: Sequence[int], plans: Sequence[Plan]) -> list[Tensor]:
        """As `image`, decoding a repeated frame once."""
        reduction = min(plan.view.reduction for plan in plans)
        resized = any(plan.view.is_resized for plan in plans)
        images, decoded = [], {}
        for frame, plan in zip(frames, plans, strict=True):
            if frame not in decoded:
                # Only the latest is kept, so that its memory is still in the cache for the next.
                decoded = {frame: read_frame(self.file_names[frame], self.size, reduction, resized)}
            images.append(self.transform(decoded[frame], reduction, plan))
        return images

    def paint(self, mask: rle.Segmentation, frame: int, plan: Plan, out: np.ndarray) -> None:
        with naming_frame(self.file_names[frame]):
            plan.paint(self._fitting(mask, frame), out)

    def boxes(self, objects: Sequence[VideoObject], frame: int) -> np.ndarray:
        """[N, 4], the objects' boxes in that frame as in `Tracks`. Zeros where one is absent."""
        with naming_frame(self.file_names[frame]):
            masks = [each.masks[frame] for each in objects]
            boxes = [
                (0,) * 4 if mask is None else rle.bounding_box(self._fitting(mask, frame))
                for mask in masks
            ]
        return np.reshape(boxes, (-1, 4)) / (self.size[::-1] * 2)

    def shows(self, objects: Sequence[VideoObject], frame: int, plan: Plan) -> bool:
        """Whether any of the objects is in view in that frame."""
        canvas = np.zeros(plan.size, bool)
        for each in objects:
            if (mask := each.masks[frame]) is not None:
                self.paint(mask, frame, plan, canvas)
                if canvas.any():
                    return True
        return False

    def _fitting(self, mask: rle.Segmentation, frame: int) -> rle.Rle:
        mask = rle.to_rle(mask, self.size)
        height, width = rle.mask_size(mask)
        if (height, width) != self.size:
            found = frame_size(self.file_names[frame])
            if found != self.size:
                read_frame(self.file_names[frame], self.size)  # Raises, naming the odd frame.
            raise InputError(f"it is {width}x{height}, but the frame is {found[1]}x{found[0]}")
        return mask

    def transform(self, decoded: np.ndarray, reduction: int, plan: Plan) -> Tensor:
        pixels = plan.view.resample(decoded, reduction)
        if self.image_format == "BGR":
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        return to_tensor(plan.finish_image(pixels))


class PlannedFrames(LazySequence[Tensor]):
    """All frames through one plan, decoded when they are asked for, as `Clip.images`."""

    def __init__(self, reader: ClipReader, plan: Plan) -> None:
        self.reader, self.plan = reader, plan
        self._only_resizes = not plan.rest and np.allclose(plan.affine, np.eye(3))

    def __len__(self) -> int:
        return len(self.reader.file_names)

    def original(self, frame: int) -> np.ndarray:
        """A plan that does more than resize leaves no larger frame that matches its own."""
        if not self._only_resizes:
            return self.reader.pixels(frame, self.plan)
        return np.ascontiguousarray(_decoded(self, frame, 1)[..., :3])

    def _item(self, frame: int) -> Tensor:
        if not self._only_resizes:
            return self.reader.image(frame, self.plan)
        reduction = self.plan.view.reduction
        return self.reader.transform(_decoded(self, frame, reduction), reduction, self.plan)


@lru_cache(1)  # For all clips together, as training holds thousands.
def _decoded(frames: PlannedFrames, frame: int, reduction: int) -> np.ndarray:
    reader = frames.reader
    return read_frame(reader.file_names[frame], reader.size, reduction, frames.plan.view.is_resized)


class DecodedFrames(list[Tensor]):
    """The same in a list."""

    def __init__(self, frames: PlannedFrames) -> None:
        super().__init__(frames)
        self.original = frames.original


@contextmanager
def naming_frame(file_name: str) -> Iterator[None]:
    """Adds the frame's file to an error about one of its masks."""
    try:
        yield
    except FrameError:
        raise
    except InputError as error:
        raise FrameError(f"a mask of frame {file_name} cannot be used: {error}.") from None
