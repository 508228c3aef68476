"""Writing JSON that is larger than is worth holding in memory."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mevis_ext.common.files import atomic_path

_PLAIN = (str, int, float, type(None), list, tuple, dict)


def stream_json(path: str | Path, value: Any) -> None:
    """As `write_json`, but any iterable is written as a list, and an iterator as it is read.

    An iterator may lie in another, or in a dictionary that does.
    """
    with atomic_path(path) as partial, open(partial, "w", encoding="utf-8") as file:
        file.writelines(_pieces(value))


def _pieces(value: Any) -> Iterator[str]:
    if isinstance(value, Iterator):
        yield "["
        for index, each in enumerate(value):
            yield ", " if index else ""
            yield from _pieces(each)
        yield "]"
    elif isinstance(value, dict) and not all(isinstance(x, _PLAIN) for x in value.values()):
        for index, (key, each) in enumerate(value.items()):
            yield f"{', ' if index else '{'}{json.dumps(key)}: "
            yield from _pieces(each)
        yield "}"
    else:
        yield json.dumps(value, allow_nan=False, default=list)
