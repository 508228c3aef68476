"""What a noun names, by its meaning beside public lists of names."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from mevis_ext.language import vocabulary
from mevis_ext.language.parsing.kinds import Family, Kinds
from mevis_ext.language.parsing.meaning import SentenceEncoder

_ANYTHING = ("", "object", "thing", "item")
_ROLES = (
    "person", "child", "adult", "worker", "player", "rider", "driver", "athlete", "tourist",
    "passenger", "pedestrian", "performer", "officer", "guy", "lady", "human", "individual",
)  # fmt: skip
_ABSTRACT = ("position", "direction", "distance", "movement", "turn", "side", "time", "step", "way")
_RELATED = 0.62


class Nouns(Kinds):
    """As `Kinds`, without its table of nouns."""

    def __init__(self, meanings: SentenceEncoder) -> None:
        self._meanings = meanings

    @cached_property
    def _anchors(self) -> dict[str, Family]:
        return {
            **dict.fromkeys(vocabulary.names(), Family.THING),
            **dict.fromkeys((*vocabulary.scenery(), *_ABSTRACT), Family.SETTING),
            **dict.fromkeys(("animal", *vocabulary.GROUPS["animal"]), Family.ANIMAL),
            **dict.fromkeys(("vehicle", *vocabulary.GROUPS["vehicle"]), Family.VEHICLE),
            **dict.fromkeys((*vocabulary.PEOPLE, *_ROLES), Family.PERSON),
        }

    @cached_property
    def _table(self) -> Tensor:
        return self._embed(list(self._anchors))

    @cached_property
    def _person_probe(self) -> Tensor:
        """Ridge regression. By likeness alone, a person goes with the tools of their trade."""
        is_person = torch.tensor([each is Family.PERSON for each in self._anchors.values()])
        weights = torch.where(is_person, 8.0, 1.0)[:, None]
        gram = self._table.T @ (weights * self._table) + 0.3 * torch.eye(self._table.shape[1])
        return torch.linalg.solve(gram, (weights * self._table).T @ is_person.float())

    def personhood(self, noun: str) -> float:
        """From 0 to 1, how surely it names a person."""
        head = noun.rpartition(" ")[2]
        for name in (noun, head):
            if name in self._anchors:
                return float(self._anchors[name] is Family.PERSON)
        return _ramp(float((self._embed([noun, head]) @ self._person_probe).max()), 0.22, 0.42)

    def family(self, noun: str) -> Family:
        if self.personhood(noun) >= 0.5:
            return Family.PERSON
        nearest = (self._table @ self._embed([noun.rpartition(" ")[2]])[0]).argmax()
        return self._anchors.get(noun) or list(self._anchors.values())[nearest]

    def is_common(self, noun: str) -> bool:
        return self.family(noun) is Family.PERSON

    def rides(self, noun: str) -> bool:
        return False

    def person_word(self, noun: str) -> str:
        """Which of man, woman, boy, girl and child it says, if any."""
        words = (*vocabulary.PEOPLE, "person", "child")
        similarity, row = self._similarities(noun, words).max(0)
        return words[row] if similarity >= 0.8 and words[row] != "person" else ""

    def kinship(self, noun: str, classes: Sequence[str]) -> np.ndarray:
        """For each class, from 0 to 1: whether the noun may be a kind of it, as a van is of car."""
        if noun in vocabulary.GROUPS["animal"]:  # A detector tells those apart.
            return np.zeros(len(classes))
        return np.interp(self._similarities(noun, classes).numpy(), [0.25, 0.45], [0, 1])

    def affinity(self, noun: str, classes: Sequence[str]) -> np.ndarray:
        """For each class, from 0 to 1: how surely the noun is true of all that it holds."""
        head = noun.rpartition(" ")[2]
        if head in _ANYTHING:
            return np.ones(len(classes))
        person, similarities = self.personhood(noun), self._similarities(noun, classes).tolist()
        members = vocabulary.GROUPS.get(head, ())
        return np.array(
            [
                1.0
                if name in (noun, *members)
                else person
                if name == "person"
                else (1 - person)
                * max(
                    _ramp(similarity, _RELATED, 0.92) ** 2,
                    0.8 * _share_a_head(noun, name, similarity),
                )
                for name, similarity in zip(classes, similarities, strict=True)
            ]
        )


def _share_a_head(noun: str, name: str, similarity: float) -> bool:
    """A "toy car" is a car and a "dining table" a table, but a "hot dog" is no dog."""
    return noun.endswith(f" {name}") or (name.endswith(f" {noun}") and similarity > 0.8)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)
