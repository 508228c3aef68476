"""Segment what sentences or clicks name in your own video, or in a folder of videos.

Writes DIR/<video name>/<i>/<frame>.png for sentence i, and beside those folders masks.json and
overlay.mp4. Points, boxes and objects are numbered after the sentences.
"""

import argparse

from mevis_ext.cli.pick_options import add_pick_options
from mevis_ext.cli.predictor_options import add_predictor_options
from mevis_ext.cli.video_options import add_video_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_options(parser)
    add = parser.add_argument
    add("sentences", nargs="*", metavar="SENTENCE", help="what to find, each in quotes")
    add("--output", required=True, metavar="DIR", help="where results go")
    add(
        "--sentences",
        dest="table",
        metavar="TABLE",
        help="CSV or JSON lines with the columns video and sentence",
    )
    add("--preview", action="store_true", help="write only a picture of the numbered candidates")
    add("--append", action="store_true", help="add to the video's result, in place of replacing it")
    add(
        "--overwrite",
        action="store_true",
        help="redo what is done already, and replace even another video's result or work by hand",
    )
    add_pick_options(parser)
    add_predictor_options(parser)


def run(args: argparse.Namespace) -> int:
    from mevis_ext.cli.segment.many import segment_all

    return segment_all(args)
