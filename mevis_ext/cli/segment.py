"""Segment what sentences name in your own video.

Writes DIR/<video name>/<i>/<frame>.png for sentence i, and beside those folders masks.json and
overlay.mp4.
"""

import argparse
import re
from textwrap import indent

from mevis_ext.cli.predictor_options import add_predictor_options, build_predictor
from mevis_ext.cli.terminal import say
from mevis_ext.cli.video_options import add_video_options, open_chosen_video
from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import progress_bar
from mevis_ext.common.usage import usage_line

_CONFIG_KEY = re.compile(r"[A-Z][A-Z_]+(\.[A-Z][A-Z0-9_]+)+")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_options(parser)
    parser.add_argument(
        "sentences", nargs="+", metavar="SENTENCE", help="what to find, each in quotes"
    )
    parser.add_argument("--output", required=True, metavar="DIR", help="where results go")
    add_predictor_options(parser)


def run(args: argparse.Namespace) -> None:
    from mevis_ext.inference.output_folder import OVERLAY_NAME, OutputFolder
    from mevis_ext.inference.outputs import save_outputs
    from mevis_ext.inference.predictor import checked_sentences

    # All that can be refused is refused before a model is downloaded or run.
    sentences = checked_sentences(args.sentences)
    if key := next(filter(_CONFIG_KEY.fullmatch, sentences), None):
        raise InputError(f"{key} is a config key, not a sentence. Put --opts before it.")
    source = open_chosen_video(args)
    OutputFolder(args.output, source, len(sentences)).check()

    seconds, (height, width) = source.end_time - source.times[0], source.size
    frames = f"{len(source)} frames over {seconds:.1f} s" if len(source) > 1 else "one frame"
    say(f"{source.name}: {frames}, {width}x{height}")
    predictor = build_predictor(args)
    with progress_bar() as progress:
        segmentation = predictor.segment(source, sentences, progress)
    for index, answer in enumerate(segmentation.answers):
        say(f'{index}: "{answer.sentence}"\n{indent(str(answer), "   ")}')
    if segmentation.usage:
        say(f"Model: {usage_line(segmentation.usage)}")
    with progress_bar() as progress:
        folder = save_outputs(segmentation, args.output, progress)
    say(f"Masks: {folder}\nOverlay: {folder / OVERLAY_NAME}")
