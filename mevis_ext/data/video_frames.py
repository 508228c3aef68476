"""A data set's frames that lie in a short video file. They are named as "clip.mp4#12"."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from os import stat
from typing import Any

import av
import numpy as np

from mevis_ext.data.lazy import LazySequence
from mevis_ext.structures.rle import check_size

_NAME = re.compile(r"(.+\.mp4)#([1-9]\d*)", re.IGNORECASE | re.DOTALL)
# A decoded frame has one converter, which threads cannot share.
_converting = threading.Lock()


@dataclass(frozen=True, slots=True)
class FramesInVideo(LazySequence[str]):
    """The names of a file's frames, which count from 1."""

    path: str
    length: int

    def __len__(self) -> int:
        return self.length

    def _item(self, frame: int) -> str:
        return f"{self.path}#{frame + 1}"


def is_in_video(name: object) -> bool:
    return bool(_NAME.fullmatch(str(name)))


def files_of(names: Iterable[str]) -> list[str]:
    """The files that hold these frames: each image, and each video once."""
    files: list[str] = []
    for name in names:
        if not (match := _NAME.fullmatch(str(name))):
            files.append(name)
        elif files[-1:] != [match[1]]:
            files.append(match[1])
    return files


def length_and_rate(path: str) -> tuple[int, float]:
    """The file's frames, and their number a second. It decodes none."""
    with _open(path) as container:
        stream = container.streams.video[0]
        packets = container.demux(stream)
        length = sum(packet.size > 0 and not packet.is_discard for packet in packets)
        return length, float(stream.average_rate or 0)


def read_video_frame(name: str) -> np.ndarray:
    """Returns: uint8 RGB [H, W, 3]. Raises: OSError or ValueError, with the cause alone."""
    path, _, number = name.rpartition("#")
    with _converting:
        frames = _decoded(path, stat(path).st_mtime_ns)
        if int(number) > len(frames):
            raise ValueError(f"only {len(frames)} frames of its video can be decoded")
        return frames[int(number) - 1].to_ndarray(format="rgb24", threads=1)


@lru_cache(maxsize=1)  # A video's frames are asked for together, and in any order.
def _decoded(path: str, modified_ns: int) -> list[av.VideoFrame]:
    """All frames, up to the first damaged one."""
    frames = []
    with _open(path) as container:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        check_size(decoder.height, decoder.width, "it")
        decoder.thread_count = 1  # Loader workers already fill the cores.
        try:
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    break
                frames.append(frame)
        except av.FFmpegError:
            pass
    return frames


@contextmanager
def _open(path: str) -> Iterator[Any]:
    try:
        # Only as MP4, so that no playlist in its place can make FFmpeg open something else.
        with av.open(f"file:{path}", format="mp4") as container:
            if not container.streams.video:
                raise ValueError("it holds no video")
            yield container
    except av.FFmpegError as error:
        raise ValueError(f"it is no readable MP4 video: {error.strerror}") from None
