"""Reading text files as people have them."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from mevis_ext.common.errors import InputError

_REST_OF_LINE = re.compile(rb"[^\r\n]+")
# Python leaves five bytes of cp1252 undefined. They keep their meaning in Latin-1.
_CP1252: Any = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None


def decode_text(content: bytes) -> str:
    """UTF-8, 16 or 32, with or without a byte-order mark. Other lines are Windows' Latin-1."""
    # Not a statistical detector: it misjudges short files, and those joined from both kinds.
    return content.decode(json.detect_encoding(content), "mevis_ext.cp1252")


def _as_cp1252(error: Any) -> tuple[str, int]:
    # The whole rest of the line, in which two more of its letters might pass for UTF-8.
    if error.encoding == "utf-8" and (rest := _REST_OF_LINE.match(error.object, error.start)):
        return codecs.charmap_decode(rest[0], "strict", _CP1252)[0], rest.end()
    return "\N{REPLACEMENT CHARACTER}", error.end


codecs.register_error("mevis_ext.cp1252", _as_cp1252)
