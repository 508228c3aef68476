"""Write a sentence for each object in your own video.

A tracker finds the objects, and a trained describer says what each is and does.
"""

import argparse

from mevis_ext.cli.terminal import progress_bar, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", metavar="VIDEO", help="a video, a folder of frames or an image")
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
        "--fps", type=float, default=6.0, help="work on at most this many frames a second (6)"
    )
    parser.add_argument("--start", type=float, metavar="SECONDS", help="begin here")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="stop before this")
    parser.add_argument(
        "--folder-fps", type=float, metavar="FPS", help="the frame rate of a folder of frames (6)"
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
    from mevis_ext.data.video_input import open_video
    from mevis_ext.engine.track_descriptions import describe_tracks, load_describer, track_video

    video = open_video(args.video, args.fps, args.start, args.end, args.folder_fps)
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
