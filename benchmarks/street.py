"""Ten minutes of a street against one, with as many people in view: from linking to export.

Scripts stand in for the detector and for SAM 2, whose cost is the same in every frame, and would
hide all else. For that reason too, the selector is not shown the frames.
"""

import multiprocessing
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.figures import Figure, cpu_seconds, one_core, peak_megabytes
from mevis_ext import Predictor
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import export
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.modeling.encoders.crops import crop_window
from mevis_ext.modeling.encoders.sam2 import Frame, History, Prompt, Segment
from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections
from mevis_ext.structures.boxes import centres, to_window
from mevis_ext.structures.mask_json import FILE_NAME, read_masks
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.patch import Patch

_SECONDS = (60, 600)
_REPEATS = 3  # Of the short run, before the long one and again after it.
_FPS = 10
_WIDTH, _HEIGHT = 256, 144
_IN_VIEW = 8
_CROSSING_SECONDS = 6
_BODY = np.array([0.06, 0.22])
_SENTENCES = (
    "all the people",
    "the people walking to the left",
    "the first person",
    "the person next to another person",
    "the person following another person",
)
# YouTube-VIS and MeViS list every frame for every object, and DAVIS holds too few objects.
_EXPORTS = {"coco": "coco.json", "mot": "mot.txt", "cvat": "cvat.xml", "blur": "blur.mp4"}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(seconds)) for seconds in _SECONDS]
        for folder, seconds in zip(folders, _SECONDS, strict=True):
            _film(folder / "street", seconds)
        _cost_apart(_segment, folders[0], 1)  # Converting a model, once, takes the most memory.
        yield from _compare("Segmenting", _segment, folders)
        found = read_masks(folders[-1] / "out/street" / FILE_NAME).sentences[0].objects
        masks = sum(len(ObjectMasks.of(each.masks).frames) for each in found)
        share = masks / (_SECONDS[-1] * _FPS * _IN_VIEW)
        yield Figure(
            "Masks for each person in view", share, 0.95, "", False, f"{len(found)} tracks"
        )
        for format in _EXPORTS:
            yield from _compare(f"Exporting {format}", _export, folders, format)


def _compare(
    name: str, work: Callable[..., float], folders: Sequence[Path], *arguments: Any
) -> Iterator[Figure]:
    # A short run takes seconds, so one alone says more of the machine's moment than of the code.
    order = [folders[0]] * _REPEATS + [folders[1]] + [folders[0]] * _REPEATS
    each = [_cost_apart(work, folder, *arguments) for folder in order]
    longer = each.pop(_REPEATS)
    costs = np.mean(each, 0), longer
    kinds = ("time", 11, "s"), ("memory", 1.3, "MB")
    for (kind, limit, unit), short, long in zip(kinds, *costs, strict=True):
        detail = f"{long:.1f} {unit} against {short:.1f} {unit}"
        yield Figure(f"{name} ten times the length, {kind}", long / short, limit, "x", True, detail)


