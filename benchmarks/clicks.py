"""One click on each object of the hard clips: its innermost point, in its first frame."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure, real_data
from mevis_ext import Point, Predictor
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.video_input import open_video
from mevis_ext.evaluation.metrics import contour_accuracy, region_similarity
from mevis_ext.evaluation.protocols.truth import Truth


def measure() -> Iterator[Figure]:
    predictor, scores = Predictor(), []
    for video in load_mevis(real_data() / "mevis/hard"):
        source = open_video(Path(video.file_names[0]).parent, folder_fps=video.fps)
        true, frames = Truth(video), range(len(source))
        truths = [[true.mask([each.id], frame) for frame in frames] for each in video.objects]
        clicks = [_click(masks, source.times) for masks in truths]
        drawn = [frame.masks for frame in predictor(source, picks=clicks)]
        for masks, truth in zip(zip(*drawn, strict=True), truths, strict=True):
            pairs = list(zip(masks, truth, strict=True))
            scores.append(np.mean([[region_similarity(*x), contour_accuracy(*x)] for x in pairs]))
    detail = f"{len(scores)} objects"
    yield Figure("one click, J&F", 100 * float(np.mean(scores)), 70, unit="", detail=detail)


def _click(masks: list[np.ndarray], times: Sequence[float]) -> Point:
    frame = next(frame for frame, mask in enumerate(masks) if mask.any())
    depth = cv2.distanceTransform(np.pad(masks[frame], 1).astype(np.uint8), cv2.DIST_L2, 5)
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return Point(int(x) - 1, int(y) - 1, times[frame])
