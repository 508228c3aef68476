"""Reading a sentence for a selector that can look: its words are kept, to show a picture model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mevis_ext.language.actions import Action, Tagger
from mevis_ext.language.noun_phrases import NounPhrase, Word, find_subjects, noun_phrase
from mevis_ext.language.parsing.claims import read_claims, with_claims
from mevis_ext.language.parsing.concepts import Concepts
from mevis_ext.language.parsing.meaning import SentenceEncoder
from mevis_ext.language.parsing.nouns import Nouns
from mevis_ext.language.parsing.query import Condition, Query, Subject, Trait
from mevis_ext.language.parsing.reading import QueryReader
from mevis_ext.language.parsing.tags import read_tags
from mevis_ext.language.parsing.words import WordReader, quote
from mevis_ext.language.requests import read_request

_OWNERS = {"his": "the man", "her": "the woman", "their": "the people"}
_OWNED = re.compile(
    r"(?:(?:that|which) is |being )?(?:of|(?:worn|held|carried) by|belonging to) "
    r"(?=the |an? |h[ei][rs] )"
)
_ONE = Word("one", "one", "NN")
_IN_HAND = re.compile(r"(?:in|on|around) (his|her|their) \w+$")


class DescriptionReader(QueryReader):
    kinds: Nouns

    def __init__(self, meanings: SentenceEncoder, tagger: Tagger) -> None:
        self.kinds, self._concepts, self._tagger = Nouns(meanings), Concepts(meanings), tagger

    def read(self, sentence: str) -> Query:
        request = read_request(sentence)
        if not request.is_english:
            return Query((Subject("", phrase=request.text, text=request.text),), is_parsed=False)
        subjects = self._subjects(request.text)
        excluded: tuple[Subject, ...] = ()
        if request.excluded:  # In "the cars, except the red one", the one is a car.
            noun = subjects[0].noun
            excluded = tuple(
                each
                if each.noun
                else replace(each, noun=noun, phrase=f"{each.phrase} {noun}".strip())
                for each in self._subjects(request.excluded)
            )
        return Query(subjects, excluded=excluded)

    def _subjects(self, text: str) -> tuple[Subject, ...]:
        owner = None
        if (first := text.partition(" ")[0]) in _OWNERS:
            owner = self._subjects(_OWNERS[first])[0]
        elif match := re.fullmatch(r"((?:[\w-]+ ){0,3}[\w-]+)(?:'s|(?<=s)') (.+)", text):
            owner, text = self._subjects(match[1])[0], f"the {match[2]}"
        is_all = bool(re.match(r"(all|every\w*|each)\b", text))
        subjects = (self._described(phrase, rest) for phrase, rest in find_subjects(text))
        return tuple(replace(s, owner=s.owner or owner, is_all=is_all) for s in subjects)

    def _described(self, phrase: NounPhrase, rest: Sequence[Word]) -> Subject:
        said, owner = quote(rest), None
        before, last = phrase.modifiers[:-1], phrase.modifiers[-1:]
        # With a word of its own before it, this place is a garment: "the striped top".
        if quote(last) == "top" and before and before[-1].tag != "RB" and not phrase.nouns:
            phrase = replace(phrase, modifiers=before, nouns=last)
        if match := _OWNED.match(said):
            owner = self._subjects(said[match.end() :])[0]
            if said.startswith("of ") and owner.count != 1 and owner.noun in ("", phrase.noun):
                # "The slower of the two that move" is one of them, and no part of them.
                owner, rest = None, rest[noun_phrase(rest, 1).end :]
            else:
                rest = ()
        elif match := _IN_HAND.match(said):
            owner, rest = self._subjects(_OWNERS[match[1]])[0], ()
        elif said.startswith("of ") and phrase.nouns and (stuff := noun_phrase(rest, 1)).nouns:
            # "A slice of cake" is one name.
            phrase, rest = (
                replace(phrase, nouns=(*phrase.nouns, *rest[: stuff.end])),
                rest[stuff.end :],
            )
        own = [*phrase.modifiers, *phrase.nouns] + ([] if phrase.nouns else [_ONE])
        every = [*own, *rest]
        tags = read_tags(every, self._tagger)
        for at in range(1, len(phrase.nouns)):  # "The van turns left" was tagged as a compound.
            if isinstance(tags[len(phrase.modifiers) + at].role, Action):
                rest = [replace(phrase.nouns[at], tag="VBZ"), *phrase.nouns[at + 1 :], *rest]
                count = (phrase.count or 1) if phrase.nouns[at - 1].tag == "NN" else phrase.count
                phrase = replace(phrase, nouns=phrase.nouns[:at], count=count)
                break
        reader = WordReader(self._concepts, self.kinds)
        subject = replace(self._subject(reader, phrase, rest), unread=tuple(reader.unused))
        claims = read_claims(every, tags, lambda text: self._subjects(text)[0])
        conditions = self._reattached(subject)
        # A cut-out shows neither place nor motion, and a picture model overlooks "not".
        unseen = [c.words for c in conditions if c.is_negated or not (c.color or c.other)]
        unseen += [each.words for each in claims]
        skipped = {word for words in unseen for word in words.split()} | {"not", "non"}
        skipped |= set(subject.noun.split())
        looks = [w.text for w in (*phrase.modifiers, *phrase.nouns[:-1]) if w.text not in skipped]
        word = " ".join([*subject.noun.split()[:-1], phrase.nouns[-1].text]) if subject.noun else ""
        words = " ".join([*looks, word]).strip()
        text = f"{words} {quote(rest)}".strip()
        for each in conditions:
            text = text.replace(each.words, "") if each.is_negated else text
        text = " ".join(text.split())
        subject = replace(
            subject, conditions=conditions, word=word, phrase=words, text=text, owner=owner
        )
        return with_claims(subject, every, claims)

    def _reattached(self, subject: Subject) -> tuple[Condition, ...]:
        """In "the dog beside the man in red", the red is the man's."""
        kept: list[Condition] = []
        for each in subject.conditions:
            other = kept[-1].other if kept else None
            if each.trait is Trait.COLORED and other and self.kinds.personhood(other.noun) >= 0.5:
                kept[-1] = replace(
                    kept[-1], other=replace(other, conditions=(*other.conditions, each))
                )
            else:
                kept.append(each)
        return tuple(kept)
