"""Sentences with a tag for each word, made from the grammar in the YAML files beside this one.

A value there lists choices, with | between them. In a choice:

    %3        it is three times as likely      {a|b}   a or b
    $key      a choice of that key: or of key_ing, key_2 or key_skip1, if the tag is so
    $LEFT     the same, tagged with that trait. $name is any thing, and $word any word.
    go*       in the current form (go*ing: in that one; dog*n: in the current number)
    @LEFT     tags the rest of the choice with a trait, or with a role, kind, colour, number, phase
              or form. Also @not, @step1 and @skip1. @- is no trait, and @ the choice's own tag.
    @plural   changes how words are inflected, but not the number that is meant. So does @singular.
    @named    is any kind but a person's or ANY
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import yaml

from mevis_ext.language import vocabulary
from mevis_ext.language.query import Kind, Phase, Trait
from mevis_ext.language.tags import FIELDS, Role
from mevis_ext.structures.labels import COLORS

Tag = dict[str, Any]
Tagged = list[tuple[str, Tag]]
_PLAIN: Tag = {name: values[0] for name, values in FIELDS.items()}
_PLAIN |= {"kind": None, "form": "ing", "agrees": 1}
_MARKS: dict[str, Tag] = {
    "-": {"trait": None},
    "not": {"is_negated": True},
    "named": {"kind": frozenset(x for x in Kind if x.family not in (Kind.PERSON, Kind.ANY))},
    "singular": {"agrees": 1},
    "plural": {"agrees": "many"},
    **{each.name: {"trait": each} for each in Trait},
    **{each.name: {"phase": each} for each in Phase},
    **{each.name.lower(): {"kind": each} for each in Kind},
    **{each.name.lower(): {"role": each, "trait": None} for each in Role},
    **{each: {"trait": Trait.COLOR, "color": each} for each in COLORS},
    **{str(each): {"number": each, "agrees": each} for each in FIELDS["number"]},
    **{f"{name}{each}": {name: each} for name in ("step", "skip") for each in FIELDS[name]},
    **{each: {"form": each} for each in ("ing", "s", "past", "done", "plain")},
}
_INFLECTED = re.compile("(ing|ed|ly|est|wards?)$")


@cache
def grammar() -> dict[str, str]:
    files = ("sentences.yaml", "nouns.yaml", "motion.yaml")
    parts = (yaml.safe_load(Path(__file__).with_name(each).read_bytes()) for each in files)
    return {key: value for each in parts for key, value in each.items()}


@cache
def known_words() -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(grammar().values())))


class Speaker:
    """Attributes: lists: By key, plain phrases that take the place of the grammar's."""

    def __init__(self, seed: int, words: Iterable[str] = ("teapot",)) -> None:
        """Args: words: any. They stand where nouns do, so that a new one passes for no trait."""
        unknown = sorted(w for w in set(words) - known_words() if not _INFLECTED.search(w))
        self.lists: dict[str, Sequence[str]] = {"word": unknown, "name": vocabulary.names()}
        self._random = Random(seed)
        entries = (each.split(":") for each in grammar()["irregular"].split())
        self._irregular = {verb: forms for verb, *forms in entries}
        self._plurals = dict(each.split(":") for each in grammar()["plurals"].split())

    def say(self, pattern: str = "$sentence", outer: Tag = _PLAIN) -> Tagged:
        words, tag = list[tuple[str, Tag]](), outer
        for token in self._random.choices(*_choices(pattern))[0]:
            if token[0] == "@":
                tag = _marked(tag, token[1:]) if token[1:] else outer
            elif token[0] == "{":
                words += self.say(token[1:-1], tag)
            else:
                stem, star, form = token.partition("*")
                *before, (last, own) = self._expand(stem, tag) or [("", tag)]
                last = self._inflect(last, form or tag["form"], tag["agrees"]) if star else last
                words += [*before, (last, own)] if last else []
        return words

    def text(self, pattern: str) -> str:
        return " ".join(word for word, _ in self.say(pattern))

    def _expand(self, stem: str, tag: Tag) -> Tagged:
        if stem[0] != "$":
            return [(stem, tag)]
        if (key := stem[1:]) in self.lists:
            return [(each, tag) for each in self._random.choice(self.lists[key]).split()]
        keys = *(f"{key}_{x}" for x in (tag["form"], tag["agrees"], f"skip{tag['skip']}")), key
        pattern = next(grammar()[each] for each in keys if each in grammar())
        return self.say(pattern, _marked(tag, key) if key in Trait.__members__ else tag)

    def _inflect(self, word: str, form: str, number: int | str) -> str:
        if word == "be":
            now, past = ("is", "was") if number == 1 else ("are", "were")
            return {"ing": "being", "s": now, "past": past, "done": "been"}.get(form, "be")
        if form == "plain" or (form in ("s", "n") and (number == 1) == (form == "n")):
            return word
        if form in ("s", "n"):
            stem = re.sub(r"(?<=[^aeiou])y$", "ie", word)
            regular = stem + ("es" if re.search("(s|ch|sh|x|^[gd]o)$", stem) else "s")
            return self._plurals.get(word, regular)
        stem = re.sub(r"^([^aeiou]*[aeiou]|begi)([bdgmnpt])$", r"\1\2\2", word)
        if form == "ing":
            return re.sub(r"(?<=[^e])e$", "", re.sub("ie$", "y", stem)) + "ing"
        regular = re.sub(r"(?<=[^aeiou])y$", "i", stem).removesuffix("e") + "ed"
        return self._irregular.get(word, [regular])[-(form == "done")]


def _marked(tag: Tag, mark: str) -> Tag:
    role = tag["role"]
    if mark == "other":
        is_first = role in (Role.SUBJECT, Role.NOUN)
        return _PLAIN | {"role": Role.OTHER if is_first else Role.ASIDE}
    if mark == "noun":
        nouns = {Role.SUBJECT: Role.NOUN, Role.OTHER: Role.OTHER_NOUN}
        return tag | {"role": nouns.get(role, role), "trait": None}
    return tag | _MARKS[mark]


@cache
def _choices(pattern: str) -> tuple[list[list[str]], list[float]]:
    """Each choice's tokens, and its weight."""
    choices: list[list[str]] = [[]]
    for token in _tokens(pattern):
        choices.append([]) if token == "|" else choices[-1].append(token)
    weights = [float(each.pop(0)[1:]) if each and each[0][0] == "%" else 1 for each in choices]
    return choices, weights


def _tokens(pattern: str) -> Iterator[str]:
    """A group in braces is one token."""
    depth = start = 0
    for match in re.finditer(r"[{}|]|[^\s{}|]+", pattern):
        start = start if depth else match.start()
        depth += (match[0] == "{") - (match[0] == "}")
        if not depth:
            yield pattern[start : match.end()]
