"""Telling what a path holds."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.video import DEFAULT_FPS
from mevis_ext.data.video_input.images import frames_in, is_still, open_images, pages_of
from mevis_ext.data.video_input.source import HELD_SECONDS, Excerpt, VideoSource
from mevis_ext.data.video_input.video_file import open_video_file
from mevis_ext.structures.results import VideoMasks, VideoOrigin


def open_video(
    path: str | Path,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    folder_fps: float | None = None,
    *,
    check: bool = False,
) -> VideoSource:
    """Opens and checks a local video file, a folder of frames, a TIFF stack or one image.

    Args:
        fps: Take at most this many frames a second. By default, every frame.
        start, end: Take the frames from `start` up to, but without, `end`, in seconds.
        folder_fps: The frame rate of a folder of frames, which has no timing of its own.
            By default, that of the benchmarks.
        check: Decode all of a video file now. Damage then shows at once, and frames that the
            decoder drops are left out. Otherwise, both raise an `InputError` when they are met.
    """
    excerpt = Excerpt(fps, start or 0.0, math.inf if end is None else end)
    if folder_fps is not None and not 0 < folder_fps < math.inf:
        raise InputError(f"a folder's frame rate must be above 0, but is {folder_fps:g}.")
    path = existing_path(os.fspath(path))
    origin = VideoOrigin(
        os.path.abspath(path), fps, start, None if end == math.inf else end, folder_fps
    )
    return replace(_open(path, excerpt, folder_fps or DEFAULT_FPS, check), origin=origin)


def open_recorded(path: str | Path, result: VideoMasks) -> VideoSource:
    """The excerpt that a result names. A damaged video's result may have left frames out."""
    origin = result.origin or VideoOrigin("")
    fps, start, end, folder_fps = origin.excerpt
    if start and result.times[0] - start > HELD_SECONDS:  # Version 0.1 left out a held frame.
        start = result.times[0]
    source = open_video(path, fps, start, end, folder_fps)
    if source.digest != result.digest or list(source.frame_names) != list(result.frame_names):
        source = open_video(path, fps, start, end, folder_fps, check=True)
    return replace(source, origin=source.origin and replace(source.origin, start=origin.start))


def _open(path: Path, excerpt: Excerpt, folder_fps: float, check: bool) -> VideoSource:
    if path.is_dir():
        return open_images(path, name_of(path), frames_in(path), folder_fps, excerpt)
    if not path.is_file():
        raise InputError(f"{path} is neither a file nor a folder.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    if is_still(path):
        return open_images(path, name_of(path), [path], folder_fps, excerpt, pages_of(path))
    return open_video_file(path, name_of(path), excerpt, check)


def existing_path(given: str) -> Path:
    expanded = given if os.path.exists(given) else os.path.expanduser(given)
    if os.path.exists(expanded):
        return Path(expanded)
    if re.match(r"[a-zA-Z][\w+.-]+:/", given):
        raise InputError(f"{given} is a URL. Only local files are read: download it first.")
    raise InputError(f"there is no file or folder {given!r}.")


def name_of(path: Path) -> str:
    """The name becomes a folder of the output, and the stem of "...mp4" would lead out of it."""
    name = Path(os.path.abspath(path)).name if path.is_dir() else path.stem
    return name if name.strip(".") else "video"
