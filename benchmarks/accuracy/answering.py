"""Answers videos with whichever `mevis_ext` is on the path, and saves the masks and the time.

`running.py` starts this as a script, also for another checkout. So it imports nothing from
`benchmarks`, and of `mevis_ext` only what the measured release has too. It reads no truth.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

import mevis_ext
from mevis_ext import Predictor, load_plugins
from mevis_ext.common.cache import digest
from mevis_ext.common.errors import exit_on_user_error
from mevis_ext.common.files import digest_files, write_json
from mevis_ext.config import load_config
from mevis_ext.data import build_test_loader
from mevis_ext.data.datasets.catalog import register_mevis_folder
from mevis_ext.modeling import Selection, VideoPrediction
from mevis_ext.modeling.encoders import runtime
from mevis_ext.structures import rle

MAX_CANDIDATES = 20
_AT_ONCE = 8  # More would be drawn as a crowd, and not as when each is chosen.
_KEPT = "the best is kept"  # In the reasons, where only MODEL.SELECTOR.KEEP_BEST gave an answer.
# The model's answer to a video, and the names of its frames.
Answer = Callable[[], tuple[VideoPrediction, list[str]]]


class Stopwatch:
    def __init__(self) -> None:
        self._left_out = np.zeros(2)

    def read(self) -> np.ndarray:
        """Seconds of CPU, those of child processes included, and by the clock."""
        return np.array([sum(os.times()[:4]), time.perf_counter()]) - self._left_out

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self.read()
        yield
        self._left_out += self.read() - before


class Answerer:
    def __init__(self, job: dict[str, Any]) -> None:
        load_plugins(job["plugins"])
        self.job, self.watch = job, Stopwatch()
        self.cfg, self.cache = (
            load_config(job["config"], job["opts"]),
            Path(job["scratch"], "cache"),
        )

    def run(self) -> Path:
        """Returns: the folder of the answers, which is named by all that they depend on."""
        folder = Path(self.job["output"], "answers", self._key())
        deadline = time.monotonic() + 60 * self.job["minutes"]
        # Whatever is converted or tabled once for a machine passes through there.
        with patch.object(runtime, "_made_once", self.watch.paused()(runtime._made_once)):
            for each in self.job["sets"]:
                videos = each["videos"]
                waiting = {k: v for k, v in videos.items() if not (folder / v["file"]).exists()}
                if not waiting or time.monotonic() >= deadline:
                    continue
                for done, (name, answer) in enumerate(self._videos(each, waiting), 1):
                    write_json(folder / videos[name]["file"], self._measure(answer))
                    print(f"{each['name']}: {name}, {len(waiting) - done} to go", file=sys.stderr)
                    if time.monotonic() >= deadline:
                        break
        return folder

    def _key(self) -> str:
        root = Path(mevis_ext.__file__).parent
        code = sorted(each for each in root.rglob("*") if each.suffix != ".pyc")
        named = [*self.job["plugins"], *self.job["opts"], self.cfg.MODEL.WEIGHTS]
        paths = [Path(__file__), *code, *(Path(os.path.expanduser(each)) for each in named)]
        files = [each for each in paths if os.path.isfile(each)]
        settings = [self.job[key] for key in ("processor", "draws_candidates")]
        return digest(digest_files(files), self.cfg.dump(), settings)

    @cached_property
    def _predictor(self) -> Predictor:
        """It has answered once, so that no video's time includes loading the models."""
        overrides = ["MODEL.TRACKER.CACHE_DIR", str(self.cache)]
        predictor, picture = (
            Predictor(self.cfg, overrides=overrides),
            Path(self.job["scratch"], "w"),
        )
        picture.mkdir()
        for frame in range(2):
            pixels = cv2.circle(
                np.zeros((96, 128, 3), np.uint8), (40 + frame, 48), 24, (0, 0, 255), -1
            )
            cv2.imwrite(str(picture / f"{frame}.png"), pixels)
        list(predictor(picture, "the red disc moving right"))
        return predictor

    def _videos(self, clips: dict[str, Any], names: dict[str, Any]) -> Iterator[tuple[str, Answer]]:
        """A set with points is asked as a user asks, and one with masks as the launcher does."""
        predictor, folder = self._predictor, Path(clips["folder"])

        def as_user(name: str) -> tuple[VideoPrediction, list[str]]:
            found = predictor.segment(folder / name, names[name]["sentences"])
            return found._prediction, list(found.source.frame_names)

        def as_launcher(inputs: Any) -> tuple[VideoPrediction, list[str]]:
            return predictor.model(inputs)[0], list(inputs[0]["video"].frame_names)

        if clips["has_points"]:
            yield from ((name, partial(as_user, name)) for name in names)
            return
        register_mevis_folder("measured", folder)
        for inputs in build_test_loader(predictor.cfg, "measured"):
            if (name := inputs[0]["video"].name) in names:
                yield name, partial(as_launcher, inputs)

    def _measure(self, answer: Answer) -> dict[str, Any]:
        """Returns: the fields of `Answers`."""
        shutil.rmtree(self.cache, ignore_errors=True)
        start = self.watch.read()
        prediction, frame_names = answer()
        sentences = self._draw(prediction)
        cpu, clock = (self.watch.read() - start).tolist()
        candidates = None
        if self.job["draws_candidates"]:
            scores = prediction.selections[0].scores
            each_alone = [Selection(scores, (row,)) for row in candidate_rows(prediction)]
            groups = (each_alone[x : x + _AT_ONCE] for x in range(0, len(each_alone), _AT_ONCE))
            candidates = [
                x for own in groups for x in self._draw(replace(prediction, selections=own))
            ]
        return {
            "size": list(prediction.clip.size),
            "frame_names": frame_names,
            "cpu": cpu,
            "clock": clock,
            "sentences": sentences,
            "refused": [_KEPT in " ".join(each.reasons) for each in prediction.selections],
            "candidates": candidates,
        }

    def _draw(self, prediction: VideoPrediction) -> list[list[str]]:
        masklets: list[list[str]] = [[] for _ in prediction.selections]
        for frame in prediction.frames():
            with self.watch.paused():
                for masklet, mask in zip(masklets, frame.sentences, strict=True):
                    masklet.append(rle.encode(mask)["counts"])
        return masklets


def candidate_rows(prediction: VideoPrediction) -> list[int]:
    """The chosen tracks, then those that some sentence ranks highest, the more prominent first."""
    tracks = prediction.tracks.to("cpu")
    sides = (tracks.boxes[..., 2:] - tracks.boxes[..., :2]).clamp(min=0).prod(-1).sqrt()
    prominence = (tracks.presence * sides).sum(1).tolist()

    def rank(row: int) -> int:
        return min(
            -1 if row in each.chosen else int((each.scores >= each.scores[row]).sum())
            for each in prediction.selections
        )

    rows = sorted(range(len(tracks)), key=lambda row: (rank(row), -prominence[row]))
    return rows[:MAX_CANDIDATES]


if __name__ == "__main__":
    with exit_on_user_error():
        given = json.loads(Path(sys.argv[1]).read_bytes())
        Path(given["scratch"], "folder").write_text(str(Answerer(given).run()), "utf-8")
