"""Checking the JSON that users give us, with messages that say where the fault is.

A schema library would name a fault by its indices, not by its video, sentence and frame.
"""

import json
import reprlib
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from mevis_ext.common.errors import InputError

_T = TypeVar("_T")
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number", float: "a number"}


@contextmanager
def naming(place: object, end: str = "") -> Iterator[None]:
    """Puts `place` before the message of an `InputError`, and `end` after it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}{end}") from None


def parse_json(content: str | bytes, source: object, **options: Any) -> Any:
    try:
        return json.loads(content, **options)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from None


def expect(value: Any, kind: type[_T], what: str) -> _T:
    """`float` takes any finite number. A boolean is no number."""
    if kind is float:
        fits = isinstance(value, int | float) and abs(value) <= sys.float_info.max
    else:
        fits = isinstance(value, kind)
    if not fits or isinstance(value, bool):
        found = "is missing" if value is None else f"is {reprlib.repr(value)}"
        raise InputError(f"{what} must be {_KINDS[kind]}, but {found}")
    return value


def repeated(values: Sequence[_T]) -> _T | None:
    """A value that comes more than once, if any does."""
    return next((value for value, count in Counter(values).items() if count > 1), None)


def check_unique(what: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"it lists {what} {repeated(names)!r} twice")
