"""Small videos of every kind, whose frames show their own number."""

from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
from PIL import Image

from mevis_ext.data.video_input import decoding, video_file
from mevis_ext.visualization.mp4 import browser_encoding
from mevis_ext.visualization.video_writer import Playback, video_writer

_BITS = 7


def numbered_frame(number, size=(48, 70)):
    """Grey, with the number in binary as black and white bars along the top."""
    frame = np.full((*size, 3), 120, np.uint8)
    bits = number >> (np.arange(size[1]) * _BITS // size[1]) & 1
    frame[: size[0] // 4] = 255 * bits[:, None]
    return frame


def number_in(frame):
    columns = ((np.arange(_BITS) + 0.5) * frame.shape[1] / _BITS).astype(int)
    bits = frame[frame.shape[0] // 8, columns].mean(axis=1) > 127
    return sum(int(bit) << place for place, bit in enumerate(bits))


def numbered_frames(count, size=(48, 70)):
    return [numbered_frame(number, size) for number in range(count)]


def write_video(
    path,
    frames,
    codec="libx264",
    pix_fmt="yuv420p",
    *,
    fps=10,
    times=None,
    prepare=None,
    beep=None,
    matrix=None,
    **options,
):
    """
    Args:
        times: Each frame's, in seconds, for a variable frame rate.
        prepare: Called with the stream before anything is written.
        beep: When a tenth of a second of sound begins, in three seconds of silence.
        matrix: What the pixels are converted by, whatever the file says.
        options: For the encoder, or for the container if they are its own.
    """
    muxing = {key: options.pop(key) for key in ("movflags", "live") if key in options}
    tick = Fraction(1, 1000) if times else 1 / Fraction(fps)
    with av.open(f"file:{path}", "w", options=muxing) as container:
        stream = container.add_stream(codec, Fraction(fps), {"g": "12", **options})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.time_base = pix_fmt, tick
        if prepare:
            prepare(stream)
        if beep is not None:
            _add_beep(container, beep)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            if matrix:
                frame = frame.reformat(format=pix_fmt, dst_colorspace=matrix)
            frame.pts, frame.time_base = round(times[number] / tick) if times else number, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def count_decoding(monkeypatch):
    """From now on, the `frames` that are decoded, and the `starts` at a file's top or by a seek."""
    counted, decode = SimpleNamespace(frames=0, starts=0), decoding.decode

    def counting(*arguments):
        counted.starts += 1
        for frame in decode(*arguments):
            counted.frames += 1
            yield frame

    for module in (decoding, video_file):
        monkeypatch.setattr(module, "decode", counting)
    return counted


def mp4_writer(path, size, times, end_time, pixel_aspect=1.0):
    """The product's writer of overlays, for frames that come from no file."""
    return video_writer(path, browser_encoding(size), Playback(size, times, end_time, pixel_aspect))


def _add_beep(container, start):
    stream, seconds = container.add_stream("aac", 44100, layout="mono"), np.arange(132300) / 44100
    wave = np.sin(6000 * seconds) * (abs(seconds - start - 0.05) < 0.05)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32) / 2, "fltp", "mono")
    frame.sample_rate, frame.pts = 44100, 0
    container.mux(stream.encode(frame) + stream.encode())


def beep_in(path):
    """When the sound begins, counted from the first frame."""
    with av.open(f"file:{path}") as container:
        first = next(container.decode(video=0)).time
    with av.open(f"file:{path}") as container:
        floats = av.AudioResampler("fltp")
        for frame in (x for each in container.decode(audio=0) for x in floats.resample(each)):
            if len(loud := np.flatnonzero(abs(frame.to_ndarray()[0]) > 0.2)):
                return frame.time + loud[0] / frame.sample_rate - first


def write_gif(path, frames, milliseconds=100):
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, duration=milliseconds)
    return path


def write_folder(folder, frames, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / name.format(number))
    return folder


def write_sound(path, codec="aac"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 48000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 9600), np.float32), "fltp", "mono")
        frame.sample_rate = 48000
        container.mux(stream.encode(frame) + stream.encode())
    return path


def read_video(path):
    """Returns: The RGB frames, their times, and the video's length in seconds."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(video=0))
        pixels = [frame.to_ndarray(format="rgb24") for frame in frames]
        return pixels, [frame.time for frame in frames], container.duration / av.time_base


# By code point, from linear sRGB to BT.2020 and to Display P3.
WIDE_GAMUTS = {
    9: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    12: [[0.8225, 0.1775, 0.0], [0.0332, 0.9668, 0.0], [0.0171, 0.0724, 0.9105]],
}


def write_wide_gamut(path, frames, primaries, shown):
    """With a strip on the right that looks like the sRGB colour `shown`. Returns its values."""
    stored = (255 * (WIDE_GAMUTS[primaries] @ (shown / 255) ** 2.2) ** (1 / 2.2)).round()
    for frame in frames:
        frame[:, -16:] = stored

    def tag(stream):
        stream.codec_context.color_primaries = primaries

    write_video(path, frames, "ffv1", "bgr0", prepare=tag)
    return stored
