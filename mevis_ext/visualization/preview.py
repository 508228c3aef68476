"""Pictures of training clips, as the model is fed them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from detectron2.config import CfgNode
from detectron2.utils.env import seed_all_rng
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.data.datasets.catalog import load_records
from mevis_ext.data.loaders import build_mapper
from mevis_ext.data.scene import Scene
from mevis_ext.visualization.overlay import PAPER, Color, color_of, draw_legend, draw_masks

_TILE_SIDE = 400  # Of a frame's longer side.
_MAX_COLUMNS = 4
_GAP = 6
_TEXT_SIZE = 16


def save_previews(cfg: CfgNode, dataset_name: str, count: int, folder: str | Path) -> list[Path]:
    """Draws `count` random training clips, after augmentation, as one PNG each."""
    records = [record for record in load_records(dataset_name) if record.get("annotations")]
    if not records:
        raise InputError(f"{dataset_name} has no masks, so it gives no training clips to draw.")
    mapper = build_mapper(cfg, is_train=True)
    seed_all_rng(cfg.SEED if cfg.SEED >= 0 else None)
    paths = []
    for number, index in enumerate(np.resize(np.random.permutation(len(records)), count)):
        picture = draw_clip(mapper(records[index]), records[index]["sentence"])
        paths.append(Path(folder) / f"clip_{number:03d}.png")
        with atomic_path(paths[-1]) as partial:
            Image.fromarray(picture).save(partial, "PNG")
    return paths


def draw_clip(clip: dict[str, Any], written: str) -> np.ndarray:
    """The frames with a colour for each object, and under them the sentences that name those.

    Args:
        clip: A training output of the mapper.
        written: Its sentence as the data set has it.
    """
    scene: Scene = clip["scene"]
    colors = [color_of(row) for row in range(len(scene.object_ids))]
    tiles = [
        _tile(image.permute(1, 2, 0).numpy(), scene.masks[:, frame].numpy(), colors)
        for frame, image in enumerate(clip["image"])
    ]
    frames = ", ".join(str(int(frame)) for frame in clip["frame_idx"])
    entries: list[tuple[str, Sequence[Color]]] = []
    for index, (sentence, targets) in enumerate(zip(scene.sentences, scene.targets, strict=True)):
        named = [color for color, is_target in zip(colors, targets, strict=True) if is_target]
        mirrored = f" (mirrored from: {written})" if index == 0 and sentence != written else ""
        entries.append((sentence + mirrored + ("" if named else " (no target)"), named))

    row_count = -(-len(tiles) // _MAX_COLUMNS)
    columns = -(-len(tiles) // row_count)
    rows = [np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)]
    width = max(rows[0].shape[1], 2 * _TILE_SIDE)
    title = draw_legend([(f"{clip.get('video_name', '')}, frames {frames}", [])], width, _TEXT_SIZE)
    parts = [title, *rows, draw_legend(entries, width, _TEXT_SIZE)]
    return np.vstack([_padded(part, 0, width - part.shape[1]) for part in parts])


def _tile(image: np.ndarray, masks: np.ndarray, colors: Sequence[Color]) -> np.ndarray:
    """Resizes first, so that outlines keep their width. Args: masks: bool [N, H, W]."""
    scale = _TILE_SIDE / max(image.shape[:2])
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    nearest = cv2.INTER_NEAREST_EXACT
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else nearest)
    resized = [cv2.resize(mask.view(np.uint8), size, interpolation=nearest) for mask in masks]
    # A light tint, as sentences speak of colours too.
    return _padded(draw_masks(image, resized, colors, opacity=0.1, line=3), _GAP, _GAP)


def _padded(image: np.ndarray, below: int, beside: int) -> np.ndarray:
    return cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=PAPER)
