"""A folder of frames, or one image, as a video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.frame_files import FRAME_SUFFIXES, in_natural_order, is_litter
from mevis_ext.data.frames import frame_size, read_frame
from mevis_ext.data.video_input.source import Excerpt, VideoSource

_STILL_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")


def is_still(path: Path) -> bool:
    """Whether a file is one picture. A broken one is judged by its name, for the right message."""
    try:
        with Image.open(path, formats=_STILL_FORMATS) as image:
            return not (image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False))
    except (OSError, ValueError, Image.DecompressionBombError):
        return path.suffix.lower() in FRAME_SUFFIXES


def frames_in(folder: Path) -> list[Path]:
    """The folder's JPEG and PNG files, with 2.png before 10.png. Hidden files are left out."""
    by_name: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if is_litter(path.name) or path.suffix.lower() not in FRAME_SUFFIXES or not path.is_file():
            continue
        if (other := by_name.setdefault(path.stem, path)) != path:
            raise InputError(
                f"{folder} holds both {other.name} and {path.name}, whose masks would share a name."
            )
    if not by_name:
        raise InputError(f"the folder {folder} holds no JPEG or PNG frames.")
    return [by_name[name] for name in in_natural_order(list(by_name))]


def open_images(
    path: Path, name: str, files: Sequence[Path], fps: float, excerpt: Excerpt
) -> VideoSource:
    times = [index / fps for index in range(len(files))]
    chosen, end_time = excerpt.choose(path, times, len(files) / fps)
    files = [files[index] for index in chosen]
    size = frame_size(str(files[0]))
    for file in files[1:]:
        if (other := frame_size(str(file))) != size:
            raise InputError(
                f"the frames in {path} differ in size: {files[0].name} is {size[1]}x{size[0]}, "
                f"but {file.name} is {other[1]}x{other[0]}."
            )

    def read(index: int) -> np.ndarray:
        return read_frame(str(files[index]), size)

    return VideoSource(
        name=name,
        frame_names=[file.stem for file in files],
        times=[times[index] for index in chosen],
        end_time=end_time,
        size=size,
        files=files,
        reader=lambda: read,
        earlier_times=times[: chosen[0]],
    )
