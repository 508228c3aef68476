"""The pipeline that needs no training: its cost, its symmetry, and the sentences it can read."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

import torch
from torchvision.ops import box_iou

from benchmarks.figures import Figure, cpu_seconds, peak_megabytes, real_data
from mevis_ext import Predictor
from mevis_ext.config import load_config
from mevis_ext.data.video_input import open_video
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.language.parsing.reading import QueryReader
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.structures import Clip

_OVERRIDES = ["MODEL.TRACKER.CACHE", False, "MODEL.DEVICE", "cpu"]
# Each object adds to the cost, so this is the dearest sentence about the children in the video.
_SENTENCE = "the two children"
_ENCODER_PERIOD = 8
# Short clips in which something travels sideways, with sentences about it.
_MIRRORED = {
    "train/JPEGImages/rollerblade": ["the woman jumping from left to right"],
    "valid_u/JPEGImages/car-shadow": ["the car driving to the left", "a silver car"],
    "valid_u/JPEGImages/horsejump-high": ["the horse jumping to the right", "the rider"],
}


@dataclass(frozen=True)
class Cost:
    frames: int
    objects: int
    seconds: float
    encoder_seconds: float
    peak_megabytes: float


def measure() -> list[Figure]:
    data = real_data()
    return [*cost_figures(data), *mirror_figures(data), *reading_figures(data)]


def cost_figures(data: Path, end: float | None = None) -> Iterator[Figure]:
    """Args: end: stop after so many seconds of the video, for a quicker look."""
    path = data / "videos" / "bedroom.mp4"
    times = open_video(path, end=end).times
    # A process each, so that neither inherits the other's peak.
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        short, whole = (pool.apply(_cost, (path, at)) for at in (times[len(times) // 10], end))
    yield Figure(
        "zero-shot sentence against SAM 2.1's encoder",
        whole.seconds / whole.encoder_seconds,
        2.5,
        at_most=True,
        detail=f"{whole.seconds:.0f} against {whole.encoder_seconds:.0f} CPU seconds, for "
        f"{whole.objects} objects in {whole.frames} frames",
    )
    yield Figure(
        "zero-shot peak memory at ten times the frames",
        whole.peak_megabytes / short.peak_megabytes,
        1.3,
        at_most=True,
        detail=f"{whole.peak_megabytes:.0f} MB for {whole.frames} frames, "
        f"{short.peak_megabytes:.0f} MB for {short.frames}",
    )


@torch.no_grad()
def _cost(path: Path, end: float | None) -> Cost:
    """From opening the video to its last mask, with the models loaded and no cached tracks."""
    predictor = Predictor(overrides=_OVERRIDES)
    sam = predictor.model.renderer.get_submodule("model").module
    pixels = torch.randn(1, 3, sam.image_size, sam.image_size)
    encoder_times = []
    start = time.process_time()
    source = open_video(path, end=end)
    segmentation = predictor.segment(source, _SENTENCE)
    for index, _ in enumerate(segmentation.frames()):
        # The encoder costs the same on any frame. Timed in between, it meets the same load.
        if index % _ENCODER_PERIOD == 0:
            encoder_times.append(cpu_seconds(lambda: sam.vision_encoder(pixels)))
    return Cost(
        frames=len(source),
        objects=len(segmentation.answers[0].objects),
        seconds=time.process_time() - start - sum(encoder_times),
        encoder_seconds=len(source) * sum(encoder_times) / len(encoder_times),
        peak_megabytes=peak_megabytes(),
    )


def mirror_figures(data: Path) -> Iterator[Figure]:
    model = Predictor(overrides=_OVERRIDES).model
    same, changed = [], []
    for folder, sentences in _MIRRORED.items():
        clip = open_video(data / "mevis" / folder).clip(480, 1333)
        mirror = replace(clip, images=[image.flip(-1) for image in clip.images])
        opposites = [str(mirror_sentence(sentence)) for sentence in sentences]
        *plain, plain_left = _chosen_boxes(model, clip, [*sentences, "moving left"])
        *seen, seen_left = (
            torch.stack([1 - each[:, 2], each[:, 1], 1 - each[:, 0], each[:, 3]], dim=1)
            for each in _chosen_boxes(model, mirror, [*opposites, "moving left"])
        )
        same += [len(a) > 0 and _agree(a, b) for a, b in zip(plain, seen, strict=True)]
        changed.append(not _agree(plain_left, seen_left))
    yield _share("mirrored clip and sentence choose the same", same)
    yield _share('mirrored clip changes "moving left"', changed)


def _chosen_boxes(
    model: ReferringSegmenter, clip: Clip, sentences: list[str]
) -> list[torch.Tensor]:
    """Returns: for each sentence [N, 4], its objects in the middle frame."""
    prediction = model.segment(clip, sentences)
    boxes = prediction.tracks.boxes[:, len(clip) // 2]
    return [boxes[list(selection.chosen)] for selection in prediction.selections]


def _agree(boxes: torch.Tensor, others: torch.Tensor) -> bool:
    return len(boxes) == len(others) and bool((box_iou(boxes, others) > 0.5).any(1).all())


def reading_figures(data: Path) -> Iterator[Figure]:
    videos = json.loads((data / "text" / "mevis_valid.json").read_bytes())["videos"]
    reader = QueryReader(Meanings(load_config("zero_shot").MODEL.RULE_SELECTOR.TEXT_ENCODER))
    queries = [
        reader.read(expression["exp"])
        for video in videos.values()
        for expression in video["expressions"].values()
    ]
    subjects = [query.subjects[0] for query in queries if query.subjects]
    yield Figure(
        "MeViS sentences that parse",
        100 * len(subjects) / len(queries),
        100,
        unit="%",
        detail=f"of {len(queries)}: {sum(bool(each.noun) for each in subjects)} with a noun, "
        f"{sum(bool(each.conditions or each.skip) for each in subjects)} with a condition, "
        f"{sum(not query.unused_words for query in queries)} with every word used",
    )


def _share(name: str, outcomes: list[bool]) -> Figure:
    detail = f"{sum(outcomes)} of {len(outcomes)}"
    return Figure(name, 100 * sum(outcomes) / len(outcomes), 100, unit="%", detail=detail)
