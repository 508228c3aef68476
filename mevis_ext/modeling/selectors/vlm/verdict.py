"""All that a reply can do: choose numbers and places, ask to see more, and give a reason."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mevis_ext.modeling.selectors.vlm.chat import Refused
from mevis_ext.modeling.selectors.vlm.coordinates import CONVENTIONS, Convention
from mevis_ext.modeling.selectors.vlm.pictures import Picture
from mevis_ext.structures.boxes import WHOLE, from_window

MAX_LOOKS = 2
MAX_OBJECTS = 16
_MAX_MARKS = 32  # Of one object, and points in one mark.
_MAX_REASON = 400
_ROUNDING = 0.051  # Times are shown in tenths of a second.
_OVERRUN = 1.0  # Seconds by which a span may pass the video's ends.
_KEYS = {"accept", "objects", "look", "doubt", "correct"}


@dataclass(frozen=True, eq=False)
class FrameMark:
    """An object's place in a frame, in shares of that. Without a box or `on`, it is not in view.

    Attributes:
        on, off: [K, 2], points on the object, and on what must be left out.
    """

    frame: int
    box: np.ndarray | None
    on: np.ndarray
    off: np.ndarray

    @property
    def is_absent(self) -> bool:
        return self.box is None and not len(self.on)


@dataclass(frozen=True)
class Target:
    """A track's id or else marks, and the frames for which that holds."""

    span: range
    number: int | None = None
    marks: tuple[FrameMark, ...] = ()


@dataclass(frozen=True, eq=False)
class FrameRequest:
    span: range
    window: np.ndarray


@dataclass(frozen=True)
class Verdict:
    """Attributes: confirms: it says that the last answer was drawn rightly, and gives no other."""

    targets: tuple[Target, ...]
    doubted: frozenset[int]
    looks: tuple[FrameRequest, ...]
    reason: str
    confirms: bool = False


