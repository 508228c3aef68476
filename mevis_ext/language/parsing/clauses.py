"""Turning the words of one clause into conditions."""

from collections.abc import Sequence
from dataclasses import replace

from mevis_ext.language.noun_phrases import Word, noun_phrase
from mevis_ext.language.parsing.kinds import MOVERS, Family
from mevis_ext.language.parsing.query import Condition, Subject, Trait
from mevis_ext.language.parsing.spatial import read_bearing, read_preposition
from mevis_ext.language.parsing.words import NEGATIONS, Reading, WordReader, is_filler, quote
from mevis_ext.structures.labels import COLORS

_TRAVELS = (Trait.MOVING, Trait.TURNS, Trait.JUMPS, Trait.GOES_AWAY, Trait.APPROACHES, Trait.FAST)
_DIRECTED = {Trait.GOES_LEFT, Trait.GOES_RIGHT, Trait.GOES_UP, Trait.GOES_DOWN, Trait.GOES_AWAY}
_DIRECTED |= {Trait.APPROACHES, Trait.TURNS_LEFT, Trait.TURNS_RIGHT}
# What describes these describes the subject: "in the last position".
_PLACES = ("position", "place", "spot", "side", "direction", "row", "end", "part")
_TAGGED_AS_NOUNS = ("stationary", "middle", "center", "centre", "front", "rear")


