"""Decoding frames from image files, no larger than they are needed."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_avif  # noqa: F401  (It registers the format, which not every Pillow is built with.)
import pillow_heif
import simplejpeg
import torch
from PIL import Image, ImageOps
from torch import Tensor

from mevis_ext.common.errors import FrameError
from mevis_ext.common.files import digest_files
from mevis_ext.data.color.srgb import icc_transform, to_srgb
from mevis_ext.data.datasets.video import video_of
from mevis_ext.data.lazy import LazySequence
from mevis_ext.data.video_frames import files_of, is_in_video, read_video_frame
from mevis_ext.structures import Clip
from mevis_ext.structures.rle import check_size

_ORIENTATION = 0x0112
# Only still formats: PIL would hand some others, such as EPS, to an outside program.
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "GIF", "PPM", "HEIF", "AVIF")
DECODING_ERRORS = (
    OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError,
)  # fmt: skip

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


@contextmanager
def open_image(path: str | Path) -> Iterator[Image.Image]:
    """Within the block, a fault of the file becomes a `FrameError` that names it."""
    with _naming(str(path)), Image.open(path, formats=_FORMATS) as image:
        yield image


def frame_size(path: str, page: int = 0) -> tuple[int, int]:
    """The upright height and width."""
    if is_in_video(path):
        height, width, _ = read_frame(path).shape
        return height, width
    with open_image(path) as image:
        # Only of these does the header tell all. A PNG may state its orientation at its end.
        if not (image.format == "HEIF" or _is_upright_jpeg(image)):
            image = _upright(image, page)
        return check_size(image.height, image.width, "it")


def read_frame(
    path: str,
    size: tuple[int, int] | None = None,
    reduction: int = 1,
    for_resampling: bool = False,
    page: int = 0,
) -> np.ndarray:
    """
    Args:
        size: The height and width that the frame must have.
        reduction: 1, 2, 4 or 8. A pixel of the result stands for this many in each direction,
            counted from the top left. JPEG decodes faster that way.
        for_resampling: Add an unused fourth channel, with which OpenCV resamples twice as fast,
            and allow JPEG's quicker arithmetic, which is off by a level or two.
        page: Of a TIFF stack.

    Returns:
        uint8 sRGB [H, W, 3], upright.
    """
    mode = "RGBX" if for_resampling else "RGB"
    with _naming(path):
        if is_in_video(path):
            return _converted(Image.fromarray(read_video_frame(path)), size, reduction, mode)
        with open(path, "rb") as file:
            content = file.read()
        if (pixels := _decode_plain_jpeg(content, size, reduction, mode)) is not None:
            return pixels
        upright = _upright(Image.open(io.BytesIO(content), formats=_FORMATS), page)
        return _converted(to_srgb(upright, content), size, reduction, mode)


def _decode_plain_jpeg(
    content: bytes, size: tuple[int, int] | None, reduction: int, mode: str
) -> np.ndarray | None:
    """Returns: None for anything but a sound sRGB or grey JPEG that is stored upright."""
    if not content.startswith(b"\xff\xd8"):
        return None
    image = Image.open(io.BytesIO(content), formats=_FORMATS)
    profile = image.info.get("icc_profile")
    if not _is_upright_jpeg(image) or (profile and icc_transform(profile, image.mode)):
        return None
    try:
        height, width, colors, _ = simplejpeg.decode_jpeg_header(content)
        if colors not in ("YCbCr", "Gray") or size not in (None, (height, width)):
            return None
        check_size(height, width, "it")
        quickly = mode == "RGBX"
        reduced = -(-height // reduction), -(-width // reduction)
        pixels = simplejpeg.decode_jpeg(content, mode, quickly, quickly, *reduced)
    except (ValueError, KeyError) as error:
        # PIL decodes past damage in the picture's data, but may settle lesser complaints.
        if any(fault in str(error).lower() for fault in ("premature end", "bad huffman")):
            raise
        return None
    return pixels if pixels.shape[:2] == reduced else None


def _converted(
    upright: Image.Image, size: tuple[int, int] | None, reduction: int, mode: str
) -> np.ndarray:
    width, height = upright.size
    if size is not None and size != (height, width):
        raise ValueError(f"it is {width}x{height}, but its video and masks are {size[1]}x{size[0]}")
    return np.array(upright.reduce(reduction).convert(mode))


def _is_upright_jpeg(image: Image.Image) -> bool:
    return image.format == "JPEG" and image.getexif().get(_ORIENTATION, 1) == 1


def seek_page(image: Image.Image, page: int) -> Image.Image:
    """Page 0 is the picture that a file opens at, which in a HEIC need not be its first."""
    if page:
        image.seek(page)
    return image


def _upright(image: Image.Image, page: int) -> Image.Image:
    seek_page(image, page)
    check_size(image.height, image.width, "it")
    return ImageOps.exif_transpose(image)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except DECODING_ERRORS as error:
        unknown = isinstance(error, Image.UnidentifiedImageError)
        cause = "it is not an image" if unknown else getattr(error, "strerror", None) or error
        raise FrameError(f"cannot read frame {path}: {str(cause).strip()}.") from error


def to_tensor(pixels: np.ndarray) -> Tensor:
    """The first three channels of [H, W, C], as [3, H, W]."""
    planes = np.empty((3, *pixels.shape[:2]), pixels.dtype)
    unused = [np.empty_like(planes[0])] * (pixels.shape[2] - 3)
    cv2.split(np.ascontiguousarray(pixels), [*planes, *unused])
    return torch.from_numpy(planes)


class LazyFrames(LazySequence[Tensor]):
    """Frames that are decoded each time they are asked for."""

    def __init__(self, read: Callable[[int], Tensor], length: int) -> None:
        self._read, self._length = read, length

    def __len__(self) -> int:
        return self._length

    def _item(self, frame: int) -> Tensor:
        return self._read(frame)


def clip_of(mapped: dict[str, Any]) -> Clip:
    """The clip in a test-time output of the mapper."""
    fps = video_of(mapped).fps
    return Clip(
        images=mapped["image"],
        times=[frame / fps for frame in mapped["frame_idx"]],
        size=(mapped["height"], mapped["width"]),
        digest=partial(digest_files, files_of(mapped["file_names"])),
    )
