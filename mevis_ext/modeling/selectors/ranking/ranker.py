"""The ranker: a rising curve for each feature, whose heights add up to a track's log-odds."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.modeling.selectors.ranking.table import FEATURES, GROUPS, MIDDLE, Tables
from mevis_ext.modeling.stored import StoredModel

# Each has its own curves, over some of the groups: which track is meant; whether that one fits the
# words at all; whether a track belongs to a plural; and whether a search would find nothing more.
_SAID = ("naming", "appearance", "motion", "comparison")
_HEADS = ((*_SAID, "prior"), _SAID, (*_SAID, "prior", "detection"), ("naming",))
RANK, FIT, MEMBER, ENOUGH = range(len(_HEADS))
_FIRST_COMPARED = len(FEATURES) - len(GROUPS["comparison"].split())
_SEGMENTS = 8
_RIVALS = 64
_GAIN = 30  # So that it moves at a rate that also suits a network beside it.
_FLAT = 2.5  # So that a curve starts nearly level.
_NEVER = -1e4


@dataclass(frozen=True, eq=False)
class Ranking:
    """
    Attributes:
        shares: [B, N, C, heads], what each column adds to each track's log-odds.
        logits: [B, N], the sums of the shares of the head RANK.
        best: [B, N], that a track is the best, or among the best so many.
        fits: [B, N, heads], the other heads' probabilities. Each group's shares add up to log-odds,
            and all groups must hold: no motion makes up for the wrong class.
    """

    shares: Tensor
    logits: Tensor
    best: Tensor
    fits: Tensor

    def of_best(self, head: int) -> Tensor:
        """[B], the probability by that head of whichever track is the best."""
        return (self.logits.detach().softmax(1) * self.fits[..., head]).sum(1)


class Ranker(StoredModel):
    shipped = Path(__file__).with_name("ranker.safetensors")
    knots: Tensor
    _groups: Tensor

    def __init__(self) -> None:
        super().__init__()
        count, heads = len(FEATURES), len(_HEADS)
        groups = [
            [
                [feature in names.split() and group in own for own in _HEADS]
                for group, names in GROUPS.items()
            ]
            for feature in FEATURES
        ]
        self.register_buffer("_groups", torch.tensor(groups).float(), persistent=False)
        self.register_buffer("knots", torch.linspace(0, 1, _SEGMENTS + 1).repeat(count, 1))
        self.steepness = nn.Parameter(torch.zeros(count, 1, heads))
        self.rises = nn.Parameter(torch.zeros(count, _SEGMENTS, heads))
        self.offsets = nn.Parameter(torch.zeros(count, heads))
        self.biases = nn.Parameter(torch.zeros(len(GROUPS), heads))
        self.sharpness = nn.Parameter(torch.zeros(count))
        self.rivalry = nn.Parameter(torch.zeros(2))

    def forward(self, tables: Tables) -> Ranking:
        tables = Tables(*(each.to(self.knots.device) for each in vars(tables).values()))
        is_track, is_compared = ~tables.rows.isnan(), tables.columns[..., 0] >= _FIRST_COMPARED
        plain = self._shares(tables.values.masked_fill(is_compared[:, None], torch.nan), tables)
        logits = plain[..., RANK].sum(2).masked_fill(~is_track, _NEVER)
        places = self._places(tables, is_compared, logits.detach())
        groups = self._groups[tables.columns[..., 0]]
        shares = (plain + self._shares(places, tables)) * groups.sum(2)[:, None]
        logits = shares[..., RANK].sum(2).masked_fill(~is_track, _NEVER)
        sums = torch.einsum("bnch,bcgh->bngh", shares, groups) + _GAIN * self.biases + _FLAT
        is_said = torch.einsum("bnc,bcgh->bngh", (~tables.values.isnan()).float(), groups) > 0
        fits = (F.logsigmoid(sums) * is_said).sum(2).exp() * is_track[..., None]
        # Of several, each competes only with those that the count leaves out.
        is_sure = logits.argsort(1, True).argsort(1) < tables.counts[:, None] - 1
        rest = logits.masked_fill(is_sure, _NEVER).logsumexp(1, keepdim=True)
        return Ranking(shares, logits, (logits - rest).clamp(max=0).exp(), fits)

    def losses(self, tables: Tables, none_weight: float = 1.0) -> dict[str, Tensor]:
        """Args: none_weight: Of a table without a target, beside one that has one."""
        ranking = self(tables)
        rows, counts, is_missing = (
            each.to(self.knots) for each in (tables.rows, tables.counts, tables.is_missing)
        )
        logits, is_target, exists = ranking.logits, rows == 1, (rows == 1).any(1)
        own, others = (logits.masked_fill(x, _NEVER) for x in (~is_target, is_target))
        # Several tracks may follow one target, and any of them will do.
        one = logits.logsumexp(1) - own.logsumexp(1)
        each = F.softplus(others.logsumexp(1, keepdim=True) - logits) * is_target
        members = _cross_entropy(ranking.fits[..., MEMBER], is_target).sum(1)
        weights = torch.where(exists, 1, none_weight)
        losses = {
            "rank": torch.where(counts == 1, one, each.sum(1)) * exists,
            "fit": _cross_entropy(ranking.of_best(FIT), exists) * (counts > 0) * weights,
            "member": members / (rows >= 0).sum(1).sqrt() * (counts == 0) * weights,
            "search": _cross_entropy(ranking.of_best(ENOUGH), is_missing == 0),
        }
        return {f"loss_{name}": each.mean() for name, each in losses.items()}

    def distance(self, other: "Ranker") -> Tensor:
        """The sum of the squares by which their weights differ."""
        pairs = zip(self.parameters(), other.parameters(), strict=True)
        return torch.stack([(_GAIN * (a - b.to(a))).square().sum() for a, b in pairs]).sum()

    @torch.no_grad()
    def place_knots(self, examples: list[Tables]) -> None:
        """At quantiles of each feature, in which targets count as much as all other tracks."""
        tables = Tables.cat(examples)
        spread = (1 - torch.linspace(0, torch.pi, _SEGMENTS + 1).cos()) / 2  # Denser at the ends.
        for feature in range(_FIRST_COMPARED):
            is_own = (tables.columns[:, None, :, 0] == feature) & tables.values.isfinite()
            parts = [tables.values[is_own & (tables.rows == x)[..., None]] for x in (0, 1)]
            if all(map(len, parts)):
                levels = torch.linspace(0, 1, _SEGMENTS**2 + 2)[1:-1]
                both = torch.cat([each.quantile(levels) for each in parts])
                knots = both.quantile(spread).half().unique().float()
                # Ties would leave segments without width, so the other segments are divided.
                self.knots[feature] = knots.quantile(torch.linspace(0, 1, _SEGMENTS + 1)).half()

    def _shares(self, values: Tensor, tables: Tables) -> Tensor:
        batch, _, column = cells = (~values.isnan()).nonzero(as_tuple=True)  # Most are padding.
        features, is_negated, _ = tables.columns[batch, column].T
        knots = self.knots[features]
        widths = knots.diff()
        climbed = (values[cells].nan_to_num()[:, None] - knots[:, :-1]) / widths.clamp(min=1e-6)
        # Negation flips the feature's curve.
        climbed = (2 * climbed.clamp(0, 1) - 1) * (widths > 0) * (1 - 2 * is_negated[:, None])
        rises = F.softplus(_GAIN * (self.steepness + self.rises / 2) - _FLAT)
        heights = (climbed[..., None] * rises.index_select(0, features)).sum(1)
        heights = heights + _GAIN * self.offsets.index_select(0, features)
        return values.new_zeros(*values.shape, len(_HEADS)).index_put(cells, heights)

    def _places(self, tables: Tables, is_compared: Tensor, logits: Tensor) -> Tensor:
        """[B, N, C], 1 for a track that has just as many rivals ahead of it as the words say.

        Another track is a rival in so far as it fits the other words about as well.
        """
        batch, column = is_compared.nonzero().T
        values, counts = tables.values[batch, :, column], tables.counts[batch]
        feature, _, skip = tables.columns[batch, column, :, None].unbind(1)
        theirs, rivals = logits[batch].topk(min(logits.shape[1], _RIVALS))
        slope, slack = _GAIN * self.rivalry + 1
        weights = (slope * (theirs[:, None] - logits[batch, :, None]) + slack).sigmoid()
        weights = (weights / slack.sigmoid()).clamp(max=1)  # An equal counts as one whole rival.
        leads = values.gather(1, rivals)[:, None] - values[..., None]
        is_other = rivals[:, None] != torch.arange(values.shape[1]).to(rivals)[:, None]
        weights = weights * (is_other & ~leads.isnan())
        sharpness = (_GAIN * self.sharpness + 2).exp()[feature][..., None]
        ahead = (weights * (sharpness * leads.nan_to_num()).sigmoid()).sum(2)
        half = weights.sum(2) / 2
        least = torch.where(skip == MIDDLE, half, skip)
        most = least + torch.where(counts[:, None] > 0, counts[:, None] - 1, half)
        fits = (-(least - ahead).relu() - (ahead - most).relu()).exp()
        places = torch.full_like(tables.values, torch.nan)
        places[batch, :, column] = fits.masked_fill(values.isnan(), torch.nan)
        return places


def _cross_entropy(probabilities: Tensor, truth: Tensor) -> Tensor:
    return -torch.where(truth, probabilities, 1 - probabilities).clamp(min=1e-6).log()
