"""What each word of a sentence is tagged with, and how a query is put together from the tags."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from mevis_ext.language.parser import english
from mevis_ext.language.query import (
    ACTIONS,
    INTERACTIONS,
    RELATIONS,
    Condition,
    Kind,
    Phase,
    Query,
    Subject,
    Trait,
)
from mevis_ext.structures.labels import COLORS


class Role(Enum):
    """What a word speaks of.

    OTHER is an object that the subject is related to, and an ASIDE is about yet another one. SKIP
    describes nothing, as "please blur". AND and EXCEPT begin another subject.
    """

    SUBJECT, NOUN, OTHER, OTHER_NOUN, ASIDE, SKIP, AND, EXCEPT, FOREIGN = range(9)


# Each field of a tag, and its values. The first is the default.
FIELDS: dict[str, Sequence[Any]] = {
    "role": tuple(Role),
    "trait": (None, *Trait),
    "color": ("", *COLORS),
    "is_negated": (False, True),
    "step": range(4),
    "phase": tuple(Phase),
    "skip": range(6),
    "number": (*range(1, 11), "many", "all"),
    "kind": tuple(Kind),
}
_OWN = (Role.SUBJECT, Role.NOUN)
_DESCRIBING = {Role.NOUN: Role.SUBJECT, Role.OTHER_NOUN: Role.OTHER}
_SURE = 0.8  # Words that are less likely to name any trait are left to the crops.
_VISIBLE = (Trait.COLOR, Trait.LOOKS)


@dataclass(frozen=True, eq=False)
class Word:
    """Attributes: probabilities: By field, one for each of its values."""

    text: str
    probabilities: dict[str, np.ndarray]


def split_words(sentence: str) -> list[str]:
    text = unicodedata.normalize("NFKC", sentence).lower().replace("\u2019", "'")
    text = re.sub(r"(?<!\w)'(.+?)'(?!\w)", r"\1", text)  # Quotation marks.
    text = re.sub(r"s'(?!\w)", "s's", text).replace("n't", " n't")
    return re.findall(r"n't|(?<=\w)'\w+|[^\W_]+|,", text)


def read_query(words: Sequence[Word]) -> Query:
    if words and _tag("role", *words) is Role.FOREIGN:
        return Query((Subject(text=_text(words)),), is_english=False)
    wanted: list[list[Word]] = [[]]
    excluded: list[list[Word]] = []
    parts = wanted
    for word in (*(_before(*pair) for pair in pairwise(words)), *words[-1:]):
        role = _tag("role", word)
        if role in (Role.AND, Role.EXCEPT):
            parts = excluded if role is Role.EXCEPT else parts
            parts.append([])
        elif role is not Role.SKIP:
            parts[-1].append(word)
    return Query(_subjects(wanted) or (Subject(),), _subjects(excluded))


def _before(word: Word, following: Word) -> Word:
    """A word that names an action describes the noun after it, and is no part of it."""
    role, is_action = _tag("role", word), _tag("trait", word) in ACTIONS
    if not (is_action and role in _DESCRIBING and role is _tag("role", following)):
        return word
    roles = np.eye(len(Role))[_DESCRIBING[role].value]
    return Word(word.text, word.probabilities | {"role": roles})


def _subjects(parts: list[list[Word]]) -> tuple[Subject, ...]:
    """In "the rider and the bike going left", what follows the last noun is said of both."""
    parts = [each for each in parts if each]
    nouns = [[at for at, x in enumerate(each) if _tag("role", x) is Role.NOUN] for each in parts]
    shared = parts[-1][nouns[-1][-1] + 1 :] if parts and nouns[-1] else []
    return tuple(
        _subject(each + shared if at[-1:] == [len(each) - 1] else each, _OWN)
        for each, at in zip(parts, nouns, strict=True)
    )


def _subject(words: list[Word], roles: tuple[Role, Role]) -> Subject:
    """Args: roles: Those of its own words, and of its noun."""
    runs = [(role, list(run)) for role, run in groupby(words, lambda x: _tag("role", x))]
    head = next((run for role, run in runs if role is roles[1]), [])
    before = words[: words.index(head[0])] if head else []
    looks = [x for x in before if _tag("role", x) is roles[0] and _tag("trait", x) in _VISIBLE]
    conditions = _conditions(words, roles)
    number = _tag("number", *(head or words))
    kind = _tag("kind", *head) if head else Kind.ANY
    if not head and any(each.other and each.other.kind is Kind.PART for each in conditions):
        kind = Kind.PERSON  # The "red shirt" of "red shirt on the left" is its wearer.
    if kind.family is Kind.PERSON:
        noun = kind.name.lower()
    elif kind is Kind.ANY or (number == 1 and not head[-1].text.endswith("s")):
        noun = _text(head) * (kind is not Kind.ANY)
    else:
        noun = " ".join(
            [*(x.text for x in head[:-1]), english()(f"two {head[-1].text}")[-1].lemma_]
        )
    count = number if isinstance(number, int) else None
    phrase = _text(looks + head)
    return Subject(
        noun, kind, _text(head), phrase, _text(words), count, number == "all", conditions
    )


def _conditions(words: list[Word], roles: tuple[Role, Role]) -> tuple[Condition, ...]:
    found: list[Condition] = []
    for trait, run in _runs(words, roles):
        if isinstance(trait, Trait):
            # The first of the values is no trait, and the last is LOOKS.
            if max(each.probabilities["trait"][1:-1].sum() for each in run) < _SURE:
                trait = Trait.LOOKS
            fields = ("is_negated", "step", "phase", "skip")
            condition = Condition(trait, _text(run), *(_tag(name, *run) for name in fields))
            color = COLORS[run[-1].probabilities["color"][1:].argmax()]
            found.append(replace(condition, color=color * (trait is Trait.COLOR)))
        elif (other := _subject(run, (Role.OTHER, Role.OTHER_NOUN))).word:
            found.append(Condition(Trait.WITH, "", other=other))
    # Another object belongs to the relation before it, or else to the one after it.
    for offset in (-1, 1):
        for at, each in enumerate(found):
            own = found[at + offset] if 0 <= at + offset < len(found) else each
            if each.other and not each.words and own.trait in RELATIONS and not own.other:
                parts = (own.words, each.other.text)[::-offset]
                found[at + offset] = replace(own, words=" ".join(parts), other=each.other)
                found[at] = replace(each, other=None)
    distinct: dict[Condition, Condition] = {}
    for each in found:
        if each.trait in INTERACTIONS and not each.other:
            each = replace(each, other=Subject())
        if words_of := each.words or (each.other and each.other.text):
            key = replace(each, words=words_of * (each.trait is Trait.LOOKS))
            distinct.setdefault(key, replace(each, words=words_of))
    return tuple(distinct.values())


def _runs(words: list[Word], roles: tuple[Role, Role]) -> Iterator[tuple[Any, list[Word]]]:
    """Yields the words of each trait with that trait, and those of each other object."""
    keys: list[Any] = []
    for word in words:
        role = _tag("role", word)
        if role is roles[0]:
            trait = _tag("trait", word)
            keys.append((trait, trait is Trait.COLOR and _tag("color", word)))
        elif roles is _OWN and role in (Role.OTHER, Role.OTHER_NOUN):
            keys.append((Role.OTHER, None))
        else:
            keys.append(
                keys[-1] if keys[-1:] == [(Role.OTHER, None)] and role is Role.ASIDE else None
            )
    for key, run in groupby(zip(keys, words, strict=True), lambda each: each[0]):
        if key and key[0]:
            yield key[0], [word for _, word in run]


def _tag(field: str, *words: Word) -> Any:
    """The value that is likeliest over these words."""
    sums = np.sum([each.probabilities[field] for each in words], axis=0)
    return FIELDS[field][int(sums.argmax())]


def _text(words: Sequence[Word]) -> str:
    return re.sub(r" (?=n't|[',])", "", " ".join(each.text for each in words)).strip(" ,")
