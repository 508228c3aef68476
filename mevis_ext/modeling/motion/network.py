"""A small model that finds events in a trajectory, learnt from simulated scenes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.language.query import EVENTS, Trait
from mevis_ext.modeling.motion.steps import Steps, smooth
from mevis_ext.modeling.stored import StoredModel
from mevis_ext.structures.boxes import EDGE

_FEATURES = 28
_PAIRS = {Trait.LEFT: Trait.RIGHT, Trait.TURNS_LEFT: Trait.TURNS_RIGHT}
_PAIRS |= {right: left for left, right in _PAIRS.items()}
_MIRRORED = [EVENTS.index(_PAIRS.get(each, each)) for each in EVENTS]


@META_ARCH_REGISTRY.register()
class MotionModel(StoredModel):
    shipped = Path(__file__).with_name("motion.safetensors")

    @configurable
    def __init__(self, *, width: int = 64) -> None:
        super().__init__()
        self.embed_steps = nn.Linear(_FEATURES, width)
        self.step_layers = nn.Sequential(*(_Dilated(width, 2**i) for i in range(5)))
        self.to_events = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * len(EVENTS)))

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {}

    def forward(self, batch: Sequence[Tensor]) -> dict[str, Tensor]:
        """Args: batch: Step features [B, S, F], and the true events [B, S, len(EVENTS)]."""
        steps, whole = self.event_logits(batch[0])
        events = batch[1].to(steps)
        return {
            "loss_steps": F.binary_cross_entropy_with_logits(steps, events),
            "loss_events": F.binary_cross_entropy_with_logits(whole, events.amax(1)),
        }

    def event_logits(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Returns: that each event is under way [B, S, E], and that it ever happens [B, E]."""
        states = self.step_layers(self.embed_steps(features.to(self.embed_steps.weight)))
        steps, whole = self.to_events(states).chunk(2, dim=2)
        return steps, whole.amax(1)

    @torch.no_grad()
    def events(self, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
        """Returns: from 0 to 1, [S, E] and [E]. Averaged with the mirror image, for symmetry."""
        both = np.stack([step_features(x) for x in (steps, Steps(steps.trajectory.mirrored()))])
        now, ever = (
            ((own + mirrored[..., _MIRRORED]) / 2).sigmoid().double().numpy()
            for own, mirrored in self.event_logits(torch.from_numpy(both))
        )
        return now, ever

    def _migrated(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Format 1 also holds a tagger of words."""
        return {name: each for name, each in weights.items() if name in self.state_dict()}


def step_features(steps: Steps) -> np.ndarray:
    """Returns: float32 [S, F]. All are local, so that a track may be of any length."""
    boxes, trajectory = steps.boxes, steps.trajectory
    sides = np.log((boxes[:, 2:] - boxes[:, :2]).clip(min=1e-3) * [trajectory.aspect, 1])
    moves, foot, growth = (np.gradient(x, axis=0) for x in (steps.path, steps.foot, steps.growth))
    columns = [np.arcsinh(each * 40) / 2 for each in (moves, foot, 2 * growth)]
    for width in (1.5, 4):
        velocity = smooth(foot, width) * [1, 1.5]
        speed = np.linalg.norm(velocity, axis=1, keepdims=True)
        heading = velocity / (speed + 0.005)
        change = np.gradient(heading, axis=0)
        turning = heading[:, 0] * change[:, 1] - heading[:, 1] * change[:, 0]
        columns += [heading, np.arcsinh(20 * turning), np.log(speed + 0.002) / 2 + 1.5]
    usual = np.log(np.quantile(speed, 0.9) + 0.002) / 2 + 1.5
    columns += [
        np.arcsinh(100 * smooth(growth, 3)),
        2 * (boxes[:, 0] + boxes[:, 2] - 1),
        4 * boxes[:, 3] - 2,
        sides.mean(1) + 2,
        sides[:, 0] - sides[:, 1],
        np.abs(boxes - [0, 0, 1, 1]) < EDGE,
        np.tile([np.log(steps.seconds) + 2, usual, trajectory.soundness], (len(boxes), 1)),
        (steps.growth - np.median(steps.growth, axis=0)).mean(1).clip(-2, 2),
    ]
    return np.column_stack(columns).astype(np.float32)


class _Dilated(nn.Module):
    """A residual convolution over [B, S, D], which repeats the ends."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.norm, self.dilation = nn.LayerNorm(width), dilation
        self.mix = nn.Sequential(nn.Linear(3 * width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, states: Tensor) -> Tensor:
        own, reach = self.norm(states), self.dilation
        ends = [each.expand(-1, reach, -1) for each in (own[:, :1], own[:, -1:])]
        padded = torch.cat([ends[0], own, ends[1]], dim=1)
        around = [padded[:, : -2 * reach], own, padded[:, 2 * reach :]]
        return states + self.mix(torch.cat(around, dim=2))
