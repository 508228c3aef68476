"""Marking a network's arithmetic as 8-bit, which OpenVINO then runs about twice as fast.

The ranges of the activations are measured on generated pictures, so they depend on no user's video.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

_PICTURES = 3
_SHAPES = 4000


class _RoundedWeight(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.steps = weight.detach().abs().flatten(1).amax(1).clamp(min=1e-8) / 127
        self.zeros = torch.zeros(len(weight), dtype=torch.int32)

    def forward(self, weight: Tensor) -> Tensor:
        return torch.fake_quantize_per_channel_affine(weight, self.steps, self.zeros, 0, -127, 127)


@torch.no_grad()
def quantize(part: nn.Module, run: Callable[[Tensor], Any], height: int, width: int) -> None:
    """Changes the linear layers in `part`, or its convolutions if it is a CNN with ReLUs.

    Args:
        run: Passes RGB [1, 3, height, width], from 0 to 255, through it.
    """
    layers = [each for each in part.modules() if isinstance(each, nn.Linear | nn.ReLU)]
    extremes: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def measure(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        values = inputs[0].flatten(0, -2) if isinstance(layer, nn.Linear) else output.flatten()
        extremes[layer] += values.aminmax(dim=0)

    hooks = [each.register_forward_hook(measure) for each in layers]
    for seed in range(_PICTURES):
        run(_dead_leaves(seed, height, width))
    for hook in hooks:
        hook.remove()
    for layer, values in extremes.items():
        if isinstance(layer, nn.Linear):
            _quantize_linear(layer, torch.stack(values))
        else:
            _quantize_output(layer, torch.stack(values))
    if any(isinstance(each, nn.ReLU) for each in extremes):
        for each in [x for x in part.modules() if isinstance(x, nn.Conv2d) and x.in_channels > 3]:
            register_parametrization(each, "weight", _RoundedWeight(each.weight))


def _quantize_linear(layer: nn.Linear, extremes: Tensor) -> None:
    """A few channels are far larger than the rest, so the weights take on half of that spread
    (SmoothQuant, Xiao et al. 2023).
    """
    scales = ((layer.weight.abs().amax(0) + 1e-5) / (extremes.abs().amax(0) + 1e-3)).sqrt()
    layer.weight /= scales
    register_parametrization(layer, "weight", _RoundedWeight(layer.weight))
    rounded = _rounding(extremes * scales)
    layer.register_forward_pre_hook(lambda _, inputs: rounded(inputs[0] * scales))


def _quantize_output(layer: nn.Module, extremes: Tensor) -> None:
    rounded = _rounding(extremes)
    layer.register_forward_hook(lambda _, inputs, output: rounded(output))


def _rounding(extremes: Tensor) -> Callable[[Tensor], Tensor]:
    low, high = min(float(extremes.min()), 0), max(float(extremes.max()), 1e-3)
    step = (high - low) / 255
    return lambda x: torch.fake_quantize_per_tensor_affine(x, step, round(-low / step), 0, 255)


def _dead_leaves(seed: int, height: int, width: int) -> Tensor:
    """Ellipses of all sizes over one another, which have the statistics of photographs."""
    random, pixels = np.random.default_rng(seed), np.zeros((height, width, 3), np.uint8)
    for radius in np.sort(2 / np.sqrt(random.uniform(1e-4, 1, _SHAPES)))[::-1]:
        centre, axes = random.uniform(0, (width, height)), radius * random.uniform(1, 4, 2)
        color = (random.uniform(0, 255) + random.normal(0, 40, 3)).clip(0, 255)
        ellipse = tuple(centre), tuple(axes), random.uniform(0, 180)
        cv2.ellipse(pixels, ellipse, color.tolist(), -1, cv2.LINE_AA)
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].float().contiguous()
