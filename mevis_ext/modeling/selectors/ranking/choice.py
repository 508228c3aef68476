"""From the ranker's probabilities to none, one or several tracks."""

from dataclasses import dataclass

import numpy as np
import torch

from mevis_ext.modeling.selectors.ranking.ranker import ENOUGH, FIT, MEMBER, RANK, Ranker
from mevis_ext.modeling.selectors.ranking.table import Column, Tables


@dataclass(frozen=True, eq=False)
class Choice:
    """
    Attributes:
        rows: Those that are meant, the likeliest first.
        scores: [N], the probability that each is.
        log_odds: [N], by which they are ranked.
        ranks, fits: [N, C], each column's share in that, and in whether a track fits at all.
        is_enough: The probability that a search would find nothing more that is meant.
    """

    rows: list[int]
    scores: np.ndarray
    log_odds: np.ndarray
    columns: list[Column]
    ranks: np.ndarray
    fits: np.ndarray
    is_enough: float


def choose(
    ranker: Ranker,
    columns: list[Column],
    count: int | None,
    is_allowed: np.ndarray,
    threshold: float,
) -> Choice:
    """Args: is_allowed: bool [N], with at least one that is."""
    tables = Tables.of(columns, count)
    tables.rows[0, ~torch.from_numpy(is_allowed)] = torch.nan
    ranking = ranker(tables)
    shares, logits, best, fits = (each[0].cpu() for each in vars(ranking).values())
    rank, fit = (RANK, FIT) if count else (MEMBER, MEMBER)
    log_odds = logits.log_softmax(0) if count else fits[:, fit].logit(eps=1e-9)
    order = log_odds.argsort(descending=True, stable=True)[:count]
    scores, is_meant = fits[:, fit], fits[order, fit] >= threshold
    if count:
        exists = float(ranking.of_best(FIT))
        scores = best * (exists if count == 1 else scores)
        is_meant[0] = True
        is_meant &= exists >= threshold
    return Choice(
        [row for row in order[is_meant].tolist() if is_allowed[row]],
        scores.numpy(),
        log_odds.numpy(),
        columns,
        shares[..., rank].numpy(),
        shares[..., fit].numpy(),
        float(ranking.of_best(ENOUGH)),
    )
