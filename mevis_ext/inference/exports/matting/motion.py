"""What neighbouring frames add: how far an outline moves, and the alpha that it had before."""

import cv2
import numpy as np

from mevis_ext.inference.exports.matting.planes import depth, resized, scaled, spread

_SMOOTHING = 3.0  # In cells, along the outline.
# The previous frame's share of the alpha. It is less in motion, where errors of flow would add up.
_STILL_MEMORY, _MOVING_MEMORY = 0.85, 0.55
_SLOW, _FLOW_NOISE = 0.5, 0.2  # In pixels a frame.
_CHANGE = 7.0  # A mean difference of colour, in levels from 0 to 255, that ends most of the blend.
_FLOW_PIXELS = 200**2
_LEAST_FLOW_SIDE = 32  # OpenCV refuses much less.


def outline_shift(inside: np.ndarray, other: np.ndarray, cell: float) -> np.ndarray:
    """How many cells the nearby outline lies from that of another frame's mask.

    Args:
        inside: [h, w], the mask's `depth`.
        other: bool, the same window at any size.
        cell: In pixels of `inside`.
    """
    outline = (np.abs(inside) < 1.5).astype(np.float32)
    apart = np.abs(depth(resized(other, inside.shape) > 0.5) - inside) * outline
    total, count = (cv2.GaussianBlur(x, (0, 0), _SMOOTHING * cell) for x in (apart, outline))
    return total / (count + 1e-4) / np.float32(cell)


def steadied(
    alpha: np.ndarray,
    pixels: np.ndarray,
    old_alpha: np.ndarray,
    old_pixels: np.ndarray,
    trust: np.ndarray,
) -> np.ndarray:
    """Blends in the previous frame's alpha, wherever that frame shows the same once it is aligned.

    Args:
        trust: [H, W], from 0 to 1, scales the blend.
    """
    flow = _flow(pixels, old_pixels, alpha)
    speed = resized(np.hypot(flow[..., 0], flow[..., 1]), alpha.shape)
    places = resized(flow, alpha.shape)
    places[..., 0] += np.arange(alpha.shape[1], dtype=np.float32)
    places[..., 1] += np.arange(alpha.shape[0], dtype=np.float32)[:, None]
    old_pixels, old_alpha = (
        cv2.remap(each, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for each in (old_pixels, old_alpha)
    )
    difference = cv2.absdiff(cv2.blur(pixels, (3, 3)), cv2.blur(old_pixels, (3, 3)))
    change = cv2.boxFilter(cv2.transform(difference, np.full((1, 3), 1 / 3)), cv2.CV_32F, (5, 5))
    memory = _MOVING_MEMORY + (_STILL_MEMORY - _MOVING_MEMORY) / (1 + (speed / _SLOW) ** 2)
    return alpha + memory * trust * np.exp(-((change / _CHANGE) ** 2)) * (old_alpha - alpha)


def _flow(pixels: np.ndarray, old_pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The optical flow to the previous frame in pixels, on a coarser grid: [h, w, 2].

    An edge moves with its object, so the object's flow is continued over the background.
    """
    small = scaled(alpha.shape, min(np.sqrt(_FLOW_PIXELS / alpha.size), 1))
    small = max(small[0], _LEAST_FLOW_SIDE), max(small[1], _LEAST_FLOW_SIDE)
    grays = (resized(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY), small) for x in (pixels, old_pixels))
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    flow = finder.calc(*grays, None) * np.divide(alpha.shape, small, dtype=np.float32)[::-1]
    patch = finder.getPatchSize()
    weight = cv2.blur(resized(alpha, small), (patch, patch))[..., None] ** 8
    sums = spread(np.dstack([flow * weight, weight]))
    flow = sums[..., :2] / sums[..., 2:].clip(1e-30)
    return flow * (np.hypot(flow[..., :1], flow[..., 1:]) > _FLOW_NOISE)
