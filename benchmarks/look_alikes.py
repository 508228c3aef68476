"""From pixels to masks: which of three identical objects a sentence about motion means."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from benchmarks.figures import Figure, real_data
from benchmarks.pasted import WIDTH, paste
from mevis_ext import Predictor
from mevis_ext.data.video_input import open_video

logger = logging.getLogger(__name__)

_FPS, _FRAMES = 10, 41
_SETS = {"held_out": "held-out sentences", "sentences": "the sentences that it was tuned with"}


def scenes() -> Iterator[tuple[list[Any], bool, list[tuple[str, int | None, str]]]]:
    """Yields the ways, whether the camera moves, and each sentence with its set and target."""
    for scene in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()):
        entries: list[Any] = [(name, *entry) for name in _SETS for entry in scene[name]]
        yield scene["ways"], False, [(name, row, text) for name, row, text, _ in entries if text]
        ways = [[(time, WIDTH - x, y) for time, x, y in way] for way in scene["ways"]]
        yield ways, True, [(name, row, _mirrored(text)) for name, row, _, text in entries if text]


def measure() -> Iterator[Figure]:
    data = real_data()
    outcomes: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        predictor = Predictor(overrides=["MODEL.TRACKER.CACHE_DIR", folder])
        for number, (ways, camera_moves, questions) in enumerate(scenes()):
            video = paste(data, number, ways, _FRAMES, camera_moves)
            sentences = [re.sub(r"\bN\b", video.noun, text) for *_, text in questions]
            source = open_video(video.save(Path(folder) / str(number)), folder_fps=_FPS)
            result = predictor.segment(source, sentences)
            masks = np.array([frame.masks for frame in result.frames()]).swapaxes(0, 1)
            for (name, row, _), found, answer in zip(questions, masks, result.answers, strict=True):
                is_right = not found.any()
                if row is not None:
                    truth = video.masks[:, row]
                    is_right = (found & truth).sum() > 0.5 * (found | truth).sum()
                outcomes[name, row is not None].append(is_right)
                if not is_right:
                    logger.warning("wrong in video %d: %s\n%s", number, answer.sentence, answer)
    for name, title in _SETS.items():
        some, none = outcomes[name, True], outcomes[name, False]
        detail = f"{sum(some)} of {len(some)} with a target, {sum(none)} of {len(none)} without"
        share = 100 * float(np.mean(some + none))
        yield Figure(f"look-alikes told apart, {title}", share, 85, "%", detail=detail)


def _mirrored(text: str) -> str:
    sides = {"left": "right", "right": "left"}
    return re.sub("left|right(?! where)", lambda match: sides[match[0]], text)