@dataclass(frozen=True)
class VerdictReader:
    """Knows what the model has been shown, and refuses a reply that names anything else.

    Attributes:
        pictures: In order. The model counts them from 1.
        convention: None if it may only accept whole numbers.
    """

    ids: Collection[int]
    pictures: Sequence[Picture]
    times: Sequence[float]
    convention: Convention | None

    def read(self, reply: str, may_look: bool = True, may_confirm: bool = False) -> Verdict:
        try:
            if (content := _last_object(reply)) is not None:
                verdict = self._verdict(content, may_confirm)
                if verdict.looks and not (may_look or verdict.targets):
                    raise ValueError("it asks to see more, and gives no answer")
                return verdict
            if self.convention and (tagged := self._tagged(reply)):
                return replace(self, convention=tagged[0])._verdict({"objects": tagged[1]}, False)
        except ValueError as error:
            raise Refused(f"its reply cannot be used: {_printable(str(error))}.") from None
        except (KeyError, TypeError, AttributeError, OverflowError):
            pass
        raise Refused("its reply is not in the form that was asked for.")

    def _verdict(self, content: dict[str, Any], may_confirm: bool) -> Verdict:
        accept, objects, looks, doubt = (
            _listed(content.get(key)) for key in ("accept", "objects", "look", "doubt")
        )
        reason = _printable(str(content.get("reason", "")))
        if may_confirm and content.get("correct") is True and not (accept or objects):
            return Verdict((), frozenset(), (), reason, confirms=True)
        if not (content.keys() & {"accept", "objects"} or looks or doubt):
            raise KeyError("accept")
        if len(objects) > MAX_OBJECTS:
            raise ValueError(f"it points at more than {MAX_OBJECTS} objects")
        doubted = frozenset(map(self._number, doubt))
        accepted = (
            x for x in dict.fromkeys(map(self._accepted, accept)) if x.number not in doubted
        )
        targets = (*accepted, *map(self._pointed, objects))
        return Verdict(targets, doubted, tuple(map(self._look, looks[:MAX_LOOKS])), reason)

    def _number(self, value: Any) -> int:
        if (number := int(str(value))) not in self.ids:
            raise ValueError(f"{number} is no candidate")
        return number

    def _accepted(self, entry: Any) -> Target:
        entry = entry if isinstance(entry, dict) else {"number": entry}
        return Target(self._span(entry if self.convention else {}), self._number(entry["number"]))

    def _pointed(self, entry: dict[str, Any]) -> Target:
        span, given = self._span(entry), _listed(entry.get("marks", [entry]))
        marks = {x.frame: x for x in map(self._mark, given[:_MAX_MARKS]) if x.frame in span}
        if all(each.is_absent for each in marks.values()):
            raise ValueError("an object has no box or point within its time")
        return Target(span, marks=tuple(marks[each] for each in sorted(marks)))

    def _mark(self, entry: dict[str, Any]) -> FrameMark:
        if self.convention is None:
            raise ValueError("it points, which was not offered")
        number = int(str(entry["picture"]))
        picture = self.pictures[number - 1] if 0 < number <= len(self.pictures) else None
        if picture is None or picture.frame is None:
            raise ValueError(f"picture {number} is no frame that was shown")
        on, off = (
            self.convention.shares(_listed(entry.get(key))[:_MAX_MARKS], picture.size)
            for key in (self.convention.point_key, "exclude")
        )
        on, off = (from_window(np.tile(each, 2), picture.window)[:, :2] for each in (on, off))
        box = _box(entry, self.convention, picture)
        if entry.get("absent") is True:
            return FrameMark(picture.frame, None, on[:0], off[:0])
        if box is None and not len(on):
            raise ValueError("a mark has neither a box nor a point")
        return FrameMark(picture.frame, box, on, off)

    def _look(self, entry: dict[str, Any]) -> FrameRequest:
        box = _box(entry, self.convention, self.pictures[0]) if self.convention else None
        return FrameRequest(self._span(entry), WHOLE if box is None else box)

    def _span(self, entry: dict[str, Any]) -> range:
        times = np.array(self.times)
        start, end = (
            default if entry.get(key) is None else float(entry[key])
            for key, default in (("from", times[0]), ("to", times[-1]))
        )
        if not times[0] - _OVERRUN <= start <= end <= times[-1] + _OVERRUN:
            raise ValueError(f"{start:g} to {end:g} s is no time of the video")
        first = min(int(times.searchsorted(start - _ROUNDING)), len(times) - 1)
        return range(first, max(int(times.searchsorted(end + _ROUNDING)), first + 1))

    def _tagged(self, reply: str) -> tuple[Convention, list[dict[str, Any]]] | None:
        """Molmo points in tags of its own, whatever form it is asked for."""
        marks = defaultdict(list)
        # Molmo 2: for each picture its number, and then each object's number, x and y.
        for coords in re.findall(r'<points\b[^>]*\bcoords="([^"]*)"', reply):
            for picture, *values in map(str.split, re.split(r"[\t:;,]", coords)):
                for name, *point in np.reshape(values, (-1, 3)).tolist():
                    marks[name].append({"picture": picture, "point_2d": point})
        if marks:
            return CONVENTIONS["xy1000"], [{"marks": each} for each in marks.values()]
        # The first Molmo names no picture, so there must be only one frame.
        tags = " ".join(re.findall(r"<points?\b[^>]*>", reply))
        points = re.findall(r'\bx\d*="\s*([\d.]+)"\s+y\d*="\s*([\d.]+)"', tags)
        if points and len(self.times) == 1:
            return CONVENTIONS["xy100"], [{"picture": 1, "point_2d": list(x)} for x in points]
        return None


def _last_object(reply: str) -> dict[str, Any] | None:
    """The last that looks like an answer. Models add fences, and thoughts."""
    for brace in reversed(list(re.finditer("{", reply))):
        with suppress(ValueError, RecursionError):
            content, _ = json.JSONDecoder(strict=False).raw_decode(reply, brace.start())
            if content.keys() & _KEYS:
                return dict(content)
    return None


def _box(entry: dict[str, Any], convention: Convention, picture: Picture) -> np.ndarray | None:
    """In shares of the frame. A model may keep to its own key, which then tells the order."""
    for own in (convention, CONVENTIONS["yx1000"], CONVENTIONS["xy1000"]):
        if entry.get(own.box_key):
            box = own.shares(entry[own.box_key], picture.size).ravel()
            if len(box) != 4 or (box[:2] >= box[2:]).any():
                raise ValueError("a box is empty")
            return from_window(box, picture.window)
    return None


def _listed(values: Any) -> list[Any]:
    if not isinstance(values, list | None):
        raise TypeError
    return values or []


def _printable(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:_MAX_REASON]
