"""Cut-outs of generated composites, with real alpha against hard edges and a plain feather.

Each shot is stored as H.264 and exported as PNGs. Errors are shares of those of hard edges.
"""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.composites import Composite, CompositeScene, film
from benchmarks.figures import Figure, cpu_seconds, one_core
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import Matte, export
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import FILE_NAME, write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from mevis_ext.visualization.video_writer import Playback, VideoEncoding, video_writer

_FRAMES, _FPS, _SEEDS = 6, 24, range(4)
_H264 = VideoEncoding("mp4", "libx264", "yuv420p", "aac", {"preset": "veryfast", "crf": "18"})
_NEW_BACKGROUND = np.array([255, 0, 255], np.float32)
_MATTES = Matte(), Matte(feather=4, hard=True), Matte(hard=True)
# Each with the largest share of the hard edges' error that it may have.
_SCENES = {
    "strands": (CompositeScene(strands=150), 0.5),
    "motion blur": (CompositeScene(speed=24), 0.5),
    "strands in motion": (CompositeScene(strands=150, speed=12), 0.5),
    "sharp edges": (CompositeScene(), 1),
    "low contrast": (CompositeScene(contrast=30), 1),
    "low contrast, slow": (CompositeScene(contrast=30, speed=2), 1),
}


def measure() -> Iterator[Figure]:
    for number, (name, (scene, target)) in enumerate(_SCENES.items()):
        errors = np.zeros((len(_MATTES), 3))
        for seed in _SEEDS:
            shot = list(
                film(replace(scene, whole_frame=seed % 2 == 1), _FRAMES, 10 * number + seed)
            )
            with tempfile.TemporaryDirectory() as folder:
                result = _result(Path(folder), shot)
                for row, matte in enumerate(_MATTES):
                    files = sorted(export(result, "cutout", result / str(row), matte).iterdir())
                    errors[row] += _errors(np.array([Image.open(each) for each in files]), shot)
        measures = {"alpha": target, "composite": target, "flicker": 1 if scene.speed else 0.25}
        for (what, most), (soft, feather, hard) in zip(measures.items(), errors.T, strict=True):
            detail = f"a feather has {feather / hard:.2f}x"
            yield Figure(f"{name}, {what}", soft / hard, most, at_most=True, detail=detail)
    yield _speed("720p", (720, 1280), 6, 1)
    yield _speed("4K", (2160, 3840), 2, 8)


def _errors(cutout: np.ndarray, shot: Sequence[Composite]) -> tuple[float, float, float]:
    """Summed absolute errors: of alpha, of a composite, and of alpha's change between frames."""
    alpha, truth = cutout[..., 3] / np.float32(255), np.array([each.alpha for each in shot])
    # Alpha is judged everywhere, so that a far halo counts. Colours are not, for the codec's noise.
    square = np.ones((5, 5), np.uint8)
    edge = np.array([cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square) > 0.01 for each in truth])
    edge |= np.abs(alpha - truth) > 0.01
    found = alpha[edge, None] * (cutout[edge, :3] - _NEW_BACKGROUND)
    right = np.array([each.foreground for each in shot])[edge] - truth[edge, None] * _NEW_BACKGROUND
    wrong = alpha - truth
    return np.abs(wrong).sum(), np.abs(found - right).sum(), np.abs(np.diff(wrong, axis=0)).sum()


def _speed(name: str, size: tuple[int, int], frames: int, most: float) -> Figure:
    """Of two figures that are four fifths of the frame high."""
    scene = CompositeScene(strands=150, speed=size[0] / 120, size=size, figures=2)
    with tempfile.TemporaryDirectory() as folder, one_core():
        result = _result(Path(folder), list(film(scene, frames, 0)))
        soft, hard = (
            cpu_seconds(partial(export, result, "cutout", result / "a.mov", matte)) / frames
            for matte in (Matte(), Matte(hard=True))
        )
    detail = f"{hard:.2f} s with hard edges"
    return Figure(f"a frame of {name} ProRes", soft, most, " s", at_most=True, detail=detail)


def _result(folder: Path, shot: Sequence[Composite]) -> Path:
    size, times = shot[0].alpha.shape, [frame / _FPS for frame in range(len(shot))]
    with video_writer(folder / "shot.mp4", _H264, Playback(size, times, len(shot) / _FPS)) as write:
        for each in shot:
            write(each.pixels)
    source, masks = open_video(folder / "shot.mp4"), zip(*(x.masks for x in shot), strict=True)
    objects = [ChosenObject(n, 1, None, list(map(rle.encode, x))) for n, x in enumerate(masks)]
    record = source.name, size, source.frame_names, times, [Answer("the figures", objects)]
    write_masks(folder / FILE_NAME, VideoMasks(*record, source.origin, source.digest))
    return folder
