"""Writing a video at given times, with its source's pixel shape, colours and sound."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input.colors import Colors
from mevis_ext.data.video_input.source import Sound, VideoSource
from mevis_ext.visualization.sound import SoundWriter

_TICKS = 120_000  # In a second. The common frame rates all divide it, 29.97 and 23.976 too.
_LONGEST_FRAME = 2**30  # In ticks. MP4 has 31 bits for it, so a time-lapse gets a slower clock.


@dataclass(frozen=True)
class VideoEncoding:
    """FFmpeg's names. Reordered frames would make a file of variable rate misstate its length."""

    container: str
    codec: str
    layout: str
    sound_codec: str
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Playback:
    """How frames are shown. The attributes are those of a `VideoSource`."""

    size: tuple[int, int]
    times: Sequence[float]
    end_time: float
    pixel_aspect: float = 1.0
    colors: Colors = field(default_factory=Colors)
    sound: Sound | None = None

    @classmethod
    def of(cls, source: VideoSource) -> "Playback":
        return cls(*(getattr(source, name) for name in cls.__dataclass_fields__))


@contextmanager
def video_writer(
    path: Path, encoding: VideoEncoding, playback: Playback, lead: float = 0.0
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that adds the next frame, uint8 RGB [H, W, 3] or RGBA.

    Args:
        lead: The seconds of sound before the first frame.
    """
    if encoding.codec not in av.codecs_available:
        raise InputError(f"this PyAV lacks the encoder {encoding.codec}. That of PyPI has it.")
    edges = np.array([*playback.times, playback.end_time]) - playback.times[0] + lead
    longest = max(np.diff(edges).max(), 1)
    if not (clock := min(_TICKS, int(_LONGEST_FRAME / longest))):
        raise InputError(f"a video cannot show one frame for {longest:g} seconds.")
    ticks = (round(edge * clock) for edge in edges.tolist())
    stamps = list(accumulate(ticks, lambda before, tick: max(tick, before + 1)))
    durations = {start: end - start for start, end in pairwise(stamps)}
    waiting, reformatter = iter(durations), VideoReformatter()
    (height, width), aspect = playback.size, playback.pixel_aspect
    options = {}
    if encoding.container in ("mp4", "mov"):
        options = {"movflags": "faststart", "video_track_timescale": str(clock)}
    if encoding.container == "webm":  # PyAV cannot state a pixel's shape there.
        width, aspect = max(1, round(width * aspect)), 1
    with av.open(f"file:{path.absolute()}", "w", encoding.container, options) as container:
        rate = Fraction(len(durations) * clock, stamps[-1] - stamps[0]).limit_denominator(1001)
        stream = container.add_stream(
            encoding.codec, max(rate, Fraction(1)), dict(encoding.options)
        )
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = height, width
        encoder.pix_fmt, encoder.bit_rate = encoding.layout, 0
        encoder.time_base = stream.time_base = Fraction(1, clock)
        encoder.sample_aspect_ratio = Fraction(aspect).limit_denominator(1000)
        playback.colors.tag(encoder)
        sound = playback.sound and SoundWriter(
            container,
            encoding.sound_codec,
            replace(playback.sound, start=playback.sound.start - lead),
            stamps[-1] / clock,
        )

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations[stamp := packet.pts or 0]
                container.mux(packet)
                if sound:
                    sound.write_until(stamp / clock)

        def write(pixels: np.ndarray) -> None:
            pixels = cv2.resize(pixels, (width, height))
            frame = playback.colors.to_yuv(pixels, encoding.layout, reformatter)
            frame.pts, frame.time_base = next(waiting), Fraction(1, clock)
            encode(frame)

        yield write
        encode(None)
        if sound:
            sound.finish()
