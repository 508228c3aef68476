"""The peak memory of exporting 600 frames of 720p, against 60."""

import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure, peak_megabytes
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import FORMATS, export
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import FILE_NAME, write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from mevis_ext.visualization.mp4 import browser_encoding
from mevis_ext.visualization.video_writer import Playback, video_writer

_SIZE = (720, 1280)
_SUFFIXES = {"cutout": ".mov", "blur": ".mp4"}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        results = [_result(Path(folder, str(length)), length) for length in (60, 600)]
        for format in FORMATS:
            # A new process for each, as peak memory never comes down.
            context = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(2, context, max_tasks_per_child=1) as processes:
                short, long = processes.map(_peak, results, [format] * 2)
            name, detail = (
                f"{format}, ten times the frames",
                f"{long:.0f} MB against {short:.0f} MB",
            )
            yield Figure(name, long / short, 1.1, at_most=True, detail=detail)


def _peak(result: Path, format: str) -> float:
    export(result, format, result / f"{format}{_SUFFIXES.get(format, '')}")
    return peak_megabytes()


def _result(folder: Path, length: int) -> Path:
    folder.mkdir()
    ground = np.random.default_rng(0).integers(60, 180, (18, 32, 3), np.uint8)
    times, masks = [frame / 24 for frame in range(length)], []
    playback = Playback(_SIZE, times, length / 24)
    with video_writer(folder / "disc.mp4", browser_encoding(_SIZE), playback) as write:
        for frame in range(length):
            pixels = cv2.circle(
                cv2.resize(ground, _SIZE[::-1]), (300 + frame, 360), 200, (255,) * 3, -1
            )
            write(pixels)
            masks.append(rle.encode(pixels[..., 0] == 255))
    source, answer = (
        open_video(folder / "disc.mp4"),
        Answer("a disc", [ChosenObject(1, 1, None, masks)]),
    )
    record = source.name, _SIZE, source.frame_names, times, [answer], source.origin, source.digest
    write_masks(folder / FILE_NAME, VideoMasks(*record))
    return folder
