"""Choosing and correcting an object by hand. Positions are pixels of the upright frame."""

import re
from dataclasses import dataclass
from typing import Any

from mevis_ext.common.checks import expect
from mevis_ext.common.errors import InputError

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_AS_TEXT = re.compile(rf"(point|not|box) ({_NUMBER}(?:,{_NUMBER})+)(?: at ({_NUMBER}) s)?")
FIRST_MARKED_ID = 100_001  # Of the objects that were marked by hand. Beyond any tracker's.


@dataclass(frozen=True)
class Point:
    """
    Attributes:
        time: In seconds from the start of the whole video. By default, the first frame worked on.
        is_positive: Whether it is on the object, or on something that must be left out.
    """

    x: float
    y: float
    time: float | None = None
    is_positive: bool = True

    def __str__(self) -> str:
        kind = "point" if self.is_positive else "not"
        return f"{kind} {self.x:g},{self.y:g}{_at(self.time)}"


@dataclass(frozen=True)
class Box:
    """Attributes: time, is_positive: As a `Point`'s. A negative box erases all that it holds."""

    x0: float
    y0: float
    x1: float
    y1: float
    time: float | None = None
    is_positive: bool = True

    def __str__(self) -> str:
        kind = "box" if self.is_positive else "not box"
        return f"{kind} {self.x0:g},{self.y0:g},{self.x1:g},{self.y1:g}{_at(self.time)}"


Mark = Point | Box


@dataclass(frozen=True)
class Pick:
    """One answer, as a sentence gets one.

    Attributes:
        marks: Each corrects the mask from its time on. Without `of`, the first says what is
            meant, and that is followed both ways.
        of: A track's id, or a sentence.
    """

    marks: tuple[Mark, ...] = ()
    of: int | str | None = None

    def __str__(self) -> str:
        if isinstance(self.of, str):
            return self.of
        return f"object {self.of}" if self.of is not None else str(self.marks[0])


def mark_to_json(mark: Mark) -> dict[str, Any]:
    *place, time, is_positive = vars(mark).values()
    kind, time = "point" if isinstance(mark, Point) else "box", time and float(time)
    return {kind: list(map(float, place)), "time": time, "positive": bool(is_positive)}


def mark_from_json(entry: Any) -> Mark:
    kind, count = ("box", 4) if "box" in expect(entry, dict, "a pick") else ("point", 2)
    place = [expect(x, float, f'each of "{kind}"') for x in expect(entry.get(kind), list, kind)]
    if len(place) != count:
        raise InputError(f"a {kind} must have {count} numbers, but has {len(place)}")
    time = None if entry.get("time") is None else expect(entry["time"], float, '"time"')
    fields: list[Any] = [*place, time, entry.get("positive") is not False]
    return Box(*fields) if kind == "box" else Point(*fields)


def marks_from_text(text: str) -> list[Mark]:
    """The marks that a text lists, each as `str` gives it."""
    return [
        mark_from_json(
            {
                "box" if kind == "box" else "point": list(map(float, place.split(","))),
                "time": float(time) if time else None,
                "positive": kind != "not",
            }
        )
        for kind, place, time in _AS_TEXT.findall(text)
    ]


def _at(time: float | None) -> str:
    return "" if time is None else f" at {time:g} s"
