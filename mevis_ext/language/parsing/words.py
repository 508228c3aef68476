"""Reading single words and noun phrases, and keeping note of the words that say nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mevis_ext.language.noun_phrases import NounPhrase, Word
from mevis_ext.language.parsing.concepts import Concept, Concepts
from mevis_ext.language.parsing.kinds import MOVERS, Family, Kinds
from mevis_ext.language.parsing.query import COMPARISONS, Condition, Subject, Trait
from mevis_ext.language.parsing.spatial import read_bearing
from mevis_ext.structures.labels import COMMON_CLASSES

NEGATIONS = {"not", "n't", "never", "no", "non", "without", "neither", "nor", "hardly", "barely"}
_ORDINAL_NAMES = "second third fourth fifth sixth seventh eighth ninth tenth"
_ORDINALS = {name: skip for skip, name in enumerate(_ORDINAL_NAMES.split(), 1)}
_CONTENT_TAGS = ("NN", "VB", "JJ", "RB", "CD", "FW", "UH", "XX")
# They carry no meaning of their own, so nobody needs telling that they went unused.
_FILLERS = {"be", "being", "have", "do", "keep", "put", "wear", "dress", "locate", "situate"}
_FILLERS |= {"one", "other", "most", "there", "currently", "side", "position", "place", "camera"}
_FILLERS |= {"color", "colour", "colored", "coloured"}
_LONGEST_IDIOM = 4
_IDIOM_SIMILARITY = 0.74

# What is said from some word on, and in how many words.
Reading = tuple[list[Condition], int]


class WordReader:
    """Serves one subject of one sentence.

    Attributes:
        unused: The words that it could make nothing of so far.
        skip: What the latest ordinal said, as `Subject.skip`.
    """

    def __init__(self, concepts: Concepts, kinds: Kinds) -> None:
        self.concepts, self.kinds = concepts, kinds
        self.unused: list[str] = []
        self.skip = 0

    def read_phrase(self, phrase: NounPhrase) -> Subject:
        """A noun with the words that come before it."""
        words, nouns = list(phrase.modifiers), list(phrase.nouns)
        while len(nouns) > 1 and phrase.noun not in COMMON_CLASSES and self._qualifies(nouns[0]):
            words.append(nouns.pop(0))
        conditions, is_negated, index = [], False, 0
        while index < len(words):
            word, length = words[index], 1
            if not (word.text in NEGATIONS or self.take_ordinal(word)):
                found, length = read_bearing(words, index, None) or (self.describe(word), 1)
                if found and not _is_of_next(found, [*words, *nouns][index + length - 1 :]):
                    conditions.append(replace(found, is_negated=is_negated))
                else:
                    self.leave([word])
            is_negated, index = word.text in NEGATIONS, index + length
        if phrase.count != 1 and sum(bool(each.color) for each in conditions) > 1:
            # Each of "the red and blue cars" may have just one of the colours.
            conditions = [replace(c, is_hint=True) if c.color else c for c in conditions]
        return Subject(replace(phrase, nouns=tuple(nouns)).noun, phrase.count, tuple(conditions))

    def read_other(self, phrase: NounPhrase) -> Subject:
        """The other object of a relation, which has an ordinal of its own."""
        reader = WordReader(self.concepts, self.kinds)
        other = reader.read_phrase(phrase)
        self.unused += reader.unused
        return replace(other, skip=reader.skip)

    def read_idiom(
        self, words: Sequence[Word], index: int, alone: Condition | None
    ) -> Reading | None:
        """Words that say more together than the first does alone: "at rest", "takes off"."""
        if not words[index].tag.startswith(("VB", "IN")):
            return None
        best, reading = _IDIOM_SIMILARITY, None
        for end in range(index + 2, min(index + _LONGEST_IDIOM, len(words)) + 1):
            span, last = words[index:end], words[end - 1]
            if last.text in (*NEGATIONS, *_ORDINALS) or last.text.startswith(("left", "right")):
                break
            following = words[end].tag if end < len(words) else ""
            if last.tag in ("DT", "PRP$", "TO", "IN") or following.startswith("NN"):
                continue
            concept, similarity = self.concepts.concept(quote(span))
            if concept and similarity > best and self._adds_meaning(span, concept, alone):
                best, reading = similarity, ([concept.said_by(quote(span))], len(span))
        return reading

    def describe(self, word: Word) -> Condition | None:
        if is_filler(word):
            return None
        if color := self.concepts.color(word.text, by_meaning=word.tag.startswith("JJ")):
            return Condition(Trait.COLORED, word.text, color=color)
        concept, _ = self.concepts.concept(word.text.removesuffix("most"))
        return concept.said_by(word.text) if concept else None

    def is_object(self, phrase: NounPhrase, words: Sequence[Word]) -> bool:
        """Whether the phrase, made of these words, could name a track."""
        if not phrase.nouns:
            return any(word.text in ("other", "others", "another", "one") for word in words)
        family = self.kinds.family(phrase.noun)
        if family is Family.PERSON:  # What people do, such as "brawl", is like them too.
            return self.kinds.is_common(phrase.noun)
        return phrase.noun != "camera" and family in (*MOVERS, Family.THING)

    def take_ordinal(self, word: Word) -> bool:
        if digits := re.fullmatch(r"([2-9])(nd|rd|th)", word.text):
            self.skip = int(digits[1]) - 1
        elif word.text in _ORDINALS:
            self.skip = _ORDINALS[word.text]
        return bool(digits) or word.text in _ORDINALS

    def leave(self, words: Sequence[Word]) -> Reading:
        self.unused += [
            w.text for w in words if w.tag.startswith(_CONTENT_TAGS) and not is_filler(w)
        ]
        return [], len(words)

    def _adds_meaning(
        self, span: Sequence[Word], concept: Concept, alone: Condition | None
    ) -> bool:
        if span[0].tag == "IN":
            return not span[-1].text.endswith("most")
        if span[-1].tag.startswith("NN") and self.kinds.family(span[-1].lemma) in MOVERS:
            return False
        if alone is None:
            return True
        last, _ = self.concepts.concept(span[-1].text)
        if alone.trait is concept.trait:
            is_surer = alone.is_hint and not concept.is_hint
            return is_surer or (last is None and concept.trait is Trait.STILL)
        return last is None or last.trait is not concept.trait

    def _qualifies(self, noun: Word) -> bool:
        """Whether a compound's first word is a trait, as in "baby elephant"."""
        found = self.describe(noun)
        return is_filler(noun) or (found is not None and not found.is_hint)


def _is_of_next(found: Condition, words: Sequence[Word]) -> bool:
    """Nothing is in the middle for being "middle-aged", nor small for being "short-haired"."""
    if not (words[0].is_joined and words[1:] and found.trait in COMPARISONS):
        return False
    if words[1].text.startswith("size"):
        return found.trait not in (Trait.BIG, Trait.SMALL)
    return words[1].text.endswith(("ed", "facing")) and found.trait not in (Trait.FAST, Trait.SLOW)


def is_filler(word: Word) -> bool:
    return word.lemma in _FILLERS or word.text in _FILLERS


def quote(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)
