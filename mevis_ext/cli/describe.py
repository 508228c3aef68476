"""Write a sentence for each object in your own video.

A tracker finds the objects, and a trained describer says what each is and does.
"""

import argparse

from mevis_ext.cli.terminal import say
from mevis_ext.cli.video_options import add_video_options, open_chosen_video
from mevis_ext.common.progress import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_options(parser, fps=6)
    parser.add_argument(
        "--weights",
        required=True,
        metavar="FILE",
        help="a describer's checkpoint, as from `mevis train --config-file describer/quickstart`",
    )
    parser.add_argument(
        "--tracker-weights",
        metavar="FILE",
        help="a segmenter's checkpoint, whose tracker finds the objects (default: the detector "
        "that needs no training, which knows everyday objects)",
    )
    parser.add_argument(
        "--opts",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY VALUE",
        help="config overrides for both models, such as MODEL.DEVICE cpu",
    )


def run(args: argparse.Namespace) -> None:
    from mevis_ext.describer.inference import describe_tracks, load_describer, track_video

    video = open_chosen_video(args)
    cfg, describer = load_describer(args.weights, args.opts)
    with progress_bar() as progress:
        tracks = track_video(video, args.tracker_weights, args.opts, progress)
    found = False
    for each in describe_tracks(cfg, describer, video, tracks):
        found = True
        x, y = each.place
        say(f"{each.id} ({each.start:.1f}-{each.end:.1f} s, from x={x} y={y}): {each.sentence}")
    if not found:
        say("The tracker found no object.")
