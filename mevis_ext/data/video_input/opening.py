"""Telling what a path holds."""

import math
import os
import re
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.video import DEFAULT_FPS
from mevis_ext.data.video_input.images import frames_in, is_still, open_images
from mevis_ext.data.video_input.source import Excerpt, VideoSource
from mevis_ext.data.video_input.video_file import open_video_file


def open_video(
    path: str | Path,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    folder_fps: float | None = None,
) -> VideoSource:
    """Opens and checks a local video file, a folder of frames or one image.

    Args:
        fps: Take at most this many frames a second. By default, every frame.
        start, end: Take the frames from `start` up to, but without, `end`, in seconds.
        folder_fps: The frame rate of a folder of frames, which has no timing of its own.
            By default, that of the benchmarks.
    """
    excerpt = Excerpt(fps, start or 0.0, math.inf if end is None else end)
    folder_fps = DEFAULT_FPS if folder_fps is None else folder_fps
    if not 0 < folder_fps < math.inf:
        raise InputError(f"a folder's frame rate must be above 0, but is {folder_fps:g}.")
    path = _existing(os.fspath(path))
    if path.is_dir():
        name = Path(os.path.abspath(path)).name
        return open_images(path, _usable(name), frames_in(path), folder_fps, excerpt)
    if not path.is_file():
        raise InputError(f"{path} is neither a file nor a folder.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    if is_still(path):
        return open_images(path, _usable(path.stem), [path], folder_fps, excerpt)
    return open_video_file(path, _usable(path.stem), excerpt)


def _existing(given: str) -> Path:
    expanded = given if os.path.exists(given) else os.path.expanduser(given)
    if os.path.exists(expanded):
        return Path(expanded)
    if re.match(r"[a-zA-Z][\w+.-]+:/", given):
        raise InputError(f"{given} is a URL. Only local files are read: download it first.")
    raise InputError(f"there is no file or folder {given!r}.")


def _usable(name: str) -> str:
    """The name becomes a folder of the output, and the stem of "...mp4" would lead out of it."""
    return name if name.strip(".") else "video"
