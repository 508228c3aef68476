"""One object's masks, in memory that follows the frames in which it is present."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mevis_ext.structures import rle


class ObjectMasks(Sequence[rle.Rle | None]):
    """Reads as a list with a mask for each frame, and None where the object is absent.

    Attributes:
        frames: Those in which it is present, rising.
    """

    def __init__(self, length: int, seen: Iterable[tuple[int, rle.Rle]] = ()) -> None:
        """Args: length: the video's. seen: rising frames, each with its mask, all of one size."""
        self._length, self._size = length, [0, 0]
        # The run-length strings end to end, as a dictionary would outweigh most of them.
        self.frames, self._counts, self._offsets = array("i"), bytearray(), array("q", [0])
        for frame, mask in seen:
            self.add(frame, mask)

    @classmethod
    def of(cls, masks: Sequence[rle.Rle | None]) -> "ObjectMasks":
        if isinstance(masks, ObjectMasks):
            return masks
        return cls(len(masks), ((t, mask) for t, mask in enumerate(masks) if mask is not None))

    def add(self, frame: int, mask: rle.Rle) -> None:
        """Args: frame: after those so far."""
        if not isinstance(mask["counts"], str):
            mask = rle.encode(rle.decode(mask))
        self._size = list(mask["size"])
        self._counts += mask["counts"].encode()
        self._offsets.append(len(self._counts))
        self.frames.append(frame)

    def seen(self) -> Iterator[tuple[int, rle.Rle]]:
        return ((frame, self._mask(place)) for place, frame in enumerate(self.frames))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        if isinstance(frame := range(self._length)[index], range):
            return [self[each] for each in frame]
        place = bisect_left(self.frames, frame)
        is_there = place < len(self.frames) and self.frames[place] == frame
        return self._mask(place) if is_there else None

    def __iter__(self) -> Iterator[rle.Rle | None]:
        return map(dict(self.seen()).get, range(self._length))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and vars(self) == vars(ObjectMasks.of(other))

    def __repr__(self) -> str:
        return f"ObjectMasks(in {len(self.frames)} of {self._length} frames)"

    def _mask(self, place: int) -> rle.Rle:
        counts = self._counts[self._offsets[place] : self._offsets[place + 1]]
        return {"size": list(self._size), "counts": counts.decode()}