def _cost_apart(work: Callable[..., float], *arguments: Any) -> tuple[float, float]:
    """The seconds and the megabytes in a new process, as peak memory never comes down."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_cost, work, *arguments).result()


def _cost(work: Callable[..., float], *arguments: Any) -> tuple[float, float]:
    with one_core():
        return work(*arguments), peak_megabytes()


def _segment(folder: Path, end: float | None = None) -> float:
    """Returns: the seconds, without loading the models."""
    options = {
        "MODEL.DEVICE": "cpu",
        "MODEL.TRACKER.NAME": "DetectorTracker",  # Nothing is searched for.
        "MODEL.TRACKER.CACHE_DIR": tempfile.mkdtemp(dir=folder),
        "MODEL.SAM2_RENDERER.FPS": 0.0,
        "INPUT.MIN_SIZE_TEST": _HEIGHT,
    }
    predictor = Predictor(overrides=[part for pair in options.items() for part in pair])
    predictor.model.renderer.model = _ColorSegmenter()
    select = predictor.model.selector.select
    predictor.model.selector.select = lambda tracks, sentences: select(tracks, sentences)

    def run(end: float | None) -> None:
        source = open_video(folder / "street", end=end, folder_fps=_FPS)
        predictor.model.tracker.detector = _ScriptedDetector(source.clip(0, 0).keyframes(5))
        save_outputs(predictor.segment(source, _SENTENCES), folder / f"out{end or ''}")

    run(2)
    return cpu_seconds(lambda: run(end))


def _export(folder: Path, format: str) -> float:
    return cpu_seconds(lambda: export(folder / "out/street", format, folder / _EXPORTS[format]))


def _people(frame: int) -> Iterator[tuple[int, np.ndarray]]:
    """The number and the box of each who is in view. They pass in both directions, and cross."""
    now = frame / _FPS * _IN_VIEW / _CROSSING_SECONDS
    for number in range(int(now) + 1, int(now) + 1 + _IN_VIEW):
        share = 1 + (now - number) / _IN_VIEW
        share = 1 - share % 1 if number % 2 else share % 1
        corner = np.array([share, number * 0.382 % 1]) * (1 - _BODY)
        yield number, np.r_[corner, corner + _BODY]


def _film(folder: Path, seconds: int) -> None:
    folder.mkdir(parents=True)
    ground = np.random.default_rng(0).integers(60, 180, (36, 64, 1), np.uint8).repeat(3, 2)
    ground = cv2.resize(ground, (_WIDTH, _HEIGHT))
    for frame in range(seconds * _FPS):
        pixels = ground.copy()
        for number, box in _people(frame):
            x0, y0, x1, y1 = (box * ([_WIDTH, _HEIGHT] * 2)).astype(int)
            pixels[y0:y1, x0:x1] = np.random.default_rng(number).permutation(
                [0, number * 37 % 256, 255]
            )
        cv2.imwrite(str(folder / f"{frame:06d}.png"), pixels)


class _ScriptedDetector(nn.Module):
    """Knows where the people are, and misses one in ten."""

    is_open, class_names, digest, device = False, ("person", "car"), "scripted", "cpu"

    def __init__(self, keyframes: Sequence[int]) -> None:
        super().__init__()
        self._frames, self._random = iter(keyframes), np.random.default_rng(0)

    def detect(self, image: Tensor, names: Sequence[str], min_score: float) -> Detections:
        seen = [box for _, box in _people(next(self._frames)) if self._random.random() > 0.1]
        boxes = torch.tensor(np.array(seen), dtype=torch.float32).reshape(-1, 4)
        ones, features = torch.ones(len(boxes)), torch.randn(len(boxes), FEATURE_DIM)
        return Detections(boxes, 0.95 * ones, torch.stack([ones, 0 * ones], 1), features)


class _ColorSegmenter(nn.Module):
    """In place of `Sam2`: the pixels near an object's last box that have its colour."""

    digest, image_size, memory_frames, cache = "scripted", 128, 2, None

    def prompt(self, frame: Frame, prompt: Prompt) -> Segment:
        box = prompt.points[:, :2].flatten().numpy()
        x, y = (centres(to_window(box, frame.window)).clip(0, 0.999) * self.image_size).astype(int)
        return self._segment(frame, box, frame.image[:, y, x].clone())

    def propagate(self, frames: Sequence[Frame], histories: Sequence[History]) -> list[Segment]:
        return [
            self._segment(frame, each.latest.patch.box, each.latest.pointer)
            for frame, each in zip(frames, histories, strict=True)
        ]

    def _segment(self, frame: Frame, box: np.ndarray, color: Tensor) -> Segment:
        near = crop_window(to_window(box, frame.window), frame.image.shape[1:], 0.5)
        logits = np.full(frame.image.shape[1:], -9, np.float32)
        logits[near][(frame.image[:, near[0], near[1]] == color[:, None, None]).all(0)] = 9
        return Segment(Patch(logits, frame.window), 1.0, 9.0, color, False, "", frame)
