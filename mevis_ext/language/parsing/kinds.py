"""What kind of thing a noun names, and how well a detector's label fits it."""

from collections.abc import Sequence
from enum import Enum, auto

import torch
from torch import Tensor, nn

from mevis_ext.language.parsing.meaning import SentenceEncoder
from mevis_ext.structures.labels import COMMON_CLASSES

# It joins the classes in the label of a doubtful object, likeliest first.
LABEL_SEPARATOR = " or "


class Family(Enum):
    PERSON = auto()
    ANIMAL = auto()
    VEHICLE = auto()
    THING = auto()
    CLOTHING = auto()
    BODY_PART = auto()
    SETTING = auto()  # Scenery, and what cannot be pointed at.


MOVERS = (Family.PERSON, Family.ANIMAL, Family.VEHICLE)

# Other nouns join the family whose examples they are most like. Examples keep apart what mere
# likeness would join: a jockey is more like a horse than like a person.
_EXAMPLES = {
    Family.PERSON: "person man woman child boy girl baby rider driver cyclist athlete skier "
    "player worker spectator pedestrian farmer dancer owner motorcyclist jockey zookeeper",
    Family.ANIMAL: "animal bird cat dog horse sheep cow elephant bear zebra giraffe fish monkey "
    "lizard deer insect",
    Family.VEHICLE: "vehicle bicycle car motorcycle airplane bus train truck boat wagon tram",
    Family.THING: "object ball toy bottle chair bag box phone food tool bowl lamp rope helmet "
    "belt pole cushion instrument cage",
    Family.CLOTHING: "shirt dress jacket trousers uniform clothes sweater",
    Family.BODY_PART: "hand head leg tail neck wing hair mouth foot body paw",
    Family.SETTING: "road ground water grass sky room wall tree field rock position direction "
    "distance movement side time way race line",
}
_ANYTHING = ("", "object", "thing", "item")
_WHOLE_FAMILY = ("person", "animal", "creature", "vehicle")

# From this similarity on, a noun is just another word for a class.
_SYNONYM = 0.8
# A thing that is less like every class than this is one that the detector does not know.
_KNOWN_THING = 0.72
# A label that is this much less like the noun than the best class fits it by half. Detectors
# name a creature or vehicle that they were not taught after any of several others.
_TOLERANCE = 0.13
_TOLERANCE_IF_UNTAUGHT = 0.22
_RUNNER_UP_FIT = 0.85


class Kinds:
    def __init__(self, meanings: SentenceEncoder) -> None:
        self._meanings = meanings
        self._families = dict.fromkeys(COMMON_CLASSES, Family.THING) | {
            noun: family for family, nouns in _EXAMPLES.items() for noun in nouns.split()
        }
        examples = self._embed(list(self._families))
        self._mean = examples.mean(0)
        # Ridge regression from a noun's meaning to its family.
        centred = examples - self._mean
        answers = nn.functional.one_hot(
            torch.tensor([f.value - 1 for f in self._families.values()])
        )
        answers = answers / answers.sum(0) ** 0.25  # So that large families do not take all.
        gram = centred @ centred.T + 0.3 * torch.eye(len(centred))
        self._weights = centred.T @ torch.linalg.solve(gram, answers)

    def family(self, noun: str) -> Family:
        for name in (noun, _head(noun)):
            if name in self._families:
                return self._families[name]
        votes = (self._embed([_head(noun)])[0] - self._mean) @ self._weights
        return Family(int(votes.argmax()) + 1)

    def is_common(self, noun: str) -> bool:
        """Whether it is a person, creature or vehicle that any detector would have found."""
        family = self.family(noun)
        if family in (Family.ANIMAL, Family.VEHICLE):
            return self._similarities(noun, self._classes(family)).max().item() >= _SYNONYM
        people = _EXAMPLES[Family.PERSON].split()
        return family is Family.PERSON and self._similarities(noun, people).max().item() >= _SYNONYM

    def rides(self, noun: str) -> bool:
        """Whether it names a person by their being on something, as "jockey" does."""
        if self.family(noun) is not Family.PERSON:
            return False
        person, *riders = self._similarities(noun, ["person", "rider", "cyclist", "horse rider"])
        return bool(max(riders) > person + 0.1)

    def fit(self, noun: str, labels: Sequence[str]) -> list[float]:
        """For each label, from 0 to 1. From 0.5 on, an object so labelled may be the noun."""
        fits = {}
        for label in set(labels):
            first, *others = (
                self._fit(noun, each) for each in label.lower().split(LABEL_SEPARATOR)
            )
            fits[label] = max([first, *(_RUNNER_UP_FIT * each for each in others)])
        return [fits[label] for label in labels]

    def _fit(self, noun: str, label: str) -> float:
        if noun in _ANYTHING or noun == label:
            return 1.0
        family = self.family(noun)
        similarity = self._similarities(noun, [label]).item()
        if self.family(label) is not family:
            return 0.9 if similarity > 0.9 else 0.1 * max(similarity, 0.1)
        if _head(noun) in (*_WHOLE_FAMILY, label):
            return 1.0
        if family is Family.PERSON:
            return 1.0 if label == "person" else 0.6
        if label in _WHOLE_FAMILY or _head(label) == _head(noun):
            return 0.8
        if family not in (Family.ANIMAL, Family.VEHICLE) and similarity < _KNOWN_THING:
            return 0.4 * max(similarity, 0.1)
        classes = [*self._classes(family), label]
        best, index = self._similarities(noun, classes).max(0)
        nearest = classes[index]
        if (nearest, label) == ("car", "truck") and best >= _SYNONYM:
            return 0.75  # COCO's trucks include the vans and pickups that people call cars.
        is_untaught = best < _SYNONYM and (nearest == "bird") == (label == "bird")
        tolerance = _TOLERANCE_IF_UNTAUGHT if is_untaught else _TOLERANCE
        return max(0.5 ** ((best.item() - similarity) / tolerance), 0.1)

    def _classes(self, family: Family) -> list[str]:
        return [name for name in COMMON_CLASSES if self._families[name] is family]

    def _similarities(self, noun: str, names: Sequence[str]) -> Tensor:
        """A compound counts whole or by its last word, whichever is more like each name."""
        return (self._embed([noun, _head(noun)]) @ self._embed(names).T).amax(0)

    def _embed(self, nouns: Sequence[str]) -> Tensor:
        # The frame picks the visible sense of a word: "a van", not "Van".
        return self._meanings.embed([f"a photo of a {noun}" for noun in nouns])


def _head(noun: str) -> str:
    return noun.rpartition(" ")[2]
