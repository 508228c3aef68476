"""The table of features that the ranker reads: a row for each track, a column for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

# The features by group. The shipped weights follow this order, and docs/zero-shot.md says what each
# measures. In all, more is better. Those called "rank" become a track's place among its rivals.
GROUPS = {
    "naming": """class class.seen class.like class.like.seen class.unknown class.unknown.seen
        class.unknown.plural kind kind.seen part held unnamed whole noun noun.best noun.class
        noun.same noun.person noun.role""",
    "appearance": """text text.relative text.plain color color.worn has sex age
        pixels pixels.seen pixels.worn""",
    "motion": """event.pace event.way event.turn duration travel speed speed.usual stillness
        stillness.usual rest bend straightness order absence edge contact nearness side pursuit
        approach overtaking flow""",
    "prior": """area size size.motion size.all size.unnamed piece presence centre uncut
        time activity activity.motion across height middle""",
    "detection": "confidence",
    "comparison": """rank.across rank.height rank.middle rank.depth rank.scale rank.size
        rank.size.motion rank.lead rank.front rank.arrival rank.pace rank.onset""",
}
FEATURES = tuple(" ".join(GROUPS.values()).split())
MIDDLE = -1


@dataclass(frozen=True, eq=False)
class Column:
    """
    Attributes:
        feature: One of FEATURES.
        words: What it measures, for the reasons.
        values: [N]. NaN where it cannot be observed.
        skip: Of a compared one, how many rivals should be ahead, or MIDDLE for half of them.
    """

    feature: str
    words: str
    values: np.ndarray
    is_negated: bool = False
    skip: int = 0


@dataclass(frozen=True, eq=False)
class Tables:
    """B tables, padded to N tracks and C columns.

    Attributes:
        values: [B, N, C], with NaN as padding.
        columns: int64 [B, C, 3]: the index in FEATURES, `is_negated` and `skip`.
        counts: int64 [B], how many are meant, or 0 for all that fit.
        rows: [B, N], 1 for a target, 0 for another track, and NaN as padding.
        is_missing: [B], 1 where a search is needed, and 0 where not.
    """

    values: Tensor
    columns: Tensor
    counts: Tensor
    rows: Tensor
    is_missing: Tensor

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        count: int | None,
        targets: np.ndarray | bool = False,
        is_missing: bool = False,
    ) -> "Tables":
        values = np.stack([each.values for each in columns], axis=1)
        marks = [[FEATURES.index(x.feature), x.is_negated, x.skip] for x in columns]
        return cls(
            torch.tensor(values, dtype=torch.float32)[None],
            torch.tensor([marks]),
            torch.tensor([count or 0]),
            torch.tensor(np.zeros(len(values), np.float32) + targets)[None],
            torch.tensor([float(is_missing)]),
        )

    @classmethod
    def cat(cls, parts: Sequence["Tables"]) -> "Tables":
        """Args: parts: each of one table."""
        columns = pad_sequence([each.columns[0] for each in parts], True)
        rows = pad_sequence([each.rows[0] for each in parts], True, torch.nan)
        values = torch.full((*rows.shape, columns.shape[1]), torch.nan)
        for padded, (own,) in zip(values, (each.values for each in parts), strict=True):
            padded[: len(own), : own.shape[1]] = own
        counts, is_missing = zip(*((x.counts, x.is_missing) for x in parts), strict=True)
        return cls(values, columns, torch.cat(counts), rows, torch.cat(is_missing))
