"""What a track's cut-outs and its class say about the words for it."""

import re
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mevis_ext.language.parsing.query import Condition, Subject
from mevis_ext.language.vocabulary import PEOPLE
from mevis_ext.modeling.encoders.naming import Namer
from mevis_ext.structures.labels import COLORS


@dataclass(frozen=True)
class Looks:
    """The numbers are differences of SigLIP's logits, as a mean over the track's cut-outs.

    Attributes:
        name: The rival name that fits best.
        clarity: That name's own logit. It is low for what is blurred or featureless.
        margin: The noun over rival names.
        over_best: The noun over the best of them.
        over_class: The noun over the detector's class. None without one.
        gain: All that is said over the noun alone.
        contrasts: For a colour, that one over the best of the others. For a thing that it is said
            to be without, having it over the noun alone.
        sex, age: What the noun says of a person, over the opposite. None if it says nothing.
    """

    name: str
    clarity: float
    margin: float
    over_best: float
    over_class: float | None
    gain: float
    contrasts: dict[Condition, float]
    sex: float | None
    age: float | None


def looks_of(namer: Namer, views: Tensor, label: str, subject: Subject, person_word: str) -> Looks:
    """Args: views: [V, D]. person_word: one of PEOPLE, "child", or empty."""
    noun = subject.noun or "object"

    def logits(*phrases: str) -> np.ndarray:
        return namer.logits(views, phrases).mean(0).numpy()

    def gain(phrase: str) -> float:
        return float(np.subtract(*logits(phrase, noun)))

    contrasts = {}
    for each in subject.conditions:
        if each.color:
            own, *others = np.mean([logits(*x) for x in _color_variants(each, noun, subject)], 0)
            contrasts[each] = float(own - max(others))
        elif each.is_negated and each.other and each.other.noun:
            contrasts[each] = gain(f"{noun} with a {each.other.noun}")
    sex = age = None
    if person_word:
        table = logits(*PEOPLE).reshape(2, 2)  # Rows: adult and child. Columns: male and female.
        is_male, is_adult = table.mean(0) @ [1, -1], table.max(1) @ [1, -1]
        age = float(is_adult if person_word in PEOPLE[:2] else -is_adult)
        if person_word in PEOPLE:
            sex = float(is_male if person_word in PEOPLE[::2] else -is_male)
    margins = namer.margins(views, [noun, subject.word or noun], subject.phrase or noun)
    # A poor cut-out lowers a true name more often than it raises a false one.
    margin = float(torch.stack([margins.mean(), margins.mean(), margins.max()]).mean())
    name, clarity = namer.best_name(views)
    over_best = float(logits(noun, subject.word or noun).max()) - clarity
    return Looks(
        name,
        clarity,
        margin,
        over_best,
        -gain(label) if label else None,
        gain(subject.text or noun),
        contrasts,
        sex,
        age,
    )


def _color_variants(condition: Condition, noun: str, subject: Subject) -> list[list[str]]:
    """Wordings, each with its own colour and then with those that the sentence does not name."""
    words = re.sub(r"^(not|non|never|no) ", "", condition.words)
    said = {each.color for each in subject.conditions}
    colors = [condition.color, *(each for each in COLORS if each not in said)]
    if not condition.is_partial:
        return [[f"{color} {name}" for color in colors] for name in (noun, "object")]
    opener, *_, last = words.split()
    thing = "" if last in (*COLORS, "gray") else last
    return [[f"{noun} {opener} {color} {thing}".strip() for color in colors]]
