"""Getting frames out of a video file with PyAV, upright and in any order."""

import struct
from bisect import bisect_right
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input.colors import RgbConverter, is_convertible
from mevis_ext.data.video_input.deinterlacing import deinterlaced
from mevis_ext.structures.rle import check_size

# Only formats that hold their own data. A playlist or a concat script could name a URL or
# another file, whatever its extension. Sound formats are let in to be refused by name.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,gif,apng,webp_anim,mpegts,mpeg,flv,asf,ogg,h264,hevc,"
    "m4v,mpegvideo,ivf,yuv4mpegpipe,mp3,wav,flac,aac,aiff",
    "protocol_whitelist": "file",
}
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_SEEK_COST = 16  # A seek takes about as long as decoding this many frames.


class MissingFrameError(InputError):
    """The decoder dropped a damaged frame without a word, which would shift all after it."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged: one of its frames cannot be decoded. "
            "open_video(..., check=True) leaves such frames out."
        )


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Opens the file's video stream. Within the block, FFmpeg's errors become `InputError`."""
    try:
        container = av.open(f"file:{path.absolute()}", options=dict(_OPTIONS))
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is not a video or an image that can be read. "
            "It must be an undamaged MP4, MOV, WebM, AVI, GIF, JPEG, PNG or HEIC."
        ) from error
    with container:
        cover = av.stream.Disposition.attached_pic
        streams = [each for each in container.streams.video if not each.disposition & cover]
        if not streams:
            holds = "only sound, and no" if container.streams.audio else "no"
            raise InputError(f"{path} holds {holds} video.")
        best = container.streams.best("video")
        stream = next((each for each in streams if each is best), streams[0])
        if stream.codec_context is None:
            raise InputError(f"{path} is in a video codec that cannot be decoded.")
        stream.codec_context.thread_type = "AUTO"
        try:
            yield container, stream
        except GeneratorExit:  # A reader left open ends after PyAV's classes, as Python exits.
            raise
        except av.FFmpegError as error:
            raise InputError(f"{path} is damaged: {error.strerror}.") from error


def packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The stream's packets, each with a `pts` that is the same however it was reached."""
    # AVI stores only the order of decoding. FFmpeg's guess at the rest changes after a seek.
    guessed = container.format.name == "avi"
    for packet in container.demux(stream):
        if packet.size:
            if guessed or packet.pts is None:
                packet.pts = packet.dts
            yield packet


def alpha_decoder(stream: av.VideoStream) -> av.VideoCodecContext | None:
    """For WebM that stores alpha beside its frames, which the stream's own decoder drops."""
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    name = _ALPHA_DECODERS.get(stream.codec_context.name)
    if name is None or tags.get("alpha_mode") != "1":
        return None
    if name not in av.codecs_available:
        raise InputError(f"this PyAV lacks {name}, which reads transparency. That of PyPI has it.")
    return cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))


