"""The options that choose and correct objects by hand. Their order matters."""

import argparse
import re
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mevis_ext.common.errors import InputError

if TYPE_CHECKING:
    from mevis_ext.structures.picks import Pick

_POINT, _BOX = "X,Y[@SECONDS]", "X0,Y0,X1,Y1[@SECONDS]"
_OPTIONS = {
    "point": (_POINT, "the object at this place"),
    "box": (_BOX, "the object in this box"),
    "object": ("ID", "the object with this number in the preview"),
    "include": (_POINT, "correct the choice before it: this belongs to it, from then on"),
    "exclude": (_POINT, "the same: this does not"),
}


def add_pick_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "choosing by hand",
        "In pixels of the upright frame, by default the first. Each may be repeated.",
    )
    for name, (form, text) in _OPTIONS.items():
        parse = partial(_parse, name, form)
        group.add_argument(
            f"--{name}",
            dest="picks",
            action="append",
            default=[],
            type=parse,
            metavar=form,
            help=text,
        )


def chosen_picks(args: argparse.Namespace, sentences: list[str]) -> tuple[list[str], list["Pick"]]:
    """A correction that follows no other option is the last sentence's, which becomes a pick."""
    from mevis_ext.structures.picks import Box, Pick, Point

    picks: list[Pick] = []
    for name, numbers, time in args.picks:
        if name == "object":
            picks.append(Pick(of=numbers[0]))
            continue
        x, y, *far = numbers
        mark = Box(x, y, far[0], far[1], time) if far else Point(x, y, time, name != "exclude")
        if name in ("point", "box"):
            picks.append(Pick())
        elif not picks and sentences:
            sentences, picks = sentences[:-1], [Pick(of=sentences[-1])]
        elif not picks:
            raise InputError(
                f"--{name} corrects the sentence, --object, --point or --box before it."
            )
        picks[-1] = replace(picks[-1], marks=(*picks[-1].marks, mark))
    return sentences, picks


def _parse(name: str, form: str, text: str) -> tuple[str, list[Any], float | None]:
    place, at, time = text.partition("@")
    try:
        if name == "object":
            return name, [int(text)], None
        numbers = [float(each) for each in re.split(r"\s*,\s*|\s+", place.strip("()[] "))]
        if len(numbers) == form.count(",") + 1:
            return name, numbers, float(time.strip().removesuffix("s")) if at else None
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not of the form {form}")
