"""The options that choose a video's frames, shared by `segment` and `describe`."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mevis_ext.data.video_input import VideoSource


def add_video_options(parser: argparse.ArgumentParser, fps: float | None = None) -> None:
    """Args: fps: The default of --fps. None for every frame."""
    parser.add_argument("video", metavar="VIDEO", help="a video, a folder or an image")
    parser.add_argument(
        "--fps",
        type=float,
        default=fps,
        help=f"work on at most this many frames a second (default: {fps or 'all'})",
    )
    parser.add_argument("--start", type=float, metavar="SECONDS", help="begin here")
    parser.add_argument("--end", type=float, metavar="SECONDS", help="stop before this")
    parser.add_argument(
        "--folder-fps",
        type=float,
        metavar="FPS",
        help="the frame rate of a folder of frames (default: 6, as in the benchmarks)",
    )


def open_chosen_video(args: argparse.Namespace) -> "VideoSource":
    from mevis_ext.data.video_input import open_video

    return open_video(args.video, args.fps, args.start, args.end, args.folder_fps, check=True)
