"""Generated scenes: seeded videos of moving shapes, written in the MeViS layout on first use."""

import logging
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg
from filelock import FileLock

from mevis_ext.common.files import cache_folder, digest_files, write_json
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.catalog import register_videos
from mevis_ext.data.datasets.scenes.actions import draw_actors, tell_actions
from mevis_ext.data.datasets.scenes.sentences import describe_shapes, draw_statements
from mevis_ext.data.datasets.scenes.shapes import draw_shapes, render
from mevis_ext.data.datasets.video import Video
from mevis_ext.structures import rle

logger = logging.getLogger(__name__)

# Part of the folder's name. Raise it when the scenes change, so that they are written again.
_VERSION = 1
_SPLITS: dict[str, dict[str, Any]] = {
    "scenes_train": {"count": 1000, "seed": 0},
    "scenes_val": {"count": 60, "seed": 1},
    "scenes_val_reversed": {"count": 60, "seed": 1, "reverse": True},
    "scenes_described_train": {"count": 600, "seed": 2, "describe": True},
    "scenes_described_val": {"count": 60, "seed": 3, "describe": True},
    "scenes_actions_train": {"count": 1000, "seed": 4, "actions": True},
    "scenes_actions_val": {"count": 60, "seed": 5, "actions": True},
}


def write_scenes(
    folder: str | Path,
    count: int,
    seed: int,
    *,
    reverse: bool = False,
    describe: bool = False,
    actions: bool = False,
) -> None:
    """Writes one split of `count` videos.

    Args:
        reverse: Play the frames and masks backwards, and leave the sentences as they are. A
            model that reads motion then fails on the sentences about direction.
        describe: Give each object one sentence with its colour, shape and direction instead.
        actions: The shapes stay in place, and spin, blink or do nothing.
    """
    folder = Path(folder)
    videos: dict[str, Any] = {}
    mask_dict: dict[str, Any] = {}
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        shapes = (draw_actors if actions else draw_shapes)(rng)
        frames, masks = render(shapes, rng)
        if reverse:
            frames, masks = frames[::-1], masks[:, ::-1]
        name, first_id = f"scene{seed}-{index:04d}", len(mask_dict)
        frame_names = [f"{frame:05d}" for frame in range(len(frames))]
        (folder / "JPEGImages" / name).mkdir(parents=True, exist_ok=True)
        for frame_name, pixels in zip(frame_names, frames, strict=True):
            path = folder / "JPEGImages" / name / f"{frame_name}.jpg"
            path.write_bytes(simplejpeg.encode_jpeg(pixels, quality=92))
        for number, track in enumerate(masks, first_id):
            mask_dict[str(number)] = [rle.encode(mask) if mask.any() else None for mask in track]
        tell = tell_actions if actions else describe_shapes if describe else draw_statements
        statements = tell(shapes, rng)
        expressions = {
            str(number): {
                "exp": statement.text,
                "obj_id": list(statement.targets),
                "anno_id": [first_id + target for target in statement.targets],
                "group": statement.group,
            }
            for number, statement in enumerate(statements)
        }
        videos[name] = {"frames": frame_names, "expressions": expressions}
    write_json(folder / "mask_dict.json", mask_dict)
    write_json(folder / "meta_expressions.json", {"videos": videos})


def _load_scenes(name: str) -> list[Video]:
    folder = cache_folder() / f"scenes-v{_VERSION}" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):  # Other processes wait for the first.
        stamp = folder / "digest"
        if not stamp.exists() or stamp.read_bytes() != _digest(folder):
            logger.info("generating %s in %s", name, folder)
            shutil.rmtree(folder, ignore_errors=True)
            write_scenes(folder, **_SPLITS[name])
            stamp.write_bytes(_digest(folder))
    return load_mevis(folder)


def _digest(folder: Path) -> bytes:
    """It changes if a file is damaged, or is swept out of the cache."""
    return digest_files(sorted(folder.rglob("*.j*"))).encode()


for _name in _SPLITS:
    register_videos(_name, partial(_load_scenes, _name))