class ClauseReader:
    """Reads one subject's clauses, in order."""

    def __init__(self, words: WordReader) -> None:
        self._words = words
        # What the latest verb spoke of: "left" is a heading after "runs" but not after "sits".
        self._action: Trait | None = None
        self._verb = ""

    def read(self, words: Sequence[Word]) -> list[Condition]:
        conditions: list[Condition] = []
        negation, index, is_doubtful = "", 0, False
        while index < len(words):
            if words[index].text in NEGATIONS:
                # "Without a bicycle" is a relation, but "without moving" denies what follows.
                lacks = self._read_relation(words, index, allow_vague=False)
                negation = negation if lacks else words[index].text.replace("n't", "not")
                found, length = lacks or ([], 1)
            else:
                found, length = self._read_at(words, index, bool(negation))
                if negation:
                    found = [
                        replace(c, is_negated=True, words=f"{negation} {c.words}") for c in found
                    ]
            index += length
            conditions += _as_hints(found) if is_doubtful else found
            # In "the man watching the dogs running", who runs? A rider goes with the horse.
            if index < len(words) and words[index].tag == "VBG":
                is_doubtful |= any(c.other and c.trait is not Trait.ON for c in found)
        if not negation and any(word.text == "or" for word in words):
            return _as_hints(conditions)
        demanded = {each.trait for each in conditions if not each.is_hint}
        if demanded & _DIRECTED:  # "Not moving left" does not deny moving.
            conditions = [c for c in conditions if c.trait not in (Trait.MOVING, Trait.TURNS)]
        if Trait.STILL in demanded:  # "Running in place".
            conditions = [c for c in conditions if c.trait is not Trait.MOVING or c.is_negated]
        return conditions

    def _read_at(self, words: Sequence[Word], index: int, is_negated: bool) -> Reading:
        word = words[index]
        if self._words.take_ordinal(word):
            return [], 1
        # Without a verb before it, "left" may be one itself.
        is_side = word.text in ("left", "right") and self._action is not None
        is_verb = word.tag.startswith("VB") or (word.tag == "NN" and word.text.endswith("ing"))
        if is_verb and not is_side:
            return self._read_verb(words, index)
        if related := self._read_relation(words, index, allow_vague=False):
            return related
        if bearing := read_bearing(words, index, self._action):
            found, length = bearing
            if found.trait in _DIRECTED:  # "Turning left" reads better in reasons than "left".
                found = replace(found, words=f"{self._verb} {found.words}".strip())
            elif self._action in _TRAVELS and _names_a_way(words[index + length :]):
                found = replace(found, is_hint=True)
            return [found], length
        return (
            self._read_colors_worn(words, index)
            or self._read_own_part(words, index)
            or self._words.read_idiom(words, index, None)
            or self._read_relation(words, index, allow_vague=True)
            or self._read_aside(words, index, is_negated)
            or self._read_word(word, is_negated)
        )

    def _read_verb(self, words: Sequence[Word], index: int) -> Reading:
        verb = words[index]
        if is_filler(verb):
            return self._read_colors_worn(words, index) or ([], 1)
        if verb.lemma in ("face", "facing", "look", "point"):
            return self._words.leave(words[index:])  # Boxes do not show which way it faces.
        self._verb = verb.text
        concept = self._words.concepts.action(verb.text, verb.lemma)
        alone = concept.said_by(verb.text) if concept else None
        found, length = self._words.read_idiom(words, index, alone) or ([alone] if alone else [], 1)
        is_about_motion = found and found[0].trait in (*_TRAVELS, Trait.STILL)
        self._action = found[0].trait if is_about_motion else None
        if length == 1 and (acted_on := self._read_object(words, index)):
            # "Leading a horse" and "approaching a car" say no more than the relation does.
            keeps = self._action in (Trait.MOVING, Trait.JUMPS, Trait.STILL)
            return (found if keeps else []) + acted_on[0], acted_on[1]
        return (found, length) if found else self._words.leave([verb])

    def _read_object(self, words: Sequence[Word], index: int) -> Reading | None:
        """The verb at `index`, with the object that it acts on."""
        phrase = noun_phrase(words, index + 1)
        span = words[index : phrase.end]
        if not self._words.is_object(phrase, span) or span[1].tag.startswith(("RB", "VB")):
            return None
        trait = self._words.concepts.relation(span[0].text)
        return [Condition(trait, quote(span), other=self._words.read_other(phrase))], len(span)

    def _read_relation(
        self, words: Sequence[Word], index: int, allow_vague: bool
    ) -> Reading | None:
        if not (preposition := read_preposition(words, index)):
            return None
        trait, length, is_vague = preposition
        opener, phrase = words[index].text, noun_phrase(words, index + length)
        end = phrase.end
        if opener == "on" and index and words[index - 1].text in self._words.unused:
            trait, is_vague = Trait.BESIDE, True  # "Feeding on".
        if (is_vague and not allow_vague) or not self._words.is_object(phrase, words[index:end]):
            return None
        other = self._words.read_other(phrase)
        if trait is Trait.BETWEEN and end < len(words) and words[end].text == "and":
            other, end = Subject(""), noun_phrase(words, end + 1).end
        said, lacks = quote(words[index:end]), opener == "without"
        return [Condition(trait, said, lacks, is_hint=is_vague, other=other)], end - index

    def _read_colors_worn(self, words: Sequence[Word], index: int) -> Reading | None:
        """As in "in red" or "wearing a white helmet"."""
        opener = words[index]
        if opener.text not in ("in", "with") and opener.lemma not in ("wear", "have"):
            return None
        phrase = noun_phrase(words, index + 1)
        span = words[index : phrase.end]
        if len(span) == 2 and phrase.noun in COLORS:  # "In orange".
            phrase = replace(phrase, modifiers=phrase.nouns, nouns=())
        family = self._words.kinds.family(phrase.noun) if phrase.nouns else Family.CLOTHING
        describing = (*phrase.modifiers, *phrase.nouns[:-1])
        colors = [color for each in describing if (color := self._words.concepts.color(each.text))]
        if not colors or family in MOVERS:
            return None
        if family is Family.SETTING and opener.text == "in":  # "In the blue water".
            return self._words.leave(span)
        is_small = family is not Family.CLOTHING
        worn = Condition(Trait.COLORED, quote(span), is_hint=is_small, is_partial=True)
        return [replace(worn, color=color) for color in colors], len(span)

    def _read_own_part(self, words: Sequence[Word], index: int) -> Reading | None:
        """One that lies "on its back" is not at the back."""
        span = words[index : index + 3]
        if [each.tag for each in span[:2]] != ["IN", "PRP$"] or len(span) < 3:
            return None
        found = self._words.describe(span[2])
        is_place = found and found.trait in (Trait.FRONT, Trait.BACK, Trait.TOP, Trait.BOTTOM)
        return self._words.leave(span) if is_place else None

    def _read_aside(self, words: Sequence[Word], index: int, is_negated: bool) -> Reading | None:
        """Passes over a phrase about something else: "its front legs", "behind the trees"."""
        opener = words[index]
        if opener.text in ("behind", "near"):
            phrase = noun_phrase(words, index + 1)
        elif opener.tag in ("DT", "PRP$", "JJ", "NNS"):
            phrase = noun_phrase(words, index)
        else:
            return None
        if phrase.noun in _PLACES or (not phrase.nouns and opener.tag != "PRP$"):
            return None
        span = words[index : max(phrase.end, index + 1)]
        concept, _ = self._words.concepts.concept(phrase.noun)
        if concept is None or concept.trait not in _TRAVELS or self._words.is_object(phrase, span):
            return self._words.leave(span)
        # "Makes a left turn", "without any movement".
        self._action = concept.trait
        if bearing := read_bearing(phrase.modifiers, 0, concept.trait):
            return [bearing[0]], len(span)
        return [replace(concept.said_by(quote(span)), is_hint=not is_negated)], len(span)

    def _read_word(self, word: Word, is_negated: bool) -> Reading:
        describes = word.tag.startswith(("JJ", "RB")) or word.text.endswith(("less", "most"))
        # A noun says something only as in "without movement".
        counts = describes or word.text in _TAGGED_AS_NOUNS or is_negated
        found = self._words.describe(word) if counts else None
        if found and word.tag.startswith("RB") and found.trait in (Trait.BACK, Trait.SMALL):
            found = None  # "Comes back", "moves a little".
        return ([found], 1) if found else self._words.leave([word])


def _names_a_way(words: Sequence[Word]) -> bool:
    """After a side, as in "the left lane", which may be on the traveller's left."""
    return bool(words) and words[0].tag == "NN" and words[0].text not in (*_PLACES, "half")


def _as_hints(conditions: list[Condition]) -> list[Condition]:
    return [replace(each, is_hint=True) for each in conditions]
