"""Decoding frames from image files, no larger than they are needed."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, overload

import cv2
import numpy as np
import simplejpeg
import torch
from PIL import Image, ImageOps
from torch import Tensor

from mevis_ext.common.errors import FrameError
from mevis_ext.common.files import digest_files
from mevis_ext.data.datasets.video import video_of
from mevis_ext.structures import Clip
from mevis_ext.structures.rle import MAX_PIXELS

_ORIENTATION = 0x0112
_TURNED = (5, 6, 7, 8)
# Only still formats: PIL would hand some others, such as EPS, to an outside program.
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "PPM")
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


def frame_size(path: str) -> tuple[int, int]:
    """The upright height and width, from the file's header."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            return _upright_size(image)
    except _DECODING_ERRORS as error:
        raise _unreadable(path, error) from error


def read_frame(
    path: str, size: tuple[int, int] | None = None, reduction: int = 1, for_resampling: bool = False
) -> np.ndarray:
    """
    Args:
        size: The height and width that the frame must have.
        reduction: 1, 2, 4 or 8. A pixel of the result stands for this many in each direction,
            counted from the top left. JPEG decodes faster that way.
        for_resampling: Add an unused fourth channel, with which OpenCV resamples twice as fast,
            and allow JPEG's quicker arithmetic, which is off by a level or two.

    Returns:
        uint8 RGB [H, W, 3], upright.
    """
    try:
        with open(path, "rb") as file:
            content = file.read()
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
        found = _upright_size(image)
        pixels = (
            _decode(image, content, reduction, for_resampling) if size in (None, found) else None
        )
    except _DECODING_ERRORS as error:
        raise _unreadable(path, error) from error
    if pixels is None:
        assert size is not None
        raise FrameError(
            f"frame {path} is {found[1]}x{found[0]}, but its video and masks are "
            f"{size[1]}x{size[0]}."
        )
    return pixels


def _decode(image: Image.Image, content: bytes, reduction: int, for_resampling: bool) -> np.ndarray:
    mode = "RGBX" if for_resampling else "RGB"
    if image.format == "JPEG" and image.mode in ("RGB", "L") and _orientation(image) == 1:
        height, width = -(-image.height // reduction), -(-image.width // reduction)
        try:
            pixels = simplejpeg.decode_jpeg(
                content,
                mode,
                fastdct=for_resampling,
                fastupsample=reduction > 1,
                min_height=height,
                min_width=width,
            )
            if pixels.shape[:2] == (height, width):
                return pixels
        except ValueError as error:
            # PIL decodes past damage in the picture's data, but may settle lesser complaints.
            if "premature end" in str(error).lower() or "bad huffman" in str(error).lower():
                raise
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white.
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return np.array(upright.convert("RGB").reduce(reduction).convert(mode))


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(_ORIENTATION, 1) if "exif" in image.info else 1


def _upright_size(image: Image.Image) -> tuple[int, int]:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}x{height} is past the limit of {MAX_PIXELS:,} pixels")
    return (width, height) if _orientation(image) in _TURNED else (height, width)


def _unreadable(path: str, error: Exception) -> FrameError:
    unknown = isinstance(error, Image.UnidentifiedImageError)
    cause = "it is not an image" if unknown else getattr(error, "strerror", None) or error
    return FrameError(f"cannot read frame {path}: {cause}.")


def to_tensor(pixels: np.ndarray) -> Tensor:
    """The first three channels of [H, W, C], as [3, H, W]."""
    planes = np.empty((3, *pixels.shape[:2]), pixels.dtype)
    unused = [np.empty_like(planes[0])] * (pixels.shape[2] - 3)
    cv2.split(np.ascontiguousarray(pixels), [*planes, *unused])
    return torch.from_numpy(planes)


class LazyFrames(Sequence[Tensor]):
    """Frames that are decoded each time they are asked for."""

    def __init__(self, read: Callable[[int], Tensor], length: int) -> None:
        self._read, self._length = read, length

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Tensor: ...
    @overload
    def __getitem__(self, index: slice) -> list[Tensor]: ...
    def __getitem__(self, index: int | slice) -> Tensor | list[Tensor]:
        chosen = range(self._length)[index]
        return [self._read(i) for i in chosen] if isinstance(chosen, range) else self._read(chosen)


def clip_of(mapped: dict[str, Any]) -> Clip:
    """The clip in a test-time output of the mapper."""
    fps = video_of(mapped).fps
    return Clip(
        images=mapped["image"],
        times=[frame / fps for frame in mapped["frame_idx"]],
        size=(mapped["height"], mapped["width"]),
        digest=partial(digest_files, mapped["file_names"]),
    )
