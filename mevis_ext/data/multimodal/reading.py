"""Reading annotation files and pictures, with errors that name the file."""

import json
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from mevis_ext.common.errors import FrameError, InputError


def read_records(path: str | Path) -> list[Any]:
    """The entries of a file that holds a JSON list."""
    try:
        records = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(records, list):
        raise InputError(f"{path} must hold a JSON list of records.")
    return records


def is_text(value: Any) -> bool:
    """Whether it is a string that can be stored and tokenised: JSON allows lone surrogates."""
    return isinstance(value, str) and value.encode(errors="replace").decode() == value


def read_image(path: str | Path, upright: bool = False) -> Image.Image:
    """Decodes the whole file as RGB, or raises an `OSError` that names it.

    Args:
        upright: Apply the file's EXIF rotation.
    """
    Image.init()
    formats = [name for name in Image.ID if name != "EPS"]  # PIL hands EPS to an outside program.
    try:
        with Image.open(path, formats=formats) as image:
            return (ImageOps.exif_transpose(image) if upright else image).convert("RGB")
    except Exception as error:  # PIL's decoders share no base class for damaged files.
        unknown = isinstance(error, Image.UnidentifiedImageError)
        cause = "it is not an image" if unknown else getattr(error, "strerror", None) or error
        raise FrameError(f"cannot read the image {path}: {cause}.") from error
