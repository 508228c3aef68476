"""Evaluating 1,000 frames of 1080p against 100: decoding, tracking, drawing, saving and scoring."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from detectron2.utils.env import seed_all_rng

from benchmarks.figures import Figure, cpu_seconds, one_core, peak_megabytes
from mevis_ext.common.files import write_json
from mevis_ext.config import load_config
from mevis_ext.data import register_mevis_folder
from mevis_ext.engine.trainer import Trainer
from mevis_ext.structures import rle

_POSES = 20
_OVERRIDES = {
    "MODEL.DEVICE": "cpu",
    "DATASETS.TEST": ("long",),
    "INPUT.MIN_SIZE_TEST": 160,
    # The model is untrained. This way it still finds tracks, and draws one.
    "MODEL.QUERY_TRACKER.OBJECT_THRESHOLD": 0.0,
    "MODEL.SELECTOR.KEEP_BEST": "always",
}


def measure() -> list[Figure]:
    costs = []
    for length in (100, 1000):
        # A new process for each, as peak memory never comes down.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            costs.append(process.submit(_evaluate, length).result())
    (short_time, short_peak), (long_time, long_peak) = costs
    times = f"{long_time:.0f} s against {short_time:.0f} s"
    peaks = f"{long_peak:.0f} MB against {short_peak:.0f} MB"
    return [
        Figure(
            "Ten times the frames, time", long_time / short_time, 12, at_most=True, detail=times
        ),
        Figure(
            "Ten times the frames, memory", long_peak / short_peak, 1.3, at_most=True, detail=peaks
        ),
    ]


def _evaluate(length: int) -> tuple[float, float]:
    """Returns: the seconds, without start-up, and the peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder, one_core():
        _write_video(Path(folder), length)
        register_mevis_folder("long", folder)
        overrides = [part for pair in _OVERRIDES.items() for part in pair]
        cfg = load_config("quickstart", [*overrides, "OUTPUT_DIR", f"{folder}/output"])
        seed_all_rng(0)
        model = Trainer.build_model(cfg)
        seconds = cpu_seconds(lambda: Trainer.test(cfg, model))
    return seconds, peak_megabytes()


def _write_video(folder: Path, length: int) -> None:
    """A disc that goes round and round."""
    frames = folder / "JPEGImages" / "video"
    frames.mkdir(parents=True)
    ground = cv2.resize(
        np.random.default_rng(0).integers(60, 180, (27, 48, 3), np.uint8), (1920, 1080)
    )
    poses = []
    for angle in np.linspace(0, 2 * np.pi, _POSES, endpoint=False):
        centre = int(960 + 300 * np.cos(angle)), int(540 + 300 * np.sin(angle))
        pixels = cv2.circle(ground.copy(), centre, 150, (0, 0, 255), -1)
        poses.append((cv2.imencode(".jpg", pixels)[1].tobytes(), rle.encode(pixels[..., 2] == 255)))
    names = [f"{frame:05d}" for frame in range(length)]
    for frame, name in enumerate(names):
        (frames / f"{name}.jpg").write_bytes(poses[frame % _POSES][0])
    sentence = {"exp": "the disc going round", "obj_id": [0], "anno_id": [0]}
    video = {"frames": names, "expressions": {"0": sentence}}
    write_json(folder / "meta_expressions.json", {"videos": {"video": video}})
    write_json(
        folder / "mask_dict.json", {"0": [poses[frame % _POSES][1] for frame in range(length)]}
    )
