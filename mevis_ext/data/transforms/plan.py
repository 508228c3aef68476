"""Drawing a clip's augmentations once, before its frames are decoded."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from detectron2.data import transforms as T

from mevis_ext.common.errors import InputError
from mevis_ext.data.transforms.view import Viewport

# These look only at an image's shape, so they can be drawn without its pixels.
_GEOMETRIC = (
    T.FixedSizeCrop, T.RandomCrop, T.RandomExtent, T.RandomFlip, T.RandomRotation, T.Resize,
    T.ResizeScale, T.ResizeShortestEdge,
)  # fmt: skip
_PHOTOMETRIC = (T.RandomBrightness, T.RandomContrast, T.RandomLighting, T.RandomSaturation)
_COLOR_TRANSFORMS = (T.BlendTransform, T.ColorTransform)

# Says whether the clip may end up flipped horizontally and vertically, as given.
MayFlip = Callable[[bool, bool], bool]


@dataclass(frozen=True)
class Plan:
    """What happens to every frame of a clip: one resampling, then whatever it cannot hold.

    Attributes:
        size: The height and width that come out.
        flips: Whether the clip ends up flipped horizontally, and vertically.
    """

    view: Viewport
    size: tuple[int, int]
    rest: tuple[T.Transform, ...] = ()
    flips: tuple[bool, bool] = (False, False)

    @classmethod
    def of(cls, view: Viewport) -> "Plan":
        return cls(view, view.size)

    @property
    def affine(self) -> np.ndarray:
        """[3, 3], from shares of the source frame to shares of what comes out."""
        x, y, corners = self.view.x, self.view.y, np.array([[0.0, 0], [1, 0], [0, 1]])
        points = (corners * self.view.source_size[::-1] - [x.start, y.start]) / [x.step, y.step]
        for transform in self.rest:
            points = transform.apply_coords(points)
        origin, right, down = points / self.size[::-1]
        return np.vstack([np.column_stack([right - origin, down - origin, origin]), [0, 0, 1]])

    def then(self, transform: T.Transform) -> "Plan":
        view = None if self.rest else self.view.then(transform)
        if view is not None:
            return replace(self, view=view, size=view.size)
        size = transform.apply_segmentation(np.zeros(self.size, np.uint8)).shape[:2]
        return replace(self, size=size, rest=(*self.rest, transform))

    def finish_image(self, pixels: np.ndarray) -> np.ndarray:
        """Args: pixels: [h, w, C], resampled by the view. A fourth channel is padding."""
        for transform in self.rest:
            pixels = transform.apply_image(np.ascontiguousarray(pixels[..., :3]))
        return pixels

    def paint(self, mask: Any, out: np.ndarray) -> None:
        """Draws a run-length mask of the source's size into `out`, bool of this plan's size."""
        if not self.rest:
            self.view.paint(mask, out)
            return
        viewed = np.zeros(self.view.size, np.uint8)
        self.view.paint(mask, viewed.view(bool))
        for transform in self.rest:
            viewed = transform.apply_segmentation(np.ascontiguousarray(viewed))
        out |= viewed == 1  # Padding may be 255.


def draw_plan(
    augmentations: Sequence[T.Augmentation | T.Transform],
    size: tuple[int, int],
    may_flip: MayFlip,
    read_sample: Callable[[Plan], np.ndarray],
) -> Plan:
    """
    Args:
        size: The frames' height and width.
        read_sample: Gives one frame after the plan so far. Only an augmentation of a kind
            unknown here calls for it.
    """
    plan = Plan.of(Viewport.whole(size))
    for step in _applicable(augmentations):
        if isinstance(step, T.Transform):
            drawn = _flatten(step)
        elif type(step) in _GEOMETRIC:
            drawn = _flatten(step.get_transform(np.broadcast_to(np.uint8(0), (*plan.size, 3))))
        else:
            known = type(step) in _PHOTOMETRIC
            drawn = _draw_on(step, np.zeros((1, 1, 3), np.uint8) if known else read_sample(plan))
        for transform in drawn:
            flips = (
                plan.flips[0] ^ isinstance(transform, T.HFlipTransform),
                plan.flips[1] ^ isinstance(transform, T.VFlipTransform),
            )
            if flips == plan.flips or may_flip(*flips):
                plan = replace(plan.then(transform), flips=flips)
    return plan


def _applicable(steps: Sequence[Any]) -> Iterator[Any]:
    """Opens lists, and tosses the coin of each `RandomApply`."""
    for step in steps:
        if type(step) is T.AugmentationList:
            yield from _applicable(step.augs)
        elif type(step) is T.RandomApply:
            if np.random.uniform() < step.prob:
                yield from _applicable([step.aug])
        else:
            # Those two wrap a bare transform in a class that Detectron2 does not export.
            yield step.tfm if type(step).__name__ == "_TransformToAug" else step


def _flatten(transform: T.Transform) -> list[T.Transform]:
    return [t for t in T.TransformList([transform]).transforms if type(t) is not T.NoOpTransform]


def _draw_on(augmentation: T.Augmentation, sample: np.ndarray) -> list[T.Transform]:
    state = _random_state()
    drawn = _flatten(augmentation(T.AugInput(sample)))
    # Only a blend can hold pixels of the sample. Alone, it can be drawn anew from each frame.
    if drawn and all(isinstance(each, _COLOR_TRANSFORMS) for each in drawn):
        return [_Recolor(augmentation, state)]
    if any(np.ndim(getattr(each, "src_image", 0)) > 1 for each in drawn):
        raise InputError(
            f"{type(augmentation).__name__} changes both geometry and saturation, which a clip "
            "draws in different ways. Give the two as separate augmentations."
        )
    return drawn


class _Recolor(T.Transform):
    """A colour change that is computed on each frame, from the same random numbers."""

    def __init__(self, augmentation: T.Augmentation, state: tuple[Any, ...]) -> None:
        self.augmentation, self.state = augmentation, state

    def apply_image(self, img: np.ndarray) -> np.ndarray:
        frame = T.AugInput(img)
        with _replaying(self.state):
            self.augmentation(frame)
        return frame.image

    def apply_segmentation(self, segmentation: np.ndarray) -> np.ndarray:
        return segmentation

    def apply_coords(self, coords: np.ndarray) -> np.ndarray:
        return coords


def _random_state() -> tuple[Any, ...]:
    return np.random.get_state(), random.getstate(), torch.get_rng_state()


def _set_random_state(state: tuple[Any, ...]) -> None:
    np.random.set_state(state[0])
    random.setstate(state[1])
    torch.set_rng_state(state[2])


@contextmanager
def _replaying(state: tuple[Any, ...]) -> Iterator[None]:
    current = _random_state()
    _set_random_state(state)
    try:
        yield
    finally:
        _set_random_state(current)
