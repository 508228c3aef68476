"""Turn saved results into cut-outs, blurred videos or labels.

No model is run. The output's name chooses the kind of file:
cutout takes .mov (ProRes 4444), .webm or a folder (PNGs); blur takes .mp4, .mov, .mkv, .webm or a
folder; labels take a folder or a .zip, or .json, .txt or .xml for their one file without frames.
Several results give one data set, or a folder of videos.
"""

import argparse
from collections.abc import Iterator
from textwrap import indent
from typing import TYPE_CHECKING

from mevis_ext.cli.terminal import say
from mevis_ext.common.progress import progress_bar
from mevis_ext.inference.export_choices import FILLS, FORMATS, HOLD_SECONDS, SHAPES

if TYPE_CHECKING:
    from mevis_ext.inference.exports import SavedResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", metavar="RESULT", help="from `mevis segment`, or a folder of such")
    add("--format", required=True, choices=FORMATS, type=str.lower)
    add("--output", required=True, metavar="PATH")
    add("--sentence", action="append", default=[], metavar="ID", help="only this; may be repeated")
    add("--hard", action="store_true", help="cut out along the masks, without alpha matting")
    add("--feather", type=float, default=0, metavar="PIXELS", help="soften the edge by this width")
    add("--grow", type=float, default=0, metavar="PIXELS", help="widen the masks; below 0, narrow")
    add("--invert", action="store_true", help="cut out or blur all but the objects")
    add("--shape", choices=SHAPES, help="of a blur, or of labels; default mask")
    add("--fill", choices=FILLS, default="blur", help="for a blur")
    add(
        "--hold",
        type=float,
        default=HOLD_SECONDS,
        metavar="SECONDS",
        help="blur before and after a track",
    )
    add("--every", type=int, default=1, metavar="N", help="label only every Nth frame")
    add("--classes", metavar="NAME,...", help="label only these, with their ids in this order")
    add("--video", metavar="VIDEO", help="the source, if it has moved; for several, their folder")


def run(args: argparse.Namespace) -> None:
    from mevis_ext.inference.exports import Matte, export, find_results
    from mevis_ext.inference.review import summary

    matte = Matte(args.feather, args.grow, args.invert, args.hard, args.fill, args.hold)
    classes = [] if args.classes is None else args.classes.split(",")
    results = find_results(args.results, args.sentence, args.video)
    notes: list[str] = []
    with progress_bar() as progress:
        options = {"shape": args.shape, "every": args.every, "classes": classes}
        path = export(
            results, args.format, args.output, matte, progress, note=notes.append, **options
        )
    first_of: dict[str, SavedResult] = {}
    for saved in results:
        place = f" in {saved.record.parent}" if len(results) > 1 else ""
        first = first_of.setdefault(saved.masks.digest, saved) if saved.masks.digest else saved
        for note in _notes(saved, first, args):
            say(f"Note{place}: {note}")
        for each in (each for each in saved.sentences if each.review):
            say(f'"{each.text}"{place}:\n' + indent("\n".join(summary(each.review)), "   "))
    for note in notes:
        say(f"Note: {note}")
    say(f"Wrote {path}")


def _notes(saved: "SavedResult", first: "SavedResult", args: argparse.Namespace) -> Iterator[str]:
    """Args: first: The first result that was made from the same frames."""
    answered = {sentence.id for each in saved.instances for sentence in each.sentences}
    for each in saved.sentences:
        if each.id not in answered:
            yield f'nothing was found for "{each.text}".'
    origin = saved.masks.origin
    if args.format in ("cutout", "blur") and not (answered or args.invert):
        yield "this video is left out."
    elif origin is None or origin.fps or origin.start or origin.end:
        count = len(saved.masks.frame_names)
        share = f"1 in {args.every} of " if args.every > 1 else ""
        yield f"this holds {share}the {count} frames that were segmented, and no others."
    if first is not saved:
        yield f"these are the same frames as in {first.record.parent}."
