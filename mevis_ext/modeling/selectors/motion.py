"""The trained selector: static cues meet a track's appearance, and motion cues its trajectory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.errors import InputError
from mevis_ext.language.cues import Cue
from mevis_ext.modeling.encoders.text import TextEncoder, Words
from mevis_ext.modeling.motion.features import (
    FEATURES_PER_WINDOW,
    PLACE_FEATURES,
    appearance_features,
    trajectory_features,
)
from mevis_ext.modeling.precision import full_precision
from mevis_ext.modeling.selectors.actions import ActionEncoder
from mevis_ext.modeling.stages import SELECTOR_REGISTRY, Selection, Selector, Supervision
from mevis_ext.structures import Tracks

_HEAD_WIDTH = 16
# A word of the wanted cue starts with this head start in attention. Taggers err, so the other
# words are never shut out.
_CUE_BIAS = 1.5
_PLACES_AT_ONCE = 100_000  # Tracks times frames, so that a long video's are never all dense.


@dataclass(frozen=True)
class Fit:
    """How P pairs of a sentence and a video's N tracks fit, all [P, N].

    Attributes:
        appearance, motion: float32 logits. A track is meant if both hold.
        is_track: False on padding, and on a track that is never seen.
    """

    appearance: Tensor
    motion: Tensor
    is_track: Tensor


def _mlp(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 2 * width), nn.GELU(), nn.Linear(2 * width, width))


class _CuePool(nn.Module):
    """One vector for a sentence's words of one cue."""

    def __init__(self, cue: Cue, width: int) -> None:
        super().__init__()
        self.cue = cue
        self.attention = nn.Linear(width, 1, bias=False)
        self.output = nn.Sequential(nn.LayerNorm(width), _mlp(width, width))

    def forward(self, features: Tensor, words: Words) -> Tensor:
        scores = self.attention(features)[..., 0] + _CUE_BIAS * (words.cues == self.cue)
        weights = scores.masked_fill(words.is_padding, -torch.inf).softmax(1)
        return self.output((weights[..., None] * features).sum(1))


