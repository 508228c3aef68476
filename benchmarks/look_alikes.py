"""From pixels to masks: which of three identical objects a sentence about motion means."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from benchmarks.figures import Figure, real_data
from benchmarks.pasted import WIDTH, paste
from mevis_ext import Predictor
from mevis_ext.config import load_config
from mevis_ext.data.video_input import open_video
from mevis_ext.simulation.wording import Speaker

logger = logging.getLogger(__name__)

_FPS, _FRAMES = 10, 41


def scenes() -> Iterator[tuple[list[Any], bool, list[tuple[int | None, str]]]]:
    """Yields the ways, whether the camera moves, and each sentence with its target."""
    for scene in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()):
        yield scene["ways"], False, [(row, text) for row, text, _ in scene["sentences"]]
        ways = [[(time, WIDTH - x, y) for time, x, y in way] for way in scene["ways"]]
        yield ways, True, [(row, _mirrored(text)) for row, _, text in scene["sentences"]]


def measure() -> Iterator[Figure]:
    data = real_data()
    speaker, count = Speaker(1), load_config("motion").MODEL.MOTION_MODEL.SENTENCES
    trained = {" ".join(word for word, _ in speaker.sentence()) for _ in range(count)}
    outcomes: dict[bool, list[bool]] = {True: [], False: []}
    with TemporaryDirectory() as folder:
        predictor = Predictor(overrides=["MODEL.TRACKER.CACHE_DIR", folder])
        for number, (ways, camera_moves, questions) in enumerate(scenes()):
            video = paste(data, number, ways, _FRAMES, camera_moves)
            sentences = [re.sub(r"\bN\b", video.noun, text) for _, text in questions]
            assert trained.isdisjoint(sentences)
            source = open_video(video.save(Path(folder) / str(number)), folder_fps=_FPS)
            result = predictor.segment(source, sentences)
            masks = np.array([frame.masks for frame in result.frames()]).swapaxes(0, 1)
            for (row, _), found, answer in zip(questions, masks, result.answers, strict=True):
                is_right = not found.any()
                if row is not None:
                    truth = video.masks[:, row]
                    is_right = (found & truth).sum() > 0.5 * (found | truth).sum()
                outcomes[row is not None].append(is_right)
                if not is_right:
                    logger.warning("wrong in video %d: %s\n%s", number, answer.sentence, answer)
    every = outcomes[True] + outcomes[False]
    detail = "{} of {} with a target, {} of {} without".format(
        *(x for each in outcomes.values() for x in (sum(each), len(each)))
    )
    yield Figure("look-alikes told apart", 100 * float(np.mean(every)), 85, "%", detail=detail)


def _mirrored(text: str) -> str:
    sides = {"left": "right", "right": "left"}
    return re.sub("left|right(?! where)", lambda match: sides[match[0]], text)
