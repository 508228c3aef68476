"""How long a video file plays, which its frames' stamps do not tell."""

import math
from pathlib import Path

import av
from av.container import InputContainer

from mevis_ext.data.video_input.decoding import open_stream

_PADDING = 0.05  # Seconds by which an encoder may lengthen a sound track at either end.
_ROUNDING = 1e-3  # Seconds.


def picture_end(
    container: InputContainer, stream: av.VideoStream, last: float, duration: float
) -> float:
    """When the last frame leaves the screen, in seconds on the file's clock.

    Args:
        last: When that frame is shown.
        duration: Of its packet. The header knows better: in MP4 this is the time until the next
            packet is decoded, and in WebM it may be the usual one for a frame that is held.
    """
    name, end = container.format.name, last + duration
    if name.startswith(("mov", "avi")) and stream.duration and stream.time_base:
        stated = float(((stream.start_time or 0) + stream.duration) * stream.time_base)
        return stated if stated > last + _ROUNDING else end
    if name.startswith("matroska") and container.duration:  # That includes the sound.
        stated = container.duration / av.time_base
        return stated if stated > last + _ROUNDING and abs(stated - end) > _PADDING else end
    return end


def sound_beyond(path: Path, start: float, end: float) -> tuple[float, float]:
    """The seconds of sound before and after these times of the file's clock."""
    first, last, total = math.inf, -math.inf, 0.0
    with open_stream(path) as (container, _):
        tracks = [each for each in container.streams.audio if each.codec_context]
        for packet in container.demux(*tracks) if tracks else ():
            if packet.size and packet.pts is not None and not packet.is_discard:
                time = float(packet.pts * packet.time_base)
                seconds = float((packet.duration or 0) * packet.time_base)
                first, last, total = min(first, time), max(last, time + seconds), total + seconds
    # One damaged stamp must not add hours.
    before, after = (min(x, total) if x > _PADDING else 0.0 for x in (start - first, last - end))
    return before, after
