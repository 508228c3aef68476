"""Masks stored as PNG: label maps of several objects, and one sentence's binary masks."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from mevis_ext.common.errors import FrameError, InputError
from mevis_ext.data.datasets.masks import LazyMasks
from mevis_ext.structures import rle
from mevis_ext.structures.rle import MAX_PIXELS, Rle

MAX_FILE_BYTES = 64 << 20
VOID = 255  # DAVIS's label for pixels that were left unlabelled.
_AMBIGUOUS = "so it is ambiguous which pixels are the object. Save masks as 0 and 255"


def read_limited(file: IO[bytes], stated_bytes: int) -> bytes:
    if stated_bytes > MAX_FILE_BYTES:
        raise InputError(f"its {stated_bytes:,} bytes are past the limit of {MAX_FILE_BYTES:,}")
    return file.read(stated_bytes)


def read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            return read_limited(file, os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None


def encode_png(mask: np.ndarray) -> bytes:
    """A boolean [H, W] mask as the benchmarks want it: 8-bit grey, 0 or 255."""
    return cv2.imencode(".png", mask.view(np.uint8) * np.uint8(255))[1].tobytes()


def decode_labels(content: bytes) -> np.ndarray:
    """Returns: uint8 [H, W], each pixel's object."""
    image = _open_png(content)
    if image.mode not in ("P", "L", "1"):
        raise InputError(f"it is {image.mode}, which has no object numbers. It must have a palette")
    return np.asarray(image).astype(np.uint8, copy=False)


def decode_binary(content: bytes) -> np.ndarray:
    """Reads 0/1, 0/255, 1-bit, palette and colour PNGs. Returns: bool [H, W]."""
    image = _open_png(content)
    if image.mode == "P":
        return _from_palette(image)
    pixels = np.asarray(image)
    if image.mode == "1":
        return pixels.view(np.uint8) != 0  # PIL's booleans hold 255, which NumPy's must not.
    if pixels.ndim == 2:
        return _from_grey(pixels)
    planes = list(cv2.split(pixels))
    alpha = planes.pop() if image.mode.endswith("A") else None
    mask = _from_colour(planes)
    if alpha is not None and alpha.min() < 255 and not np.array_equal(_from_grey(alpha), mask):
        raise InputError(f"its transparency and its colours disagree, {_AMBIGUOUS}")
    return mask


def _open_png(content: bytes) -> Image.Image:
    if not content.startswith(b"\x89PNG"):
        raise InputError("it is not a PNG image")
    try:
        image = PngImageFile(io.BytesIO(content))
        if image.width * image.height <= MAX_PIXELS:
            PngImageFile(io.BytesIO(content)).verify()  # Decoding alone skips the checksums.
            image.load()
            return image
    except (OSError, ValueError, SyntaxError, EOFError, IndexError) as error:
        raise InputError(f"it is damaged: {error}") from None
    raise InputError(
        f"its {image.width}x{image.height} pixels are past the limit of {MAX_PIXELS:,}"
    )


def _from_grey(pixels: np.ndarray) -> np.ndarray:
    mask, top = pixels != 0, int(pixels.max())
    is_full_scale = top in (1, 255, np.iinfo(pixels.dtype).max)
    if top and not (is_full_scale and np.array_equal(mask, pixels == top)):
        raise InputError(f"it has grey levels, {_AMBIGUOUS}")
    return mask


def _from_colour(planes: Sequence[np.ndarray]) -> np.ndarray:
    if all(np.array_equal(plane, planes[0]) for plane in planes[1:]):
        return _from_grey(planes[0])
    mask = (planes[0] | planes[1] | planes[2]) != 0
    if any(np.ptp(plane[mask]) for plane in planes):
        raise InputError(f"it has several colours besides black, {_AMBIGUOUS}")
    return mask


def _from_palette(image: Image.Image) -> np.ndarray:
    indices = np.asarray(image)
    palette = np.zeros((256, 3), np.uint8)
    listed = np.array(image.getpalette() or [], np.uint8).reshape(-1, 3)[:256]
    palette[: len(listed)] = listed
    used = np.flatnonzero(image.histogram())
    colours = palette[used]
    if not palette.any() or np.count_nonzero(~colours.any(axis=1)) > 1:
        # The colours do not tell its pixels apart, so only the indices can.
        return _from_grey(indices)
    # PNG optimisers reorder palettes, so the background is what is black, not what is first.
    is_object = np.zeros(256, bool)
    if (colours == colours[:, :1]).all():
        is_object[used] = _from_grey(colours[:, 0])
    else:
        is_object[used] = colours.any(axis=1)
        if is_object[0] and is_object[used].all() and len(used) > 1:
            raise InputError(f"its palette has no black background, {_AMBIGUOUS}")
    return cv2.LUT(indices, is_object.view(np.uint8)).view(bool)


@dataclass(frozen=True)
class PaletteMasks(LazyMasks):
    """One object of a video's label maps, which are read when asked for."""

    files: Sequence[str] = field(repr=False)
    label: int

    def __len__(self) -> int:
        return len(self.files)

    def _item(self, frame: int) -> Rle | None:
        return read_label_map(self.files[frame]).masks.get(self.label)


@dataclass(frozen=True)
class LabelMap:
    size: tuple[int, int]
    masks: dict[int, Rle]


def read_label_map(path: str) -> LabelMap:
    try:
        status = os.stat(path)
        return _read_label_map(path, status.st_mtime_ns, status.st_size)
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", error)
        raise FrameError(f"cannot use the mask {path}: {cause}.") from None


@lru_cache(maxsize=512)  # All of a video's objects and sentences ask for the same files.
def _read_label_map(path: str, *version: int) -> LabelMap:
    labels = decode_labels(read_file(path))
    columns = cv2.transpose(labels).T
    present = np.flatnonzero(cv2.calcHist([labels], [0], None, [256], [0, 256])).tolist()
    masks: dict[int, Rle] = {label: rle.encode(columns == label) for label in present if label}
    return LabelMap((labels.shape[0], labels.shape[1]), masks)


def as_label(number: int) -> int:
    if not 0 < number < VOID:
        raise InputError(f"object {number} cannot be in a palette, whose objects are 1 to 254")
    return number