@SELECTOR_REGISTRY.register()
class MotionSelector(Selector):
    """Gives each track its own score, so the answer can be none, one or many."""

    @configurable
    def __init__(
        self,
        *,
        text_encoder: TextEncoder,
        embedding_dim: int,
        hidden_dim: int = 256,
        num_layers: int = 2,
        time_scales: Sequence[int] = (1, 2, 4, 8),
        threshold: float = 0.5,
        selection_weight: float = 2.0,
        contrastive_weight: float = 0.5,
        actions: bool = False,
    ) -> None:
        super().__init__()
        if hidden_dim % _HEAD_WIDTH or min(hidden_dim, *time_scales, len(time_scales)) < 1:
            raise InputError(
                "MODEL.MOTION_SELECTOR needs a HIDDEN_DIM that is a multiple of 16, and one or "
                "more TIME_SCALES of at least 1."
            )
        self.time_scales, self.threshold = sorted(time_scales), threshold
        self.selection_weight, self.contrastive_weight = selection_weight, contrastive_weight
        self.text_encoder = text_encoder
        self.word_input = nn.Linear(text_encoder.feature_dim, hidden_dim)
        self.static_pool = _CuePool(Cue.STATIC, hidden_dim)
        self.motion_pool = _CuePool(Cue.MOTION, hidden_dim)
        self.embedding_norm = nn.LayerNorm(embedding_dim)
        self.look_input = _mlp(embedding_dim + PLACE_FEATURES, hidden_dim)
        self.motion_input = _mlp(sum(time_scales) * FEATURES_PER_WINDOW, hidden_dim)
        self.context_input = nn.Linear(2 * hidden_dim, hidden_dim)
        self.layers = nn.ModuleList(
            nn.TransformerDecoderLayer(
                hidden_dim, hidden_dim // _HEAD_WIDTH, 2 * hidden_dim, dropout=0.0, batch_first=True
            )
            for _ in range(num_layers)
        )
        self.context_output = nn.Linear(hidden_dim, 2)
        nn.init.zeros_(self.context_output.weight)
        self.action_input = ActionEncoder(embedding_dim, hidden_dim) if actions else None

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.MOTION_SELECTOR
        return {
            "text_encoder": TextEncoder(
                options.TEXT_ENCODER, options.FREEZE_TEXT_ENCODER, options.TOKENIZER
            ),
            "hidden_dim": options.HIDDEN_DIM,
            "num_layers": options.NUM_LAYERS,
            "time_scales": options.TIME_SCALES,
            "threshold": cfg.MODEL.SELECTOR.THRESHOLD,
            "selection_weight": options.SELECTION_WEIGHT,
            "contrastive_weight": options.CONTRASTIVE_WEIGHT,
            "actions": options.ACTIONS,
        }

    def select(self, tracks: Tracks, sentences: Sequence[str]) -> list[Selection]:
        if len(tracks) == 0:
            return [Selection(torch.zeros(0), (), ("No object was found.",)) for _ in sentences]
        fit = self.fit([tracks], [sentences])
        selections = []
        for appearance, motion in zip(
            fit.appearance.sigmoid().cpu(), fit.motion.sigmoid().cpu(), strict=True
        ):
            scores = appearance * motion
            chosen = tuple(torch.nonzero(scores >= self.threshold)[:, 0].tolist())
            reasons = tuple(
                f"Object {tracks.ids[row]} fits the appearance by {appearance[row]:.0%} "
                f"and the motion by {motion[row]:.0%}."
                for row in chosen or [int(scores.argmax())]
            )
            selections.append(Selection(scores, chosen, reasons))
        return selections

    def losses(self, clips: Sequence[Supervision]) -> dict[str, Tensor]:
        fit = self.fit([clip.tracks for clip in clips], [clip.sentences for clip in clips])
        width = fit.appearance.shape[1]
        padded = [F.pad(clip.targets, (0, width - clip.targets.shape[1])) for clip in clips]
        targets = torch.cat(padded).to(fit.appearance.device) & fit.is_track
        with full_precision(fit.appearance.device):
            return {
                "loss_selection": self.selection_weight * _selection_loss(fit, targets),
                "loss_contrastive": self.contrastive_weight * _contrastive_loss(fit, targets),
            }

    def fit(self, videos: Sequence[Tracks], sentences: Sequence[Sequence[str]]) -> Fit:
        device = self.word_input.weight.device
        with full_precision(device):
            described = [self._describe(tracks.to(device)) for tracks in videos]
        embeddings, places, trajectories, actions, is_track = (
            # At least one row, so that even a video without tracks gives every weight a gradient.
            pad_sequence([*parts, parts[0].new_zeros(1, *parts[0].shape[1:])], batch_first=True)[
                :-1
            ]
            for parts in zip(*described, strict=True)
        )
        video = torch.tensor([i for i, each in enumerate(sentences) for _ in each], device=device)
        is_track = is_track[video]

        words = self.text_encoder([sentence for each in sentences for sentence in each])
        features = self.word_input(words.features)
        appearance = self.look_input(torch.cat([self.embedding_norm(embeddings), places], dim=2))[
            video
        ]
        appearance = appearance * self.static_pool(features, words)[:, None]
        motion = (self.motion_input(trajectories) + actions)[video] * self.motion_pool(
            features, words
        )[:, None]

        # Among the other tracks, a track can be "the faster one" or "the last".
        context = self.context_input(torch.cat([appearance, motion], dim=2))
        is_padding = ~is_track & is_track.any(1, keepdim=True)
        for layer in self.layers:
            context = layer(
                context,
                features,
                tgt_key_padding_mask=is_padding,
                memory_key_padding_mask=words.is_padding,
            )
        alone = torch.stack([appearance, motion], dim=2).float().sum(3) / appearance.shape[2] ** 0.5
        logits = alone + self.context_output(context).float()
        return Fit(logits[..., 0], logits[..., 1], is_track)

    def _describe(self, tracks: Tracks) -> tuple[Tensor, ...]:
        step = max(1, _PLACES_AT_ONCE // len(tracks.times))
        if len(tracks) > step:
            parts = [
                self._describe(tracks[row : row + step]) for row in range(0, len(tracks), step)
            ]
            return tuple(map(torch.cat, zip(*parts, strict=True)))
        trajectories = trajectory_features(tracks, self.time_scales)
        actions = self.action_input(tracks) if self.action_input else 0 * trajectories[:, :1]
        return *appearance_features(tracks), trajectories, actions, (tracks.presence > 0).any(1)


def _selection_loss(fit: Fit, targets: Tensor) -> Tensor:
    """The cross-entropy of the product of the two probabilities, worked out in logarithms."""
    appearance = F.logsigmoid(fit.appearance)
    is_meant = appearance + F.logsigmoid(fit.motion)
    is_not = torch.logaddexp(F.logsigmoid(-fit.appearance), appearance + F.logsigmoid(-fit.motion))
    return -(torch.where(targets, is_meant, is_not) * fit.is_track).sum(1).mean()


def _contrastive_loss(fit: Fit, targets: Tensor) -> Tensor:
    """A target's motion must fit better than that of each other track whose appearance fits."""
    rivals = fit.motion + F.logsigmoid(fit.appearance).detach()
    rivals = rivals.masked_fill(targets | ~fit.is_track, -1e4).logsumexp(1, keepdim=True)
    return (F.softplus(rivals - fit.motion) * targets).sum() / targets.sum().clamp(min=1)
