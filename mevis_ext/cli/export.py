"""Turn a saved result into a cut-out, a blurred video or labels.

No model is run. The output's name chooses the kind of file:
cutout takes .mov (ProRes 4444), .webm or a folder (PNGs); blur takes .mp4, .mov, .mkv, .webm or a
folder; labels take a folder or a .zip, or .json, .txt or .xml for their one file without frames.
"""

import argparse

from mevis_ext.cli.terminal import say
from mevis_ext.common.progress import progress_bar

_FORMATS = ("coco", "ytvis", "mot", "cvat", "davis", "mevis", "cutout", "blur")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", metavar="DIR/VIDEO", help="one video's folder, from `mevis segment`")
    add("--format", required=True, choices=_FORMATS, type=str.lower)
    add("--output", required=True, metavar="PATH")
    add("--sentence", action="append", default=[], metavar="ID", help="only this; may be repeated")
    add("--hard", action="store_true", help="cut out along the masks, without alpha matting")
    add("--feather", type=float, default=0, metavar="PIXELS", help="soften the edge by this width")
    add("--grow", type=float, default=0, metavar="PIXELS", help="widen the masks; below 0, narrow")
    add("--invert", action="store_true", help="cut out or blur all but the objects")
    add("--video", metavar="VIDEO", help="the source, if it has moved or the result names none")


def run(args: argparse.Namespace) -> None:
    from mevis_ext.inference.exports import Matte, SavedResult, export

    matte = Matte(args.feather, args.grow, args.invert, args.hard)
    saved = SavedResult(args.result, args.sentence, args.video)
    with progress_bar() as progress:
        path = export(saved, args.format, args.output, matte, progress)
    for each in saved.sentences:
        if not each.objects:
            say(f'Note: nothing was found for "{each.text}".')
    origin = saved.masks.origin
    if origin is None or origin.fps or origin.start or origin.end:
        count = len(saved.masks.frame_names)
        say(f"Note: this holds the {count} frames that were segmented, and no others.")
    say(f"Wrote {path}")
