"""What a rerun may replace only when it is told to: another video's result, and work by hand."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import VideoSource
from mevis_ext.data.video_input.opening import open_recorded
from mevis_ext.structures.results import Answer, VideoMasks


def is_same_video(earlier: VideoMasks, source: VideoSource) -> bool:
    """By content, wherever it lies now and whichever frames are taken of it."""
    if earlier.digest == source.digest:
        return True
    if not (earlier.origin and source.origin):
        return False
    try:
        return open_recorded(source.origin.path, earlier).digest == earlier.digest
    except InputError:  # It has no such frames.
        return False


def hand_work_in(answers: Iterable[Answer]) -> Iterator[str]:
    """Each point and box as `str` gives it, each edited name, and each object taken out."""
    for answer in answers:
        for each in answer.objects:
            yield from map(str, each.picks)
            if each.name:
                yield f'the name "{each.name}"'
        yield from (f"object {each.id} was hidden" for each in answer.hidden)
        yield from (f"object {each} was deleted" for each in answer.deleted)


def is_touched_up(path: Path, mask: np.ndarray) -> bool:
    """Whether a mask's PNG holds other pixels now. A damaged one does not count as edited."""
    try:
        with Image.open(path) as image:
            return not np.array_equal(np.asarray(image), mask * np.uint8(255))
    except (OSError, ValueError, SyntaxError):
        return False
