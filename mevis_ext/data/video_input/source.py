"""The frames of a user's video that are worked on, whatever they are stored in."""

import hashlib
import math
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
from detectron2.data.transforms import ResizeShortestEdge
from torch import Tensor

from mevis_ext.common.cache import digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import digest_files
from mevis_ext.common.fingerprint import digest_code
from mevis_ext.data.frames import to_tensor
from mevis_ext.data.lazy import LazySequence
from mevis_ext.data.video_input.colors import Colors
from mevis_ext.data.video_input.store import FrameStore
from mevis_ext.data.video_input.transparency import ReadFrame, on_white
from mevis_ext.structures import Clip
from mevis_ext.structures.limits import check_frames
from mevis_ext.structures.results import VideoOrigin

# Some containers round their times to the millisecond.
_SLACK = 6e-4
# A frame that stays this many seconds past an excerpt's start or end is cut there.
HELD_SECONDS = 0.5


@dataclass(frozen=True)
class Sound:
    """
    Attributes:
        path: The file that holds a video's sound.
        start: The time there of the first frame worked on.
        lead: The seconds of sound before that, if it is the first of the whole video.
    """

    path: Path
    start: float
    lead: float = 0.0


@dataclass(frozen=True, eq=False)
class VideoSource:
    """T frames of a video, upright. None is held in memory.

    Attributes:
        name: The file's name without its extension, or the folder's name.
        frame_names: The image files' names without their extension. In a video file, each
            frame's number in the whole file, as in "00042".
        times: [T], in seconds from the first frame of the whole video.
        end_time: When the last of these frames leaves the screen. It stays while sound goes on.
        size: The height and width.
        files: The files that hold the frames.
        reader: Makes a function from an index below T to uint8 RGB [H, W, 3]. Each has its own
            place in the file, and reads forwards cheaply. What is transparent is white.
        pixel_aspect: How much wider than high a pixel is shown.
        earlier_times: Of the frames before these.
        origin: What `open_video` was asked for.
        rgba_reader: If the frames have an alpha channel, as `reader` but for [H, W, 4] as stored.
    """

    name: str
    frame_names: Sequence[str]
    times: Sequence[float]
    end_time: float
    size: tuple[int, int]
    files: Sequence[Path]
    reader: Callable[[], ReadFrame]
    pixel_aspect: float = 1.0
    earlier_times: Sequence[float] = ()
    colors: Colors = field(default_factory=Colors)
    sound: Sound | None = None
    origin: VideoOrigin | None = None
    rgba_reader: Callable[[], ReadFrame] | None = None

    def __len__(self) -> int:
        return len(self.times)

    def clip(self, min_size: int, max_size: int) -> Clip:
        """The frames as a model takes them. A `min_size` of 0 keeps their size."""
        return Clip(
            images=SourceFrames(self, min_size, max_size),
            times=[time - self.times[0] for time in self.times],
            size=self.size,
            digest=lambda: digest(self.digest, _decoding_code()),
            earlier_times=[time - self.times[0] for time in self.earlier_times],
        )

    def subset(self, chosen: Sequence[int]) -> "VideoSource":
        """The frames at these rising indices."""

        def of_chosen(reader: Callable[[], ReadFrame]) -> ReadFrame:
            read = reader()
            return lambda index: read(chosen[index])

        return replace(
            self,
            frame_names=[self.frame_names[index] for index in chosen],
            times=[self.times[index] for index in chosen],
            earlier_times=[*self.earlier_times, *self.times[: chosen[0]]],
            reader=partial(of_chosen, self.reader),
            rgba_reader=self.rgba_reader and partial(of_chosen, self.rgba_reader),
        )

    def index_at(self, time: float) -> int:
        """The frame that is on screen at this time. Before the first frame, that one."""
        index = max(bisect_right(self.times, time) - 1, 0)
        following = self.times[index + 1] if index + 1 < len(self) else math.inf
        is_rounded_down = following - time < min(_SLACK, time - self.times[index])
        return index + int(is_rounded_down)

    @cached_property
    def digest(self) -> str:
        """Names the files' content and the frames that are taken of them."""
        return hashlib.sha256(f"{digest_files(self.files)}{list(self.times)}".encode()).hexdigest()


class SourceFrames(LazySequence[Tensor]):
    """A source's frames from one decoder: resized as `Clip.images`, whole, and with their alpha."""

    def __init__(self, source: VideoSource, min_size: int = 0, max_size: int = 0) -> None:
        self._length, self._has_alpha = len(source), source.rgba_reader is not None
        self._resize = ResizeShortestEdge(min_size, max_size, "choice")
        read, channels = (source.rgba_reader or source.reader)(), 4 if self._has_alpha else 3
        self._store = store = FrameStore(read, len(source), (*source.size, channels))
        self.retain, self.move_to = store.retain, store.move_to
        self.original: ReadFrame = store.read
        if self._has_alpha:
            self.original = lru_cache(1)(on_white(store.read))

    def __len__(self) -> int:
        return self._length

    def rgba(self, frame: int) -> np.ndarray | None:
        """Returns: uint8 [H, W, 4] as stored, or None if the source has no alpha channel."""
        return self._store.read(frame) if self._has_alpha else None

    def _item(self, frame: int) -> Tensor:
        pixels = self.original(frame)
        return to_tensor(self._resize.get_transform(pixels).apply_image(pixels))


@cache
def _decoding_code() -> str:
    return digest_code(sys.modules[__package__])


@dataclass(frozen=True)
class Excerpt:
    """Which frames to work on: from `start` up to `end` seconds, at most `fps` a second."""

    fps: float | None = None
    start: float = 0.0
    end: float = math.inf

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f"fps must be above 0, but is {self.fps:g}.")
        if not 0 <= self.start < math.inf:
            raise InputError(f"start must be 0 seconds or more, but is {self.start:g}.")
        if not self.end > self.start:
            raise InputError(f"end ({self.end:g} s) must come after start ({self.start:g} s).")

    def with_held_frame(self, times: Sequence[float], length: float) -> list[float]:
        """A frame from before the start that stays long after it counts as shown at the start."""
        moved, first = list(times), bisect_left(times, self.start - _SLACK)
        if first and [*times, length][first] - self.start > HELD_SECONDS:
            moved[first - 1] = self.start
        return moved

    def choose(self, path: Path, times: Sequence[float], length: float) -> tuple[list[int], float]:
        """
        Args:
            times: Of consecutive frames, which cover the excerpt.
            length: Of the whole video, in seconds.

        Returns:
            The indices of the chosen times, and the time at which the last one's turn ends.
        """
        chosen: list[int] = []
        last_slot, end_time = -1, length
        for index, time in enumerate(times):
            if time + _SLACK >= self.end:
                end_time = time
                break
            if time + _SLACK >= self.start:
                elapsed = time - times[chosen[0]] if chosen else 0.0
                slot = index if self.fps is None else math.floor((elapsed + _SLACK) * self.fps)
                if slot > last_slot:
                    chosen.append(index)
                    last_slot = slot
        if not chosen:
            until = "on" if self.end == math.inf else f"to {self.end:g} s"
            raise InputError(
                f"{path} has no frame from {self.start:g} s {until}; it lasts {length:.2f} s."
            )
        check_frames(len(chosen))
        return chosen, self.end if end_time - self.end > HELD_SECONDS else end_time
