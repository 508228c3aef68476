"""Writing an MP4 file that browsers play."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from mevis_ext.common.errors import InputError

_TICKS = 90_000  # In a second. The common frame rates all divide it.
_MAX_SIDE = 4096  # Hardware decoders stop here.
_BT709, _LIMITED_RANGE = 1, 1
# By preference. FFmpeg builds without GPL code lack the first. None may reorder frames, which
# would make the file misstate its length when the frame rate varies.
_ENCODERS = {
    "libx264": {"preset": "veryfast", "tune": "zerolatency", "crf": "20"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "crf": "28"},
}


@contextmanager
def mp4_writer(
    path: Path,
    size: tuple[int, int],
    times: Sequence[float],
    end_time: float,
    pixel_aspect: float = 1.0,
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that adds the next frame, uint8 RGB [H, W, 3].

    An odd height or width grows by one pixel, as browsers need even ones.

    Args:
        size: The frames' height and width.
        times: When each frame appears, in seconds. The file begins with the first.
        end_time: When the last one goes.
    """
    ticks = (round((time - times[0]) * _TICKS) for time in (*times, end_time))
    stamps = list(accumulate(ticks, lambda before, tick: max(tick, before + 1)))
    durations = {start: end - start for start, end in pairwise(stamps)}
    waiting = iter(durations)
    scale = min(1.0, _MAX_SIDE / max(size))
    height, width = (max(1, round(side * scale)) for side in size)
    codec = next((name for name in _ENCODERS if name in av.codecs_available), None)
    if codec is None:
        raise InputError(f"this PyAV has no encoder for browsers: {' or '.join(_ENCODERS)}.")

    target = f"file:{path.absolute()}"
    with av.open(target, "w", format="mp4", options={"movflags": "faststart"}) as container:
        rate = max(Fraction(len(times) * _TICKS, stamps[-1]).limit_denominator(1001), Fraction(1))
        stream = container.add_stream(codec, rate, dict(_ENCODERS[codec]))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = height + height % 2, width + width % 2
        encoder.pix_fmt, encoder.bit_rate = "yuv420p", 0
        encoder.time_base = stream.time_base = Fraction(1, _TICKS)
        encoder.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
        # Untagged, a browser guesses the colours from the size.
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        encoder.color_range = _LIMITED_RANGE

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations[packet.pts or 0]
                container.mux(packet)

        def write(pixels: np.ndarray) -> None:
            if scale < 1:
                pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
            pixels = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709")
            frame.pts, frame.time_base = next(waiting), Fraction(1, _TICKS)
            encode(frame)

        yield write
        encode(None)
