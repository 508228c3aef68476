"""An object's masks over time, held so that forked loader workers share their memory.

Python writes to every object that it touches, to count references, and a written page is copied
for the worker. So nothing here keeps a Python object for each mask.
"""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise
from typing import Any

from pycocotools import mask as coco_mask

from mevis_ext.common.checks import expect
from mevis_ext.common.errors import FrameError, InputError
from mevis_ext.data.datasets.annotation_files import as_number
from mevis_ext.data.lazy import LazySequence
from mevis_ext.structures import rle
from mevis_ext.structures.rle import Rle


class LazyMasks(LazySequence[Rle | None]):
    """One mask for each frame, made when it is asked for. None where the object is absent."""


@contextmanager
def reading_masks(path: str) -> Iterator[None]:
    """Within the block, a fault of the file becomes a `FrameError` that names it."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # SciPy and h5py raise many kinds for a damaged file.
        cause = getattr(error, "strerror", None) or error
        raise FrameError(f"cannot use the masks in {path}: {cause}.") from None


@dataclass(frozen=True)
class PackedMasks(LazyMasks):
    """Run-length strings end to end. They are checked when they are decoded.

    Attributes:
        offsets: Where each frame's string starts, and where the last ends.
        sizes: Each frame's height and width in turn, or zeros where the object is absent.
        source: The file and entry, for messages.
    """

    counts: bytes = field(repr=False)
    offsets: Sequence[int] = field(repr=False)
    sizes: Sequence[int] = field(repr=False)
    source: str = field(compare=False)

    @classmethod
    def pack(cls, masks: Sequence[Rle | None], source: str) -> "PackedMasks":
        strings, sizes = [], array("i")
        known: list[int] = []
        for frame, mask in enumerate(masks):
            if not mask and (mask is None or isinstance(mask, list | dict)):
                strings.append(b"")
                sizes.extend((0, 0))
                continue
            try:
                if not (known and isinstance(mask, dict) and mask.get("size") == known):
                    known = _size(mask)  # Slow, and nearly always the same.
                strings.append(_compressed(mask, known))
            except InputError as error:
                raise InputError(f"mask {frame} of {source}: {error}") from None
            sizes.extend(known)
        offsets = array("q", accumulate(map(len, strings), initial=0))
        return cls(b"".join(strings), offsets, sizes, source)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _item(self, frame: int) -> Rle | None:
        height, width = self.sizes[2 * frame : 2 * frame + 2]
        counts = self.counts[self.offsets[frame] : self.offsets[frame + 1]]
        return {"size": [height, width], "counts": counts.decode()} if height else None


def _size(mask: Any) -> list[int]:
    stated = expect(expect(mask, dict, "it").get("size"), list, 'its "size"')
    return list(rle.mask_size({"size": [as_number(side, 'its "size"') for side in stated]}))


def _compressed(mask: Any, size: list[int]) -> bytes:
    counts = mask.get("counts")
    if isinstance(counts, str):
        return counts.encode("utf-8", "replace")
    runs = rle.run_lengths({"size": size, "counts": counts}).tolist()
    return coco_mask.frPyObjects({"size": size, "counts": runs}, *size)["counts"]


@dataclass(frozen=True)
class PolygonMask(LazyMasks):
    """The one mask of an object in a still image. It is checked when it is drawn.

    Attributes:
        offsets: Where each polygon starts among the coordinates, and where the last ends.
    """

    coordinates: Sequence[float] = field(repr=False)
    offsets: Sequence[int] = field(repr=False)
    size: tuple[int, int]
    source: str = field(compare=False)

    @classmethod
    def pack(cls, polygons: Any, size: tuple[int, int], source: str) -> "PolygonMask":
        try:
            coordinates = array("d", chain.from_iterable(polygons))
        except (TypeError, OverflowError):
            raise InputError(f"{source} is neither run lengths nor a list of polygons") from None
        return cls(coordinates, array("q", accumulate(map(len, polygons), initial=0)), size, source)

    def __len__(self) -> int:
        return 1

    def _item(self, frame: int) -> Rle:
        polygons = [self.coordinates[start:end] for start, end in pairwise(self.offsets)]
        try:
            return rle.to_rle(polygons, self.size)
        except InputError as error:
            raise FrameError(f"{self.source}: {error}.") from None
