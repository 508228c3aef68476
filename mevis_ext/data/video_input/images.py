"""A folder of frames, a TIFF stack or one image, as a video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.frame_files import FRAME_SUFFIXES, in_natural_order, is_litter
from mevis_ext.data.frames import DECODING_ERRORS, frame_size, open_image, read_frame, seek_page
from mevis_ext.data.video_input.colors import SRGB
from mevis_ext.data.video_input.source import Excerpt, VideoSource
from mevis_ext.data.video_input.transparency import on_white

_STILL_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "HEIF", "AVIF")
_MAY_MOVE = ("PNG", "WEBP", "AVIF")
_SUBFILE_TYPE = 254


def is_still(path: Path) -> bool:
    """Whether a file is one picture. A broken one is judged by its name, for the right message."""
    try:
        with Image.open(path, formats=_STILL_FORMATS) as image:
            return not (image.format in _MAY_MOVE and getattr(image, "is_animated", False))
    except DECODING_ERRORS:
        return path.suffix.lower() in FRAME_SUFFIXES


def pages_of(path: Path) -> list[int]:
    """Those of a TIFF that are no thumbnails. Any other image has one."""
    with open_image(path) as image:
        if not isinstance(image, TiffImageFile):
            return [0]
        pages = enumerate(ImageSequence.Iterator(image))
        return [number for number, _ in pages if not image.tag_v2.get(_SUBFILE_TYPE, 0) & 1] or [0]


def image_files(folder: Path) -> list[Path]:
    """Hidden files are left out."""
    files = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in FRAME_SUFFIXES)
    return [path for path in files if not is_litter(path.name) and path.is_file()]


def frames_in(folder: Path) -> list[Path]:
    """The folder's images, with 2.png before 10.png. A JPEG or PNG stands for its original."""
    by_name: dict[str, Path] = {}
    for path in sorted(image_files(folder), key=_is_rarer):
        other = by_name.setdefault(path.stem, path)
        if other != path and _is_rarer(other) == _is_rarer(path):
            raise InputError(
                f"{folder} holds both {other.name} and {path.name}, whose masks would share a name."
            )
        if other == path and path.suffix.lower().startswith(".tif") and len(pages_of(path)) > 1:
            raise InputError(f"{path} is a stack of frames. Give it in place of its folder.")
    if not by_name:
        raise InputError(f"the folder {folder} holds no frames, such as JPEG, PNG or HEIC files.")
    return [by_name[name] for name in in_natural_order(list(by_name))]


def _is_rarer(path: Path) -> bool:
    return path.suffix.lower() not in (".jpg", ".jpeg", ".png")


def open_images(
    path: Path,
    name: str,
    files: Sequence[Path],
    fps: float,
    excerpt: Excerpt,
    pages: Sequence[int] = (0,),
) -> VideoSource:
    """Args: pages: The frames within each file."""
    frames = [(file, page) for file in files for page in pages]
    names = [file.stem if len(pages) == 1 else f"{n:05d}" for n, (file, _) in enumerate(frames)]
    times = [index / fps for index in range(len(frames))]
    chosen, end_time = excerpt.choose(path, times, len(frames) / fps)
    frames = [frames[index] for index in chosen]
    size = frame_size(str(frames[0][0]), frames[0][1])
    for file, page in frames[1:]:
        if (other := frame_size(str(file), page)) != size:
            raise InputError(
                f"the frames in {path} differ in size: {frames[0][0].name} is {size[1]}x{size[0]}, "
                f"but {f'page {page + 1}' if page else file.name} is {other[1]}x{other[0]}."
            )

    def read(index: int) -> np.ndarray:
        return read_frame(str(frames[index][0]), size, page=frames[index][1])

    def read_rgba(index: int) -> np.ndarray:
        return np.dstack([read(index), _alpha(*frames[index])])

    has_alpha = any(_has_alpha(*frame) for frame in frames)
    return VideoSource(
        name=name,
        frame_names=[names[index] for index in chosen],
        times=[times[index] for index in chosen],
        end_time=end_time,
        size=size,
        files=list(dict.fromkeys(file for file, _ in frames)),
        reader=lambda: on_white(read_rgba) if has_alpha else read,
        earlier_times=times[: chosen[0]],
        colors=SRGB,
        rgba_reader=(lambda: read_rgba) if has_alpha else None,
    )


def _has_alpha(file: Path, page: int) -> bool:
    with open_image(file) as image:
        return seek_page(image, page).has_transparency_data


def _alpha(file: Path, page: int) -> np.ndarray:
    """Returns: uint8 [H, W], upright."""
    with open_image(file) as image:
        return np.asarray(ImageOps.exif_transpose(seek_page(image, page)).convert("RGBA"))[..., 3]
