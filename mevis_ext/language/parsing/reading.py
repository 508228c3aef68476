"""Reading a sentence as a query.

Grammar (sides, prepositions, negation, sequence) is a small closed set of words, and is spelt
out here. Every other word is judged by its meaning.
"""

from collections.abc import Sequence
from dataclasses import replace

from mevis_ext.language.noun_phrases import UNCOUNTED, NounPhrase, Word, find_subjects
from mevis_ext.language.parsing.clauses import ClauseReader
from mevis_ext.language.parsing.concepts import RULES_EXAMPLES, Concepts
from mevis_ext.language.parsing.kinds import Kinds
from mevis_ext.language.parsing.meaning import SentenceEncoder
from mevis_ext.language.parsing.query import COMPARISONS, Condition, Phase, Query, Subject, Trait
from mevis_ext.language.parsing.words import WordReader

_BREAKS = {",", "and", "but", "while", "that", "who", "which", "then", "before"}
_MOVES_ON = {"then", "before", "later", "finally", "eventually", "afterwards", "subsequently"}
_EARLY = {"initially", "initial", "beginning"}
_SIDEWAYS = {Trait.GOES_LEFT, Trait.GOES_RIGHT}


class QueryReader:
    def __init__(self, meanings: SentenceEncoder) -> None:
        self.kinds = Kinds(meanings)
        self._concepts = Concepts(meanings, RULES_EXAMPLES)

    def read(self, sentence: str) -> Query:
        """Any text gives a query. What cannot be understood ends up in its unused words."""
        subjects, unused = [], []
        for phrase, rest in find_subjects(sentence):
            reader = WordReader(self._concepts, self.kinds)
            subjects.append(self._subject(reader, phrase, rest))
            unused += reader.unused
        return Query(tuple(subjects), tuple(dict.fromkeys(unused)))

    def _subject(self, reader: WordReader, phrase: NounPhrase, rest: Sequence[Word]) -> Subject:
        if len(phrase.nouns) > 1 and self._is_verb(phrase.nouns[-1]):
            # "The dog runs" was tagged as a compound.
            rest = [replace(phrase.nouns[-1], tag="VBZ"), *rest]
            phrase = replace(phrase, nouns=phrase.nouns[:-1], count=1)
        subject = reader.read_phrase(phrase)
        conditions = list(subject.conditions)
        if self.kinds.rides(subject.noun):
            conditions.append(Condition(Trait.ON, subject.noun, is_hint=True, other=Subject("")))
        clause_reader = ClauseReader(reader)
        said = [
            condition if phase is Phase.THROUGHOUT else replace(condition, phase=phase)
            for clause, phase in _clauses(rest)
            for condition in clause_reader.read(clause)
        ]
        conditions += _reconcile(said)
        singles_out = reader.skip or any(each.trait in COMPARISONS for each in conditions)
        if subject.count is None and subject.noun in UNCOUNTED and singles_out:
            subject = replace(subject, count=1)
        return replace(subject, conditions=tuple(dict.fromkeys(conditions)), skip=reader.skip)

    def _is_verb(self, word: Word) -> bool:
        concept, _ = self._concepts.concept(word.text)
        return word.tag == "NNS" and concept is not None and not concept.is_hint


def _clauses(words: Sequence[Word]) -> list[tuple[list[Word], Phase]]:
    """Splits at conjunctions, and says when each part holds. Words of sequence are used up."""
    clauses: list[list[Word]] = [[]]
    phases = [Phase.THROUGHOUT]
    for index, word in enumerate(words):
        before = words[index - 1].text if index else ""
        after = [each.text for each in words[index + 1 : index + 3]]
        if word.text in _BREAKS and not _joins_a_pair(words, index):
            clauses.append([])
            phases.append(Phase.LATE if Phase.LATE in phases else Phase.THROUGHOUT)
        elif word.text in _EARLY or (word.text == "first" and (before == "at" or "then" in after)):
            phases[-1] = Phase.EARLY
        elif word.lemma in ("start", "begin"):  # "At the start", or "starts to run".
            is_outset = word.tag in ("NN", "VBG") or after[:1] in (["on"], ["at"], ["in"])
            phases[-1] = Phase.EARLY if is_outset else Phase.SOMETIME
        elif word.text not in _MOVES_ON:
            clauses[-1].append(word)
        if word.text in _MOVES_ON:
            # With three steps, the one in between may fall anywhere.
            phases = [Phase.SOMETIME if each is Phase.LATE else Phase.EARLY for each in phases]
            phases[-1] = Phase.LATE
    return list(zip(clauses, phases, strict=True))


def _joins_a_pair(words: Sequence[Word], index: int) -> bool:
    """Whether this is the "and" of "between a and b" or of "a black and white shirt"."""
    if words[index].text != "and" or not 0 < index < len(words) - 1:
        return False
    before, after = words[index - 1], words[index + 1]
    if before.text in ("left", "right"):
        return False
    is_between = "between" in [word.text for word in words[max(0, index - 5) : index]]
    return is_between or before.tag == after.tag == "JJ"


def _reconcile(conditions: list[Condition]) -> list[Condition]:
    """Opposites that are said of the same time, as in "left and right", each hold at some time."""
    affirmed = [c for c in conditions if c.phase is Phase.THROUGHOUT and not c.is_negated]
    steady = {c.trait for c in affirmed if not (c.is_hint and c.trait is Trait.STILL)}
    loose: set[Trait] = set()
    for opposites in (_SIDEWAYS, {Trait.GOES_UP, Trait.GOES_DOWN}):
        if opposites <= steady:
            loose |= opposites
    if Trait.STILL in steady and steady & {Trait.MOVING, Trait.GOES_AWAY, *_SIDEWAYS}:
        loose |= {Trait.STILL, Trait.MOVING, Trait.GOES_AWAY, *_SIDEWAYS}
    return [
        replace(each, phase=Phase.SOMETIME)
        if each.trait in loose and each.phase is Phase.THROUGHOUT and not each.is_negated
        else each
        for each in conditions
    ]
