"""Writing an MP4 file that browsers play."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import av
import numpy as np

from mevis_ext.visualization.video_writer import Encoding, Playback, video_writer

_H264 = {"preset": "veryfast", "tune": "zerolatency", "crf": "20"}
_VP9 = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "crf": "28"}


def browser_encoding(size: tuple[int, int]) -> Encoding:
    # The H.264 that browsers play has no odd sizes, and FFmpeg without GPL code cannot write it.
    if size[0] % 2 or size[1] % 2 or "libx264" not in av.codecs_available:
        return Encoding("mp4", "libvpx-vp9", "yuv420p", "aac", _VP9)
    return Encoding("mp4", "libx264", "yuv420p", "aac", _H264)


def mp4_writer(
    path: Path,
    size: tuple[int, int],
    times: Sequence[float],
    end_time: float,
    pixel_aspect: float = 1.0,
) -> AbstractContextManager[Callable[[np.ndarray], None]]:
    """`video_writer` for frames that come from no file."""
    return video_writer(path, browser_encoding(size), Playback(size, times, end_time, pixel_aspect))