def decode(decoder: av.VideoCodecContext, encoded: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
    for packet in chain(encoded, [None]):  # None asks for the frames that the decoder holds back.
        yield from decoder.decode(packet)


def check_frame(path: Path, frame: av.VideoFrame) -> None:
    if not is_convertible(frame):
        raise InputError(
            f"{path} is in a colour space that cannot be converted to RGB (matrix "
            f"{frame.colorspace} of ITU-T H.273). Export it again in BT.709."
        )
    check_size(frame.height, frame.width, str(path))


@dataclass(frozen=True)
class Orientation:
    """How a stored frame is turned and mirrored for display."""

    transpose: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # The matrix takes (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        transpose = abs(b) > abs(a)
        down, across = (b, c) if transpose else (d, a)
        return cls(transpose, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        turned = pixels.swapaxes(0, 1) if self.transpose else pixels
        return np.ascontiguousarray(turned[:: self.row_step, :: self.column_step])


class FrameReader:
    """Reads frames by position: their count from the first that `first_packet` leads to.

    Time stamps may be missing or out of order, so frames are counted. After a seek, the count is
    picked up again at a known key frame.
    """

    def __init__(
        self,
        path: Path,
        first_packet: int,
        key_frames: Mapping[int, int],
        promised: list[int],
        orientation: Orientation,
        to_rgb: RgbConverter,
    ) -> None:
        """
        Args:
            key_frames: From the `pts` of each key frame to its position, rising.
            promised: Each position's `pts`, if only the packets have told of the frames.
        """
        self._path, self._first_packet, self._orientation = path, first_packet, orientation
        self._key_frames, self._promised = key_frames, promised
        self._key_stamps, self._key_positions = list(key_frames), list(key_frames.values())
        self._to_rgb = to_rgb
        self._frames: Generator[tuple[int, av.VideoFrame], None, None] | None = None
        self._position, self._frame = -1, av.VideoFrame()
        self._before: av.VideoFrame | None = None
        self._ahead: tuple[int, av.VideoFrame] | None = None  # Decoded, and not yet stepped to.

    def read(self, position: int) -> np.ndarray:
        """Returns: uint8 RGB or RGBA [H, W, C], upright and not interlaced."""
        self._go_to(position)
        check_frame(self._path, frame := self._frame)
        if frame.interlaced_frame:
            if position and self._before is None:  # A seek has landed on it.
                self._go_to(position - 1)
                self._go_to(position)
            self._ahead = self._step()
            frame = deinterlaced(self._before, self._frame, self._ahead and self._ahead[1])
        return self._orientation.apply(self._to_rgb(frame))

    def _go_to(self, position: int) -> None:
        key = bisect_right(self._key_positions, position) - 1
        far_ahead = key >= 0 and self._key_positions[key] > self._position + _SEEK_COST
        if position < self._position or far_ahead:
            self._frames = None
        # Some formats land past the key frame that is asked for, so earlier ones are tried.
        starts = [self._key_stamps[each] for each in (key, key - 1) if each > 0]
        found = self._advance(position) or any(
            self._restart(at, position) for at in [*starts, None]
        )
        if not found and self._promised:
            raise MissingFrameError(self._path)
        if not found:
            raise InputError(f"{self._path} changed while it was being read.")

    def _restart(self, stamp: int | None, position: int) -> bool:
        self._frames = _frames_from(self._path, stamp, self._first_packet, self._key_frames)
        self._position, self._ahead = -1, None
        try:
            return self._advance(position)
        except InputError:
            self._frames = None
            if stamp is None or (self._promised and self._position >= 0):
                raise
            return False  # The file cannot seek.

    def _advance(self, position: int) -> bool:
        if self._frames is None:
            return False
        while self._position < position and (step := self._step()):
            place, frame = step
            if self._promised and [frame.pts] != self._promised[place : place + 1]:
                self._frames = None
                raise MissingFrameError(self._path)
            self._before = self._frame if self._position >= 0 else None
            self._position, self._frame = step
        return self._position == position

    def _step(self) -> tuple[int, av.VideoFrame] | None:
        ahead, self._ahead = self._ahead, None
        return ahead or next(self._frames or iter(()), None)


def _frames_from(
    path: Path, stamp: int | None, first_packet: int, key_frames: Mapping[int, int]
) -> Generator[tuple[int, av.VideoFrame], None, None]:
    """Frames with their positions: from the key frame at `stamp`, or from position 0."""
    with open_stream(path) as (container, stream):
        decoder = alpha_decoder(stream) or stream.codec_context
        if stamp is None:
            encoded: Iterator[av.Packet] = islice(packets(container, stream), first_packet, None)
            yield from enumerate(decode(decoder, encoded))
            return
        container.seek(stamp, stream=stream)
        encoded = dropwhile(lambda packet: not packet.is_keyframe, packets(container, stream))
        frames = decode(decoder, encoded)
        for frame in frames:
            is_key = frame.key_frame or decoder.name in _ALPHA_DECODERS.values()  # They mark none.
            if is_key and frame.pts is not None and frame.pts in key_frames:
                yield from enumerate(chain([frame], frames), key_frames[frame.pts])
