"""Reading records and their pictures, with errors that name the file."""

from pathlib import Path, PureWindowsPath
from typing import Any

from PIL import ExifTags, Image

from mevis_ext.common.checks import parse_json
from mevis_ext.common.errors import InputError
from mevis_ext.common.text import read_text
from mevis_ext.data.frames import read_frame

# What takes an upright picture back to how it is stored, by its EXIF orientation.
_TURNS_BACK = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def read_records(path: str | Path) -> list[Any]:
    """The entries of a file that holds a JSON list."""
    records = parse_json(read_text(Path(path)), path)
    if not isinstance(records, list):
        raise InputError(f"{path} must hold a JSON list of records.")
    return records


def is_text(value: Any) -> bool:
    """Whether it is a string that can be stored and tokenised: JSON allows lone surrogates."""
    return isinstance(value, str) and value.encode(errors="replace").decode() == value


def check_image_name(name: str, record: str) -> None:
    path = PureWindowsPath(name)  # It splits at both kinds of slash, and knows drives.
    if path.anchor or ".." in path.parts:
        raise InputError(f"{record}: its image {name!r:.80} could lead outside the image folder.")


def read_image(path: str, upright: bool = False) -> Image.Image:
    """Decodes the whole file as RGB, or raises an `OSError` that names it.

    Args:
        upright: Apply the file's EXIF rotation.
    """
    image = Image.fromarray(read_frame(path))
    if upright:
        return image
    with Image.open(path) as stored:
        turn = _TURNS_BACK.get(stored.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)
