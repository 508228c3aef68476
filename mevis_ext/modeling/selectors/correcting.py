"""A selector that starts from the default's choice, and learns where to overrule it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.modeling.selectors.motion import MotionSelector
from mevis_ext.modeling.selectors.ranking import EvidenceSelector
from mevis_ext.modeling.stages import (
    SELECTOR_REGISTRY,
    Draft,
    Reviewer,
    Selection,
    Selector,
    Supervision,
    ask,
)
from mevis_ext.structures import Clip, Tracks

_MARGIN = 3.0  # In log-odds: how large a correction must be to change a choice.
_GAIN = 10.0  # So that the gate opens in hundreds of steps, at the network's learning rate.


@SELECTOR_REGISTRY.register()
class CorrectingSelector(Reviewer):
    """Before its first step, it chooses what `first` does."""

    @configurable
    def __init__(self, *, first: Selector, network: MotionSelector, cost: float = 0.02) -> None:
        """Args: cost: Of a correction's square, beside the cross-entropy."""
        super().__init__()
        self.first, self.network, self.cost = first, network, cost
        self.gate = nn.Parameter(torch.zeros(2))

    @classmethod
    def from_config(cls, cfg: CfgNode, embedding_dim: int) -> dict[str, Any]:
        return {
            "first": EvidenceSelector(cfg),
            "network": MotionSelector(cfg, embedding_dim=embedding_dim),
            "cost": cfg.MODEL.MOTION_SELECTOR.CORRECTION_COST,
        }

    def review(
        self, drafts: Sequence[Draft], clip: Clip | None, progress: StageProgress
    ) -> list[Selection]:
        return list(map(self._corrected, drafts))

    def losses(self, clips: Sequence[Supervision]) -> dict[str, Tensor]:
        corrections, is_track = self._corrections(
            [x.tracks for x in clips], [x.sentences for x in clips]
        )

        def padded(parts: list[Tensor]) -> Tensor:
            rows = [F.pad(each.float(), (0, is_track.shape[1] - each.shape[1])) for each in parts]
            return torch.cat(rows).to(is_track.device)

        priors, targets = padded(list(map(self._priors, clips))), padded([x.targets for x in clips])
        is_track = is_track & priors.isfinite()
        logits = torch.where(is_track, priors, 0) + corrections
        errors = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        return {
            "loss_selection": (errors * is_track).sum(1).mean(),
            "loss_correction": self.cost * (corrections**2 * is_track).sum(1).mean(),
        }

    def _priors(self, clip: Supervision) -> Tensor:
        if clip.priors is not None:
            return clip.priors
        answers = ask(self.first, clip.tracks, clip.sentences, clip.clip, no_progress)
        return torch.stack(list(map(prior_of, answers)))

    def _corrections(
        self, videos: Sequence[Tracks], sentences: Sequence[Sequence[str]]
    ) -> tuple[Tensor, Tensor]:
        fit = self.network.fit(videos, sentences)
        gated = torch.stack([fit.appearance, fit.motion], 2) * self.gate
        return _GAIN * gated.sum(2), fit.is_track

    @torch.no_grad()
    def _corrected(self, draft: Draft) -> Selection:
        first = draft.selection
        if len(draft.tracks) == 0:
            return first
        corrections, is_track = self._corrections([draft.tracks], [[draft.sentence]])
        log_odds = prior_of(first) + (corrections * is_track)[0].cpu()
        chosen, ids = tuple(torch.nonzero(log_odds > 0)[:, 0].tolist()), draft.tracks.ids.tolist()
        changes = [
            f"Training overrules that: object {ids[row]} is {'' if row in chosen else 'not '}meant."
            for row in sorted(set(chosen) ^ set(first.chosen))
        ]
        reasons = (*first.reasons, *changes)
        return replace(
            first, scores=log_odds.sigmoid(), chosen=chosen, reasons=reasons, log_odds=log_odds
        )


def prior_of(selection: Selection) -> Tensor:
    """[N] log-odds that keep a selection's choice by a margin, and the order of its scores."""
    scores = selection.scores.detach().float().cpu()
    is_chosen = torch.isin(
        torch.arange(len(scores)), torch.tensor(selection.chosen, dtype=torch.int64)
    )
    return torch.where(is_chosen, _MARGIN - 0.5 + scores, -_MARGIN - 1.5 + 3 * scores)
