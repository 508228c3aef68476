"""Telling a video file that was cut off. FFmpeg would read it as a shorter video.

Each container is a chain of parts that state their length, so the last must end within the file.
PyAV cannot stand in: a cut GIF gives no sign at all, and a cut WebM or MKV only a line in FFmpeg's
log, which the whole process shares.
"""

import struct
from pathlib import Path
from typing import BinaryIO

_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"skip", b"wide", b"uuid", b"sidx")
_MATROSKA = b"\x1a\x45\xdf\xa3"
_MATROSKA_SEGMENT = 0x18538067


def is_cut_off(path: Path) -> bool:
    """Judges MP4, MOV, WebM, MKV, AVI and GIF. Other formats pass."""
    size = path.stat().st_size
    with open(path, "rb") as file:
        head = _read(file, 0, 13)
        try:
            if head[4:8] in _MP4_BOXES:
                return _mp4_end(file) > size
            if head.startswith(_MATROSKA):
                return _matroska_end(file, size) > size
            if head.startswith(b"RIFF"):
                return _riff_end(file) > size + 1  # The padding to an even length may be missing.
            if head.startswith(b"GIF8"):
                return _gif_end(file) > size
        except (IndexError, struct.error, OverflowError):  # It ends within a part's header.
            return True
    return False


def _read(file: BinaryIO, place: int, count: int) -> bytes:
    if place >= file.seek(0, 2):
        return b""
    file.seek(place)
    return file.read(count)


def _mp4_end(file: BinaryIO) -> int:
    place = 0
    # Cameras append data of their own, so an unknown box ends the chain.
    while (header := _read(file, place, 16))[4:8] in _MP4_BOXES:
        (length,) = struct.unpack_from(">I", header)
        if length == 1:
            (length,) = struct.unpack_from(">Q", header, 8)
        if length < 8:  # 0 means up to the end of the file.
            break
        place += length
    return place


def _riff_end(file: BinaryIO) -> int:
    place = 0
    while (header := _read(file, place, 8)).startswith(b"RIFF"):
        (length,) = struct.unpack_from("<I", header, 4)
        if length == 0xFFFFFFFF:  # Written to a pipe.
            break
        place += 8 + length + length % 2
    return place


def _matroska_end(file: BinaryIO, size: int) -> int:
    place = 0
    while place < size and (header := _read(file, place, 12))[0]:
        id_width = 9 - header[0].bit_length()
        width = 9 - header[id_width].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[id_width : id_width + width], "big") & unknown
        place += id_width + width
        # A live recording does not know the length of its outer parts, so step into those.
        if length != unknown:
            place += length
            if int.from_bytes(header[:id_width], "big") == _MATROSKA_SEGMENT:
                break
    return place


def _gif_end(file: BinaryIO) -> int:
    def palette_after(flags_at: int) -> int:
        flags = _read(file, flags_at, 1)[0]
        return 3 * (2 << (flags & 7)) if flags & 128 else 0

    place = 13 + palette_after(10)
    while (kind := _read(file, place, 1)) in (b"!", b","):
        place += 2 if kind == b"!" else 11 + palette_after(place + 9)
        while length := _read(file, place, 1)[0]:
            place += 1 + length
        place += 1
    return place
