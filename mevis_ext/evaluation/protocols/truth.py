"""A video's true masks, decoded one frame at a time."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from mevis_ext.common.errors import FrameError, InputError
from mevis_ext.data.datasets.mask_images import VOID, PaletteMasks, read_label_map
from mevis_ext.data.datasets.video import Video, VideoObject
from mevis_ext.data.frames import frame_size
from mevis_ext.structures import rle
from mevis_ext.structures.rle import Rle


def has_truth(video: Video) -> bool:
    return all(sentence.object_ids is not None for sentence in video.sentences)


class Truth:
    def __init__(self, video: Video, size: tuple[int, int] | None = None) -> None:
        """Args: size: What the masks' height and width must be. By default the first mask's."""
        self.video, self._size = video, size
        self._objects = {each.id: each for each in video.objects}

    @cached_property
    def size(self) -> tuple[int, int]:
        """The height and width: from a mask if there is one, so that scoring needs no frames."""
        if self._size is not None:
            return self._size
        for each in self.video.objects:
            if isinstance(each.masks, PaletteMasks):
                return read_label_map(each.masks.files[0]).size
            for mask in each.masks:
                if isinstance(mask, Mapping):
                    return rle.mask_size(mask)
        return frame_size(self.video.file_names[0])

    def mask(
        self, object_ids: Iterable[int], frame: int, size: tuple[int, int] | None = None
    ) -> np.ndarray:
        """The objects' union, as bool [H, W] or sampled to `size`."""
        union = np.zeros(size or self.size, bool)
        rows, columns = sample_grid(self.size, union.shape)
        for each in map(self._objects.__getitem__, object_ids):
            with self._reading(each, frame) as mask:
                if mask is not None:
                    rle.paint(mask, rows, columns, union)
        return union

    def area(self, each: VideoObject, frame: int) -> int:
        with self._reading(each, frame) as mask:
            return 0 if mask is None else rle.area(mask)

    def void(self, frame: int) -> np.ndarray | None:
        """Returns: bool [H, W], the pixels that DAVIS leaves unlabelled, if there are any."""
        masks = self.video.objects[0].masks
        if not isinstance(masks, PaletteMasks):
            return None
        void = read_label_map(masks.files[frame]).masks.get(VOID)
        return None if void is None else rle.decode(void)

    def check_label(self, each: VideoObject) -> None:
        """Refuses an object number that is in none of the video's label maps."""
        if isinstance(each.masks, PaletteMasks) and not any(each.masks):
            raise InputError(
                f"video {self.video.name!r}: a sentence names object {each.id}, which is in none "
                f"of the masks in {Path(each.masks.files[0]).parent}."
            )

    @contextmanager
    def _reading(self, each: VideoObject, frame: int) -> Iterator[Rle | None]:
        """Yields a mask of the right size. A fault in it, found then or in the block, is named."""
        masks, size = each.masks, self.size
        found = read_label_map(masks.files[frame]).size if isinstance(masks, PaletteMasks) else size
        segmentation = masks[frame]
        try:
            mask = None if segmentation is None else rle.to_rle(segmentation, size)
            if (found := found if mask is None else rle.mask_size(mask)) != size:
                raise InputError(f"it is {wide(found)}, but its video is {wide(size)}")
            yield mask
        except InputError as error:
            raise FrameError(f"{self._place(each, frame)}: {error}.") from None

    def _place(self, each: VideoObject, frame: int) -> str:
        """Names a mask in a message."""
        if isinstance(each.masks, PaletteMasks):
            return f"the mask {each.masks.files[frame]}"
        source = getattr(each.masks, "source", f"object {each.id}")
        return f"video {self.video.name!r}, frame {self.video.frame_names[frame]}, {source}"


def sample_grid(size: tuple[int, ...], smaller: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns nearest to the centres of a smaller picture's pixels."""
    rows, columns = (
        (2 * np.arange(count) + 1) * side // (2 * count)
        for side, count in zip(size, smaller, strict=True)
    )
    return rows, columns


def wide(size: tuple[int, ...]) -> str:
    """A height and width as people say them: 854x480."""
    return f"{size[1]}x{size[0]}"
