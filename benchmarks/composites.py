"""Generated shots whose alpha is known, with masks as coarse and unsteady as the product's."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

_SUPERSAMPLING = 3
_SHUTTER = 0.5  # The share of a frame's time for which it is exposed.
_SENSOR_NOISE = 2.0  # In levels from 0 to 255.


@dataclass(frozen=True)
class CompositeScene:
    """A figure with a head and limbs, in front of a still background.

    Attributes:
        speed: In pixels a frame.
        contrast: The distance between the figure's and the background's mean RGB.
        texture: The deviation of each from its mean, in a channel.
        whole_frame: The masks' grid spans the frame, and not a window around the figure.
        jitter: The deviation of a mask's outline, in pixels.
    """

    strands: int = 0
    speed: float = 0.0
    contrast: float = 130.0
    texture: float = 20.0
    whole_frame: bool = False
    jitter: float = 1.0
    size: tuple[int, int] = (360, 640)
    figures: int = 1


@dataclass(frozen=True)
class Composite:
    """uint8 RGB [H, W, 3]; alpha [H, W]; premultiplied RGB [H, W, 3]; bool masks [N, H, W]."""

    pixels: np.ndarray
    alpha: np.ndarray
    foreground: np.ndarray
    masks: np.ndarray


def film(scene: CompositeScene, frames: int, seed: int) -> Iterator[Composite]:
    random, width = np.random.default_rng(seed), scene.size[1]
    direction = random.normal(size=3) + random.choice([-1, 1])  # Mostly lighter or darker.
    apart = direction / np.linalg.norm(direction) * scene.contrast / 2
    background = _texture(random, scene.size, 128 - apart, scene.texture)
    sprites = []
    for place in range(scene.figures):
        alpha = _figure(random, scene, width * (place + 1) / (scene.figures + 1))[..., None]
        colors = _texture(random, scene.size, 128 + apart, scene.texture)
        sprites.append(np.dstack([colors * alpha, alpha]))
    for frame in range(frames):
        layers = [_exposed(each, scene.speed, frame - (frames - 1) / 2) for each in sprites]
        front = layers[0]
        for layer in layers[1:]:
            front = layer + front * (1 - layer[..., 3:])
        pixels = front[..., :3] + background * (1 - front[..., 3:])
        pixels += _SENSOR_NOISE * random.standard_normal(pixels.shape, np.float32)
        masks = np.array([_mask(random, each[..., 3], scene) for each in layers])
        pixels = pixels.round().clip(0, 255).astype(np.uint8)
        yield Composite(pixels, front[..., 3], front[..., :3], masks)


def _noise(random: np.random.Generator, size: tuple[int, ...], period: float) -> np.ndarray:
    """Smooth, with a deviation of about 1. `size` may end in a number of channels."""
    cells = [int(side / period) + 2 for side in size[:2]]
    coarse = random.standard_normal((*cells, *size[2:]), np.float32)
    return cv2.resize(coarse, size[1::-1], interpolation=cv2.INTER_CUBIC)


def _texture(
    random: np.random.Generator, size: tuple[int, int], mean: np.ndarray, deviation: float
) -> np.ndarray:
    """Clouds at several scales, and patches with sharp outlines that could pass for the edge."""
    layers = [_noise(random, (*size, 4), period) for period in (3, 9, 27, 81)]
    field = sum(layers) + 2 * np.tanh(20 * _noise(random, (*size, 4), 40))
    field = field[..., :3] / 2 + field[..., 3:]  # Brightness varies more than hue.
    return (mean + field * deviation / field.std()).clip(0, 255).astype(np.float32)


def _figure(random: np.random.Generator, scene: CompositeScene, middle: float) -> np.ndarray:
    canvas = np.zeros(np.multiply(scene.size, _SUPERSAMPLING), np.uint8)
    unit = len(canvas)

    def stroke(start: np.ndarray, angle: float, length: float, width: float, bend: float) -> None:
        angles = angle + np.cumsum(random.normal(0, bend, 8))
        steps = np.column_stack([np.cos(angles), np.sin(angles)]) * length * unit / 8
        points = np.vstack([start, start + steps.cumsum(0)]).astype(np.int32)
        cv2.polylines(canvas, [points], False, 255, max(round(width * unit), 1))

    head, chest, hips = (np.array([middle * _SUPERSAMPLING, y * unit]) for y in (0.27, 0.45, 0.63))
    stroke(head, 0, 0, 0.22, 0)
    stroke(chest, np.pi / 2, 0.15, 0.2, 0.1)
    for start, angle, width in ((chest, 0.2, 0.05), (chest, 2.9, 0.02), (hips, 1.1, 0.07)):
        stroke(start, angle, 0.27, width, 0.15)
    stroke(hips, 2.0, 0.27, 0.07, 0.15)
    for angle in random.uniform(-np.pi - 0.3, 0.3, scene.strands):
        root = head + 0.1 * unit * np.array([np.cos(angle), np.sin(angle)])
        stroke(root, angle, random.uniform(0.02, 0.09), random.uniform(0.001, 0.003), 0.2)
    alpha = cv2.resize(canvas / np.float32(255), scene.size[::-1], interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(alpha, (0, 0), 0.5)  # The lens.


def _exposed(sprite: np.ndarray, speed: float, time: float) -> np.ndarray:
    if not speed:
        return sprite
    shift = np.array([[1, 0, speed * time], [0, 1, 0]], np.float32)
    moved = cv2.warpAffine(sprite, shift, sprite.shape[1::-1])
    return cv2.blur(moved, (int(speed * _SHUTTER) // 2 * 2 + 1, 1))


def _mask(random: np.random.Generator, alpha: np.ndarray, scene: CompositeScene) -> np.ndarray:
    """By way of a grid like that of SAM 2's logits."""
    side = max(cv2.boundingRect((alpha > 0.5).view(np.uint8))[2:])
    cells = (128, 128) if scene.whole_frame else np.array(alpha.shape[::-1]) * 96 / (1.5 * side)
    coarse = cv2.resize(alpha, [int(each) for each in cells], interpolation=cv2.INTER_AREA)
    smooth = cv2.resize(cv2.GaussianBlur(coarse, (0, 0), 0.7), alpha.shape[::-1])
    places = np.dstack([*np.indices(alpha.shape, np.float32)[::-1]])
    places += scene.jitter * _noise(random, (*alpha.shape, 2), side / 10)
    return cv2.remap(smooth, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) > 0.5
