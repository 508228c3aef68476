"""The mapper against Detectron2's plain route: 6 frames, 2 objects, the published augmentation."""

import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.figures import Figure, cpu_seconds, one_core, real_data
from benchmarks.plain_mapper import plain_clip, psnr
from mevis_ext.config import load_config
from mevis_ext.data import MeViSDatasetMapper
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.video import Sentence, Video, to_records
from mevis_ext.data.sampling import sample_frames
from mevis_ext.data.transforms.clip_reader import ClipReader
from mevis_ext.data.transforms.plan import draw_plan
from mevis_ext.structures import rle

_ROUNDS = 12


def measure() -> list[Figure]:
    videos = [
        replace(video, sentences=(Sentence("0", "both", tuple(o.id for o in video.objects)),))
        for video in load_mevis(real_data() / "mevis" / "valid_u")
        if len(video.objects) == 2 and all(all(each.masks) for each in video.objects)
    ]
    cfg = load_config("base", ["INPUT.SAMPLING_FRAME_SPREAD", False])
    mapper = MeViSDatasetMapper(cfg, is_train=True)
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")  # Detectron2's.
    with tempfile.TemporaryDirectory() as folder, one_core():
        enlarged = [_enlarged(video, Path(folder)) for video in videos]
        return [
            *_compare("1080p", 5, mapper, to_records(enlarged)),
            *_compare("480p", 4, mapper, to_records(videos)),
        ]


def _compare(name: str, target: float, mapper: Any, records: list[dict[str, Any]]) -> list[Figure]:
    fast = plain = 0.0
    worst = np.inf
    for seed, record in enumerate(records * _ROUNDS):
        np.random.seed(seed)
        fast += cpu_seconds(partial(mapper, record))
        frames = sample_frames(record["length"], np.random.randint(record["length"]), 6, 8)
        plain += cpu_seconds(partial(plain_clip, record, frames, mapper.augmentations))
        worst = min(worst, _agreement(record, frames[0], mapper.augmentations, seed))
    milliseconds = 1000 / (len(records) * _ROUNDS)
    detail = f"{fast * milliseconds:.0f} ms a clip against {plain * milliseconds:.0f} ms"
    return [
        Figure(f"Mapper, {name}", plain / fast, target, detail=detail),
        Figure(f"Mapper, {name}: worst frame against the plain one", worst, 30, unit=" dB"),
    ]


def _agreement(record: dict[str, Any], frame: int, augmentations: list[Any], seed: int) -> float:
    """Both routes draw the same geometry from the same seed."""
    np.random.seed(seed)
    reference = plain_clip(record, [frame], augmentations)["image"][0]
    np.random.seed(seed)
    reader = ClipReader(record["file_names"], frame, "RGB")
    plan = draw_plan(augmentations, reader.size, lambda *_: True, partial(reader.pixels, frame))
    return psnr(reader.image(frame, plan), reference)


def _enlarged(video: Video, folder: Path) -> Video:
    size = (1920, 1080)
    file_names = [str(folder / f"{video.name}-{name}.jpg") for name in video.frame_names]
    for source, path in zip(video.file_names, file_names, strict=True):
        pixels = cv2.resize(cv2.imread(source), size, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(path, pixels)

    def enlarge(mask: Any) -> dict[str, Any]:
        return rle.encode(cv2.resize(rle.decode(mask).astype(np.float32), size) > 0.5)

    objects = tuple(replace(each, masks=list(map(enlarge, each.masks))) for each in video.objects)
    return replace(video, file_names=file_names, objects=objects)
