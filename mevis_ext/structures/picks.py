"""Choosing and correcting an object by hand. Positions are pixels of the upright frame."""

from dataclasses import dataclass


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
    x0: float
    y0: float
    x1: float
    y1: float
    time: float | None = None

    def __str__(self) -> str:
        return f"box {self.x0:g},{self.y0:g},{self.x1:g},{self.y1:g}{_at(self.time)}"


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


def _at(time: float | None) -> str:
    return "" if time is None else f" at {time:g} s"
