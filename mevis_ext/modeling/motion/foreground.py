"""What moves against the background, from the optical flow between two frames."""

import cv2
import numpy as np

_SIDE = 320
_MIN_SIDE = 32  # The flow's patches need that much.
_MIN_FLOW = 1.0  # In pixels of that size.
_NOISE = 4  # Times the median flow that the camera leaves unexplained.
_MAX_NOISE = 2.0  # Pixels.
_MIN_PIXELS = 12
_MIN_FILL = 0.25  # Of a region's box.


def moving_pixels(pixels: np.ndarray, neighbour: np.ndarray) -> np.ndarray | None:
    """From two frames, uint8 RGB [H, W, 3], to bool [h, w] over the first, at a small size.

    Returns:
        None if no motion of the camera explains the background.
    """
    scale = min(1, _SIDE / max(pixels.shape[:2]))
    size = [max(_MIN_SIDE, round(each * scale)) for each in pixels.shape[1::-1]]
    own, other = (
        cv2.resize(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        for each in (pixels, neighbour)
    )
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    places = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    landed = places + finder.calc(own, other, None)
    sample = [each[::8, ::8].reshape(-1, 2) for each in (places, landed)]
    camera, _ = cv2.findHomography(*sample, cv2.RANSAC, 1.0, maxIters=200)
    if camera is None:
        return None
    still = cv2.perspectiveTransform(places, camera)
    speed = np.linalg.norm(landed - still, axis=2)
    # What leaves the picture has no flow to go by.
    stays = ((still >= 0) & (still < size)).all(2)
    noise = float(np.median(speed[::4, ::4]))
    return stays & (speed > max(_MIN_FLOW, _NOISE * noise)) if noise < _MAX_NOISE else None


def regions(moves: np.ndarray, count: int) -> np.ndarray:
    """Boxes [K, 4] around the compact regions of bool [h, w], the largest first."""
    stats = cv2.connectedComponentsWithStats(moves.view(np.uint8))[2][1:]
    areas = stats[:, 4]
    stats = stats[(areas >= _MIN_PIXELS) & (areas >= _MIN_FILL * stats[:, 2] * stats[:, 3])]
    stats = stats[np.argsort(-stats[:, 4])[:count]]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) / (moves.shape[::-1] * 2)
