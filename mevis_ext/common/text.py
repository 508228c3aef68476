"""Reading text files as people have them."""

import logging
import re
from pathlib import Path

from bs4 import UnicodeDammit

from mevis_ext.common.errors import InputError

# Tried in order. Latin-1 takes any bytes, so nothing is left to a guess, which short files mislead.
_UNMARKED = ("utf-8", "cp1252", "latin-1")
_CONTROL_CODES = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1b\x7f]")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It warns of every empty file.


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None


def decode_text(content: bytes) -> str:
    """UTF-8, 16 or 32 by its byte-order mark. Without one, UTF-8 or else Windows-1252."""
    return UnicodeDammit(content, user_encodings=_UNMARKED).unicode_markup or ""


def without_control_codes(text: str) -> str:
    """Without a terminal's colours, and the NULs that pad a field of fixed width."""
    return _CONTROL_CODES.sub("", text)
