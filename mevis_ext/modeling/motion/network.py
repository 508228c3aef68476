"""A small model of trajectory and sentence, learnt from simulated scenes.

One half tags each word with the action that it speaks of, and the other finds those actions in a
trajectory. So a choice can be explained, and what a track does serves every sentence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.language.actions import EVENTS, MAX_STEPS, PHASES, ROLES, Action, Tag
from mevis_ext.modeling.encoders.meaning import WordStates
from mevis_ext.modeling.motion.events import Steps, smooth
from mevis_ext.structures.boxes import EDGE

SHIPPED_WEIGHTS = Path(__file__).with_name("motion.safetensors")
MAX_WORDS = 48
_FEATURES = 28
_TAG_WIDTHS = (len(ROLES), 2, MAX_STEPS + 1, 2, len(PHASES))
_PAIRS = {Action.LEFT: Action.RIGHT, Action.TURNS_LEFT: Action.TURNS_RIGHT}
_PAIRS |= {right: left for left, right in _PAIRS.items()}
_MIRRORED = [EVENTS.index(_PAIRS.get(each, each)) for each in EVENTS]


@dataclass(frozen=True, eq=False)
class Examples:
    """B trajectories and C sentences.

    Attributes:
        features: [B, S, F], as `step_features` gives them.
        events: [B, S, len(EVENTS)], as `events_of` gives them for the true paths.
        words: [C, W, D], as `WordStates` gives them.
        tags: int64 [C, W, 5], as `tag_classes` gives them. -1 for padding.
    """

    features: Tensor
    events: Tensor
    words: Tensor
    tags: Tensor


@META_ARCH_REGISTRY.register()
class MotionModel(nn.Module):
    @configurable
    def __init__(self, *, words: WordStates, trajectory_dim: int = 64, word_dim: int = 128) -> None:
        super().__init__()
        self.words = words
        self.embed_steps = nn.Linear(_FEATURES, trajectory_dim)
        self.step_layers = nn.Sequential(*(_Dilated(trajectory_dim, 2**i) for i in range(5)))
        self.to_events = _head(trajectory_dim, 2 * len(EVENTS))
        self.embed_words = nn.Sequential(nn.Dropout(0.2), nn.Linear(words.width, word_dim))
        self.position = nn.Parameter(0.1 * torch.randn(MAX_WORDS, word_dim))
        self.neighbours = _Dilated(word_dim, 1)
        self.word_layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                word_dim, 4, 2 * word_dim, 0, batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.to_tags = _head(word_dim, sum(_TAG_WIDTHS))

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {"words": WordStates(cfg.MODEL.MOTION_MODEL.TEXT_ENCODER, cfg.MODEL.RUNTIME)}

    def forward(self, batch: Examples) -> dict[str, Tensor]:
        """Returns: the losses."""
        events, tags = batch.events.to(self.position), batch.tags.to(self.position.device)
        steps, whole = self.event_logits(batch.features)
        heads = zip(self.tag_logits(batch.words, tags[..., 0] < 0), tags.unbind(2), strict=True)
        return {
            "loss_steps": 3 * F.binary_cross_entropy_with_logits(steps, events),
            "loss_events": 3 * F.binary_cross_entropy_with_logits(whole, events.amax(1)),
            "loss_tags": torch.stack(
                [F.cross_entropy(x.flatten(0, 1), y.flatten(), ignore_index=-1) for x, y in heads]
            ).sum(),
        }

    def event_logits(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Returns: that each event is under way [B, S, E], and that it ever happens [B, E]."""
        states = self.step_layers(self.embed_steps(features.to(self.position)))
        steps, whole = self.to_events(states).chunk(2, dim=2)
        return steps, whole.amax(1)

    def tag_logits(self, words: Tensor, is_padding: Tensor) -> tuple[Tensor, ...]:
        """Returns: for each field of a `Tag`, [C, W, classes]."""
        states = self.embed_words(words.to(self.position)) + self.position[: words.shape[1]]
        # One empty place follows every sentence, as in a padded batch.
        states = self.neighbours(F.pad(states * ~is_padding[..., None], (0, 0, 0, 1)))[:, :-1]
        for layer in self.word_layers:
            states = layer(states, src_key_padding_mask=is_padding)
        return self.to_tags(states).split(_TAG_WIDTHS, dim=2)

    @torch.no_grad()
    def events(self, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
        """Returns: from 0 to 1, [S, E] and [E]. The mirror image has a say: no side is favoured."""
        both = np.stack([step_features(x) for x in (steps, Steps(steps.trajectory.mirrored()))])
        now, ever = (
            ((own + mirrored[..., _MIRRORED]) / 2).sigmoid().double().numpy()
            for own, mirrored in self.event_logits(torch.from_numpy(both))
        )
        return now, ever

    @torch.no_grad()
    def tag(self, words: Sequence[str]) -> list[Tag]:
        states = self.words.embed([words[:MAX_WORDS]])
        roles, negations, steps, owners, phases = (
            each[0].softmax(1).max(1)
            for each in self.tag_logits(states, torch.zeros(states.shape[:2], dtype=torch.bool))
        )
        # Denial and order are read in one way or the other, but a claim is dropped only if sure.
        others = owners.indices.bool() & (owners.values > 0.8)
        columns = roles.indices, negations.indices.bool(), steps.indices, others, roles.values
        rows = zip(*(each.tolist() for each in (*columns, phases.indices)), strict=True)
        tags = [Tag(ROLES[r], no, step, other, p, PHASES[at]) for r, no, step, other, p, at in rows]
        return tags + [Tag()] * len(words[MAX_WORDS:])

    def save(self, path: Path) -> None:
        with atomic_path(path) as partial:
            partial.write_bytes(save({n: x.cpu().half() for n, x in self.state_dict().items()}))

    def load(self, path: str | Path) -> "MotionModel":
        try:
            self.load_state_dict(load_file(path))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(f"cannot read a motion model from {path}: {error}") from error
        return self.eval().requires_grad_(False)


def tag_classes(tag: Tag) -> list[int]:
    role, phase = ROLES.index(tag.role), PHASES.index(tag.phase)
    return [role, tag.is_negated, tag.step, tag.is_of_another, phase]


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


def _head(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))
