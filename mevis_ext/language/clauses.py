"""Turning the words of one clause into conditions."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mevis_ext.language.concepts import Concept, Concepts
from mevis_ext.language.kinds import COMMON_CLASSES, Family, Kinds
from mevis_ext.language.query import Condition, Subject, Trait
from mevis_ext.language.spatial import read_bearing, read_preposition
from mevis_ext.language.subjects import NounPhrase, Word, noun_phrase

_NEGATIONS = {"not", "n't", "never", "no", "non", "without", "neither", "nor", "hardly", "barely"}
_ORDINAL_NAMES = "second third fourth fifth sixth seventh eighth ninth tenth"
_ORDINALS = {name: skip for skip, name in enumerate(_ORDINAL_NAMES.split(), 1)}
_MOVERS = (Family.PERSON, Family.ANIMAL, Family.VEHICLE)
_OBJECTS = (*_MOVERS, Family.THING)
_CONTENT_TAGS = ("NN", "VB", "JJ", "RB")
_FILLERS = {"be", "have", "do", "one", "other", "color", "colour", "colored", "coloured", "most"}
_FILLERS |= {"side", "very", "there", "locate", "position", "situate", "wear", "dress", "place"}
_TRAVELS = (Trait.MOVING, Trait.TURNS, Trait.JUMPS, Trait.GOES_AWAY, Trait.APPROACHES, Trait.FAST)
_DIRECTED = {Trait.GOES_LEFT, Trait.GOES_RIGHT, Trait.GOES_UP, Trait.GOES_DOWN, Trait.GOES_AWAY}
_DIRECTED |= {Trait.APPROACHES, Trait.TURNS_LEFT, Trait.TURNS_RIGHT}
_PLACES = ("position", "place", "spot", "side", "direction", "row", "end", "part")
_ALSO_NOUNS = ("stationary", "middle", "center", "centre", "front", "rear")
_LONGEST_IDIOM = 4
_IDIOM_SIMILARITY = 0.74

# What is said from some word on, and in how many words.
_Reading = tuple[list[Condition], int]


class ClauseReader:
    """
    Attributes:
        unused: The words that it could make nothing of so far.
        skip: What the latest ordinal said, as `Subject.skip`.
    """

    def __init__(self, concepts: Concepts, kinds: Kinds) -> None:
        self._concepts, self._kinds = concepts, kinds
        self.unused: list[str] = []
        self.skip = 0
        # What the latest verb spoke of: "left" is a heading after "runs" but not after "sits".
        self._action: Trait | None = None

    def read_phrase(self, phrase: NounPhrase) -> Subject:
        """A noun with the words that come before it."""
        conditions, is_negated = [], False
        nouns = list(phrase.nouns)
        words = list(phrase.modifiers)
        while len(nouns) > 1 and phrase.noun not in COMMON_CLASSES and self._qualifies(nouns[0]):
            words.append(nouns.pop(0))
        index = 0
        while index < len(words):
            word, length = words[index], 1
            if word.text in _NEGATIONS:
                is_negated = True
            elif self._take_ordinal(word):
                pass
            else:
                found, length = read_bearing(words, index, None) or (self._describe(word), 1)
                if found:
                    conditions.append(replace(found, is_negated=is_negated))
                else:
                    self._leave(word)
                is_negated = False
            index += length
        return Subject(replace(phrase, nouns=tuple(nouns)).noun, phrase.count, tuple(conditions))

    def read_clause(self, words: Sequence[Word]) -> list[Condition]:
        conditions: list[Condition] = []
        negation, index = "", 0
        while index < len(words):
            lacks = words[index].text == "without" and self._read_relation(words, index, False)
            if lacks:
                conditions, length = conditions + lacks[0], lacks[1]
            elif words[index].text in _NEGATIONS:
                negation, length = words[index].text.replace("n't", "not"), 1
            else:
                found, length = self._read_at(words, index, bool(negation))
                if negation:
                    found = [_deny(condition, negation) for condition in found]
                conditions += found
            index += length
        if any(c.trait in _DIRECTED and not c.is_hint for c in conditions):
            # "Not moving left" does not deny moving.
            conditions = [c for c in conditions if c.trait not in (Trait.MOVING, Trait.TURNS)]
        if any(
            condition.trait is Trait.STILL and not condition.is_hint for condition in conditions
        ):
            # "Running in place".
            conditions = [c for c in conditions if c.trait is not Trait.MOVING or c.is_negated]
        return conditions

    def _read_at(self, words: Sequence[Word], index: int, is_negated: bool) -> _Reading:
        word = words[index]
        if self._take_ordinal(word):
            return [], 1
        if word.tag.startswith("VB") or (word.tag == "NN" and word.text.endswith("ing")):
            return self._read_verb(words, index)
        if related := self._read_relation(words, index, allow_vague=False):
            return related
        if bearing := read_bearing(words, index, self._action):
            return [bearing[0]], bearing[1]
        return (
            self._read_colors_worn(words, index)
            or self._read_idiom(words, index, None)
            or self._read_relation(words, index, allow_vague=True)
            or self._read_aside(words, index, is_negated)
            or self._read_word(word, is_negated)
        )

    def _read_verb(self, words: Sequence[Word], index: int) -> _Reading:
        verb = words[index]
        if verb.lemma in _FILLERS or verb.text == "being":
            return self._read_colors_worn(words, index) or ([], 1)
        if verb.text in ("left", "right") and (bearing := read_bearing(words, index, self._action)):
            if self._action is not None:
                return [bearing[0]], bearing[1]
        if verb.lemma in ("face", "look", "point") or verb.text == "facing":
            return [], self._leave_all(words[index:])  # Boxes do not show which way it faces.
        concept = self._concepts.action(verb.text, verb.lemma)
        alone = _condition(concept, verb.text) if concept else None
        found, length = self._read_idiom(words, index, alone) or ([alone] if alone else [], 1)
        moves = found and found[0].trait in (*_TRAVELS, Trait.STILL)
        self._action = found[0].trait if moves else None
        if length == 1 and (acted_on := self._read_object(words, index + 1, verb)):
            # "Leading a horse" and "approaching a car" say no more than the relation does.
            keeps = self._action in (Trait.MOVING, Trait.JUMPS, Trait.STILL)
            return (found if keeps else []) + acted_on[0], acted_on[1] + 1
        if not found:
            self._leave(verb)
        return found, length

    def _read_word(self, word: Word, is_negated: bool) -> _Reading:
        # A noun says something only as in "without movement".
        counts = word.tag.startswith(("JJ", "RB")) or is_negated or word.text in _ALSO_NOUNS
        found = self._describe(word) if counts or word.text.endswith(("less", "most")) else None
        if found and word.tag.startswith("RB") and found.trait in (Trait.BACK, Trait.SMALL):
            found = None  # "Comes back", "moves a little".
        if found is None:
            self._leave(word)
        return ([found] if found else []), 1

    def _read_aside(self, words: Sequence[Word], index: int, is_negated: bool) -> _Reading | None:
        """Passes over a phrase about something else: "its front legs", "behind the trees"."""
        opener = words[index]
        if opener.tag not in ("DT", "PRP$") and opener.text not in ("behind", "near"):
            return None
        phrase = noun_phrase(words, index + (opener.tag not in ("DT", "PRP$")))
        if phrase.noun in _PLACES or (not phrase.nouns and opener.tag != "PRP$"):
            return None
        span = words[index : max(phrase.end, index + 1)]
        concept, _ = self._concepts.concept(phrase.noun)
        if concept and concept.trait in _TRAVELS and not self._is_object(phrase, span):
            # "Makes a left turn", "without any movement".
            self._action = concept.trait
            bearing = read_bearing(phrase.modifiers, 0, concept.trait)
            found = _condition(concept, _quote(span))
            return [bearing[0] if bearing else replace(found, is_hint=not is_negated)], len(span)
        return [], self._leave_all(span)

    def _read_relation(
        self, words: Sequence[Word], index: int, allow_vague: bool
    ) -> _Reading | None:
        if not (preposition := read_preposition(words, index)):
            return None
        trait, length, is_vague = preposition
        phrase = noun_phrase(words, index + length)
        end = phrase.end
        if (is_vague and not allow_vague) or not self._is_object(phrase, words[index:end]):
            return None
        other = self._read_other(phrase)
        if trait is Trait.BETWEEN and end < len(words) and words[end].text == "and":
            other, end = Subject(""), noun_phrase(words, end + 1).end
        said = _quote(words[index:end])
        if words[index].text == "without":
            return [Condition(trait, said, is_negated=True, other=other)], end - index
        return [Condition(trait, said, is_hint=is_vague, other=other)], end - index

    def _read_object(self, words: Sequence[Word], index: int, verb: Word) -> _Reading | None:
        phrase = noun_phrase(words, index)
        if not self._is_object(phrase, words[index : phrase.end]):
            return None
        if words[index].tag.startswith(("RB", "VB")):
            return None
        trait = self._concepts.relation(verb.text)
        said = _quote([verb, *words[index : phrase.end]])
        return [Condition(trait, said, other=self._read_other(phrase))], phrase.end - index

    def _read_other(self, phrase: NounPhrase) -> Subject:
        own_skip, self.skip = self.skip, 0
        other = self.read_phrase(phrase)
        other, self.skip = replace(other, skip=self.skip), own_skip
        return other

    def _is_object(self, phrase: NounPhrase, words: Sequence[Word]) -> bool:
        if not phrase.nouns:
            return any(word.text in ("other", "others", "another", "one") for word in words)
        return phrase.noun != "camera" and self._kinds.family(phrase.noun) in _OBJECTS

    def _read_colors_worn(self, words: Sequence[Word], index: int) -> _Reading | None:
        """As in "in red" or "wearing a white helmet"."""
        word = words[index]
        is_worn = word.text in ("in", "with") or word.lemma in ("wear", "have")
        if not is_worn:
            return None
        phrase = noun_phrase(words, index + 1)
        if phrase.nouns and self._kinds.family(phrase.noun) in _MOVERS:
            return None
        named = [
            self._concepts.color(each.text) for each in (*phrase.modifiers, *phrase.nouns[:-1])
        ]
        colors = [color for color in named if color]
        if not colors:
            return None
        span = words[index : phrase.end]
        family = self._kinds.family(phrase.noun) if phrase.nouns else Family.CLOTHING
        if family is Family.SETTING and word.text == "in":  # "In the blue water".
            return [], self._leave_all(span)
        is_small = family is not Family.CLOTHING
        said = _quote(span)
        return [
            Condition(Trait.COLORED, said, is_hint=is_small, color=color, is_partial=True)
            for color in colors
        ], len(span)

    def _read_idiom(
        self, words: Sequence[Word], index: int, alone: Condition | None
    ) -> _Reading | None:
        """Words that say more together than the first does alone: "at rest", "takes off"."""
        if not words[index].tag.startswith(("VB", "IN")):
            return None
        best, reading = _IDIOM_SIMILARITY, None
        for end in range(index + 2, min(index + _LONGEST_IDIOM, len(words)) + 1):
            span, last = words[index:end], words[end - 1]
            if last.text in (*_NEGATIONS, *_ORDINALS) or last.text.startswith(("left", "right")):
                break
            following = words[end].tag if end < len(words) else ""
            if last.tag in ("DT", "PRP$", "TO", "IN") or following.startswith("NN"):
                continue
            concept, similarity = self._concepts.concept(_quote(span))
            if concept and similarity > best and self._adds_meaning(span, concept, alone):
                best, reading = similarity, ([_condition(concept, _quote(span))], len(span))
        return reading

    def _adds_meaning(
        self, span: Sequence[Word], concept: Concept, alone: Condition | None
    ) -> bool:
        last, _ = self._concepts.concept(span[-1].text)
        if span[0].tag == "IN":
            return not span[-1].text.endswith("most")
        if span[-1].tag.startswith("NN") and self._kinds.family(span[-1].lemma) in _MOVERS:
            return False
        if alone is None:
            return True
        if alone.trait is concept.trait:
            is_surer = alone.is_hint and not concept.is_hint
            return is_surer or (last is None and concept.trait is Trait.STILL)
        return last is None or last.trait is not concept.trait

    def _qualifies(self, noun: Word) -> bool:
        """Whether a compound's first word is a trait, as in "baby elephant"."""
        found = self._describe(noun)
        return noun.text in _FILLERS or (found is not None and not found.is_hint)

    def _describe(self, word: Word) -> Condition | None:
        if word.lemma in _FILLERS or word.text in _FILLERS:
            return None
        if color := self._concepts.color(word.text, by_meaning=word.tag.startswith("JJ")):
            return Condition(Trait.COLORED, word.text, color=color)
        concept, _ = self._concepts.concept(word.text.removesuffix("most"))
        return _condition(concept, word.text) if concept else None

    def _take_ordinal(self, word: Word) -> bool:
        if digits := re.fullmatch(r"([2-9])(nd|rd|th)", word.text):
            self.skip = int(digits[1]) - 1
        elif word.text in _ORDINALS:
            self.skip = _ORDINALS[word.text]
        return bool(digits) or word.text in _ORDINALS

    def _leave(self, word: Word) -> None:
        is_filler = word.lemma in _FILLERS or word.text in _FILLERS
        if word.tag.startswith((*_CONTENT_TAGS, "CD", "FW", "UH", "XX")) and not is_filler:
            self.unused.append(word.text)

    def _leave_all(self, words: Sequence[Word]) -> int:
        for word in words:
            self._leave(word)
        return len(words)


def _condition(concept: Concept, words: str) -> Condition:
    is_extreme = words.endswith(("est", "most")) and concept.trait is not Trait.STILL
    return Condition(
        concept.trait, words, is_hint=concept.is_hint, is_extreme=is_extreme, phase=concept.phase
    )


def _deny(condition: Condition, negation: str) -> Condition:
    return replace(condition, is_negated=True, words=f"{negation} {condition.words}")


def _quote(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)
