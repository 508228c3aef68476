"""The evidence for every track that one subject of a sentence may mean."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mevis_ext.language.parsing.query import Subject
from mevis_ext.modeling.selectors.evidence.looks import Looks

ALIKE = 1.5  # Tracks within these log-odds of each other fit about as well.


@dataclass(frozen=True)
class Weights:
    """How much each kind of evidence counts, in log-odds.

    Attributes:
        prior: That a sentence means something. What speaks against a track must outweigh it.
        appearance: For each of SigLIP's logits by which the noun beats rival names.
        detector: For a class that is the noun.
        description: For each logit by which all that is said beats the noun alone.
        motion, relation: The most that each can count against a track that plainly lacks it.
        place: Of place, size and order, which only rank tracks.
        prominence: Which a speaker takes for granted, and leaves unsaid.
        liveliness: The same, of one that is said to do something.
    """

    prior: float = 2.0
    appearance: float = 1.2
    detector: float = 3.5
    description: float = 0.35
    motion: float = 3.0
    relation: float = 1.5
    place: float = 1.0
    prominence: float = 1.0
    liveliness: float = 0.8


@dataclass
class Verdict:
    """How the N tracks that are ever present fare. Evidence is [N] log-probabilities.

    Attributes:
        kind: That the noun names each.
        is_excluded: bool [N], what "except" takes out.
        demands: By other words, that they are true. With `kind`, they decide whether anything is
            meant.
        preferences: The same, for what only ranks tracks.
        standings: By words that compare motion, how far each suits them.
        denied: The same, where the sentence says that it is not that one.
        unchecked: The words that nothing could be observed of.
        looks: Of the tracks that were looked at.
        is_doubtful: Too few tracks fit the noun well.
    """

    subject: Subject
    prior: float
    kind: np.ndarray
    is_excluded: np.ndarray
    demands: dict[str, np.ndarray] = field(default_factory=dict)
    preferences: dict[str, np.ndarray] = field(default_factory=dict)
    standings: dict[str, np.ndarray] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)
    looks: dict[int, Looks] = field(default_factory=dict)
    chosen: list[int] = field(default_factory=list)
    is_doubtful: bool = False
    denied: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def fit(self) -> np.ndarray:
        """The log-odds that the sentence can mean each."""
        return self.prior + self.kind + sum(self.demands.values()) - 20 * self.is_excluded

    @property
    def deeds(self) -> np.ndarray:
        """`fit`, with the motions that only rank: the second to arrive must have arrived."""
        loose = (each.words for each in self.subject.claims if each.only_ranks)
        return self.fit + sum(self.preferences.get(each, 0) for each in loose)

    @property
    def merit(self) -> np.ndarray:
        return self.fit + sum(self.preferences.values())

    def demand(self, words: str, evidence: np.ndarray) -> None:
        self.demands[words] = self.demands.get(words, 0) + evidence

    def seen(self, number: Callable[[Looks], float | None]) -> np.ndarray:
        """[N], one number of each track's looks. NaN where there is none."""
        rows = range(len(self.kind))
        return np.array([number(self.looks[r]) if r in self.looks else None for r in rows], float)


def log_truth(truth: np.ndarray, limit: float) -> np.ndarray:
    """Words and measurements both err, so what is plainly false costs `limit` and no more."""
    doubt = np.exp(-limit)
    return np.log(doubt + (1 - doubt) * truth)
