"""Rendering beside a plain SAM 2.1 loop, each stage's share of a frame, and peak memory."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.nn.functional import interpolate

from benchmarks.figures import Figure, peak_megabytes, processor, real_data
from benchmarks.speed import RULES
from mevis_ext import Predictor
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.video_input import open_video
from mevis_ext.evaluation import contour_accuracy, region_similarity
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.motion.camera import CameraEstimator
from mevis_ext.modeling.renderers.sam2 import keyframes
from mevis_ext.structures import Clip, Tracks, rle

_OVERRIDES = ["MODEL.TRACKER.CACHE", False, "MODEL.DEVICE", "cpu"]


def measure() -> Iterator[Figure]:
    data = real_data()
    yield from _against_a_plain_loop(data / "mevis/dense")
    path = data / "videos/bedroom.mp4"
    times = open_video(path).times
    # A process each, so that neither inherits the other's peak.
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        short, whole = (pool.apply(_cost, (path, at)) for at in (times[len(times) // 10], None))
    seconds = whole[1]
    shares = ", ".join(
        f"{name} {100 * x / seconds.total():.0f}%" for name, x in seconds.most_common()
    )
    yield Figure(
        "peak memory at ten times the frames",
        whole[0] / short[0],
        1.1,
        at_most=True,
        detail=f"{whole[0]:.0f} against {short[0]:.0f} MB; "
        f"{seconds.total() / len(times):.2f} s a frame: {shares}",
    )


def _against_a_plain_loop(folder: Path) -> Iterator[Figure]:
    model: Any = Predictor(RULES, overrides=_OVERRIDES).model
    seconds, scores = np.zeros(2), []
    for index, video in enumerate(load_mevis(folder)):
        clip = open_video(Path(video.file_names[0]).parent, folder_fps=video.fps).clip(480, 1333)
        sentence = video.sentences[0]
        prediction = model.segment(clip, [sentence.text], has_target=True)
        track = prediction.tracks[prediction.selections[0].chosen[0]]
        (target,) = (each for each in video.objects if each.id in (sentence.object_ids or ()))
        truth = [rle.decode(rle.to_rle(each or [], clip.size)) for each in target.masks]
        ways = model.renderer.render, lambda *given: _plain_loop(model.renderer.model, *given)
        for way, render in enumerate(ways):
            if index == 0:
                list(zip(range(2), render(clip, track), strict=False))  # Loads the models.
            start = time.perf_counter()
            masks = [each[0].numpy() for each in render(clip, track)]
            seconds[way] += time.perf_counter() - start
            measures = region_similarity, contour_accuracy
            scores.append(np.mean([list(map(each, masks, truth)) for each in measures]))
    ours, plain = 100 * np.reshape(scores, (-1, 2)).mean(0)
    detail = f"{seconds[0]:.0f} s against {seconds[1]:.0f} s, on {processor()}"
    yield Figure("rendering, against a plain loop", seconds[1] / seconds[0], 5, detail=detail)
    yield Figure("rendering, J&F", ours, plain - 2, unit="", detail=f"the loop gets {plain:.1f}")


@torch.no_grad()
def _plain_loop(sam: Any, clip: Clip, track: Tracks) -> Iterator[torch.Tensor]:
    """As the manual of `transformers` streams a video, from the track's first box."""
    from transformers import Sam2VideoProcessor

    model, side = sam.module, sam.image_size
    model.num_maskmem = sam.memory_frames + 1
    prepare = Sam2VideoProcessor.from_pretrained(sam.name)
    prepare.target_size, prepare.image_processor.size = side, {"height": side, "width": side}
    session = prepare.init_video_session(dtype=torch.float32)
    box = (track.boxes[0, 0] * torch.tensor(clip.size[::-1] * 2)).tolist()
    prepare.add_inputs_to_inference_session(
        session, 0, 1, input_boxes=[[box]], original_size=clip.size
    )
    for image in clip.images:
        pixels = prepare(images=image, return_tensors="pt").pixel_values[0]
        yield (
            interpolate(model(session, frame=pixels).pred_masks, clip.size, mode="bilinear")[0] > 0
        )


def _cost(path: Path, end: float | None) -> tuple[float, Counter[str]]:
    """Returns: peak megabytes, and the seconds of each stage, from loading to the last file."""
    seconds: Any = Counter()

    def timed(function: Any, name: Callable[..., str]) -> Any:
        def run(*arguments: Any, **options: Any) -> Any:
            start, inner = time.perf_counter(), seconds.total()
            result = function(*arguments, **options)
            seconds[name(*arguments)] += time.perf_counter() - start - (seconds.total() - inner)
            return result

        return run

    def work() -> None:
        with TemporaryDirectory() as output:
            save_outputs(predictor.segment(open_video(path, end=end), "the two children"), output)

    predictor = Predictor(RULES, overrides=_OVERRIDES)
    with ExitStack() as stack:
        for owner, method, name in (
            (PublicModel, "run", lambda _, graph, *__: graph.__name__.strip("_")),
            (PublicModel, "_request", lambda *_: "loading"),
            (keyframes, "carry", lambda *_: "flow"),
            (CameraEstimator, "step", lambda *_: "camera"),
        ):
            stack.enter_context(patch.object(owner, method, timed(getattr(owner, method), name)))
        timed(work, lambda: "the rest")()
    return peak_megabytes(), seconds
