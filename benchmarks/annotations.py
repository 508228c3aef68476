"""Loading annotations of the size of MeViS's training set: time, and memory in loader workers."""

import gc
import json
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.figures import Figure, Skipped, cpu_seconds
from mevis_ext.config import load_config
from mevis_ext.data.datasets import register_mevis_folder
from mevis_ext.data.datasets.catalog import load_records
from mevis_ext.data.loaders import build_train_loader
from mevis_ext.structures import rle

_VIDEOS, _SENTENCES, _MASKS = 1662, 23_051, 360_000
_OBJECTS = 4  # In a video.
_NAME = "generated_annotations"
_MEMORY_FILE = Path("/proc/self/smaps_rollup")


def measure() -> list[Figure]:
    if not _MEMORY_FILE.exists():
        raise Skipped("measuring the memory that processes share needs Linux")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mask_bytes = _generate(folder)
        register_mevis_folder(_NAME, folder)
        parsing = cpu_seconds(lambda: [json.loads(p.read_text()) for p in folder.glob("*.json")])
        loading = cpu_seconds(lambda: load_records(_NAME))
        held = _bytes_held(lambda: load_records(_NAME))
        copied = _bytes_copied_in_an_epoch()
    megabytes = f"{mask_bytes / 1e6:.0f} MB of run-length strings"
    return [
        Figure(
            "Loading MeViS-sized annotations, over parsing their JSON",
            loading / parsing,
            3,
            at_most=True,
            detail=f"{loading:.1f} s against {parsing:.1f} s",
        ),
        Figure(
            "Memory that their records hold, over the masks' bytes",
            held / mask_bytes,
            1.25,
            at_most=True,
            detail=f"{held / 1e6:.0f} MB for {megabytes}",
        ),
        Figure(
            "Memory that a loader worker copies in an epoch, over the masks' bytes",
            copied / mask_bytes,
            0.25,
            at_most=True,
            detail=f"{copied / 1e6:.0f} MB for {megabytes}",
        ),
    ]


def _generate(folder: Path) -> int:
    """Returns: The length of all run-length strings together."""
    rng = np.random.default_rng(0)
    shapes = [_ellipse(rng) for _ in range(64)]
    lengths = [len(part) for part in np.array_split(np.arange(_MASKS // _OBJECTS), _VIDEOS)]
    counts = [len(part) for part in np.array_split(np.arange(_SENTENCES), _VIDEOS)]
    videos, masks = {}, {}
    for video, (length, count) in enumerate(zip(lengths, counts, strict=True)):
        expressions = {}
        for sentence in range(count):
            named = sorted({sentence % _OBJECTS, int(rng.integers(_OBJECTS))})
            expressions[str(sentence)] = {
                "exp": f"the animals walking to the left, number {sentence}",
                "obj_id": named,
                "anno_id": [video * _OBJECTS + each for each in named],
            }
        frames = [f"{frame:05}" for frame in range(length)]
        videos[f"{video:012x}"] = {"frames": frames, "expressions": expressions}
        for each in range(_OBJECTS):
            masks[video * _OBJECTS + each] = [shapes[i] for i in rng.integers(64, size=length)]
    (folder / "meta_expressions.json").write_text(json.dumps({"videos": videos}))
    (folder / "mask_dict.json").write_text(json.dumps(masks))
    return sum(len(mask["counts"]) for series in masks.values() for mask in series)


def _ellipse(rng: np.random.Generator) -> dict[str, Any]:
    mask = np.zeros((1080, 1920), np.uint8)
    axes = rng.integers(60, 400, 2).tolist()
    cv2.ellipse(mask, (960, 540), axes, rng.uniform(0, 180), 0, 360, 1, -1)
    return rle.encode(mask > 0)


def _bytes_held(load: Callable[[], object]) -> int:
    tracemalloc.start()
    records = load()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del records
    return held


def _bytes_copied_in_an_epoch() -> int:
    """Through the real loader, with a mapper that reads all of a record but opens no frame."""
    overrides = ["DATASETS.TRAIN", [_NAME], "DATALOADER.NUM_WORKERS", 1, "SOLVER.IMS_PER_BATCH", 1]
    batches = iter(build_train_loader(load_config("base", overrides), _read_and_measure))
    private = [next(batches)[0] for _ in range(_SENTENCES)]
    measured = [size for size in private if size]
    return measured[-1] - measured[0]


_records_read = 0


def _read_and_measure(record: dict[str, Any]) -> int:
    """Returns: Now and then, the bytes that this process no longer shares. Otherwise 0."""
    global _records_read
    video = record["video"]
    frames = np.random.randint(record["length"], size=6).tolist()
    for frame in frames:
        _ = record["file_names"][frame], [each.masks[frame] for each in video.objects]
    _ = [sentence.text for sentence in video.sentences]
    _records_read += 1
    if _records_read not in (1, _SENTENCES):
        return 0
    fields = dict(line.split()[:2] for line in _MEMORY_FILE.read_text().splitlines())
    return 1024 * int(fields["Private_Dirty:"])
