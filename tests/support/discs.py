"""Videos of discs, and a small SAM 2 renderer that draws them."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from mevis_ext.config import load_config
from mevis_ext.modeling.renderers import Sam2Renderer
from tests.support.moving_boxes import FPS, FRAMES, clip_from, texture, tracks_of

SIDE = 160


def build(*overrides):
    small = ["MODEL.SAM2_RENDERER.IMAGE_SIZE", 192, "MODEL.TRACKER.CACHE", False]
    return Sam2Renderer(load_config("zero_shot_rules", [*small, *overrides]))


def build_cached(folder):
    return build("MODEL.TRACKER.CACHE", True, "MODEL.TRACKER.CACHE_DIR", folder)


def draw(renderer, clip, tracks):
    return torch.stack(list(renderer.render(clip, tracks))).numpy()


def film(tracks, fps=FPS):
    """Each track as a disc. Returns the clip, and the true masks [T, N, H, W]."""
    pictures = [texture(SIDE, SIDE) for _ in range(FRAMES)]
    masks = np.zeros((FRAMES, len(tracks), SIDE, SIDE), np.uint8)
    for row, frame in tracks.presence.nonzero().tolist():
        x0, y0, x1, y1 = (tracks.boxes[row, frame] * SIDE).int().tolist()
        cv2.circle(masks[frame, row], ((x0 + x1) // 2, (y0 + y1) // 2), (x1 - x0) // 2, 1, -1)
        pictures[frame][masks[frame, row] > 0] = [(255, 0, 0), (0, 0, 255)][row]
    return clip_from(pictures, fps), masks > 0


def dense(*things):
    tracks = tracks_of(*things)
    clip, truth = film(tracks)
    return replace(clip, times=[frame / 24 for frame in range(FRAMES)]), tracks, truth
