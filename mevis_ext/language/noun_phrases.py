"""Finding the noun that a sentence means: in "the man riding a horse", the man.

Referring expressions are fragments, on which a small dependency parser is often wrong. Its
part-of-speech tags hold up, so phrases are read from those.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from mevis_ext.language.parser import english
from mevis_ext.language.vocabulary import names
from mevis_ext.structures.labels import COLORS, COMMON_CLASSES

_MAX_CHARACTERS = 1000
_NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {name: n for n, name in enumerate(_NUMBER_NAMES.split(), 1)} | {"both": 2}
# Words for several of what follows "of", with how many if they say.
_GROUPS = {"pair": 2, "couple": 2, "duo": 2, "trio": 3, "threesome": 3} | dict.fromkeys(
    ["group", "herd", "flock", "school", "pack", "crowd", "cluster", "fleet", "bunch", "row"]
)
_PRONOUNS = {"he": "person", "she": "person", "someone": "person", "somebody": "person"}
_PRONOUNS |= dict.fromkeys(["it", "they", "them", "something", "anything", "everything"], "")
_PRONOUNS |= dict.fromkeys(["everyone", "everybody", "anyone", "whoever"], "person")
_ALL = {"all", "every", "each", "they", "them", "everyone", "everybody", "everything", "ones"}
_SINGULARS = {"people": "person", "cattle": "cow", "men": "man", "women": "woman", "geese": "goose"}
# Their plural looks like their singular.
UNCOUNTED = ("sheep", "fish", "deer", "aircraft", "bison", "moose")
# The tagger takes these for nouns, but they only ever describe.
_NEVER_HEADS = {"left", "right", "front", "back", "middle", "center", "centre", "rear", "top"}
_NEVER_HEADS |= {"bottom", "one", "ones", "other", "others", "first", "second", "third", "last"}
_NEVER_HEADS |= {*COLORS, "gray", "silver", "gold", "dark", "non", "stationary", "fourth"} - {
    "orange"
}
_DESCRIBING_ENDINGS = ("most", "less", "ward", "wards")
_REQUEST = re.compile(
    r"^(please )?((find|segment|track|show|select|highlight|follow|mask)( me)?|there( is| are|'s)) "
    r"(?=(the|an?|all|every|both|two|three) )"
)
_STARTS_PHRASE = re.compile(
    rf"(the|an?|all|both|every\w*|each|some\w*|any\w*|th[eo]se|this|s?he|it|they|\d+|"
    rf"{'|'.join(_NUMBERS)})\b"
)
_MODIFIER_TAGS = ("JJ", "RB", "CD", "VBG", "VBN", "VBD")


@dataclass(frozen=True)
class Word:
    """
    Attributes:
        tag: Its Penn Treebank part of speech.
        is_joined: A hyphen ties it to the next word.
    """

    text: str
    lemma: str
    tag: str
    is_joined: bool = False


@dataclass(frozen=True)
class NounPhrase:
    """
    Attributes:
        nouns: The closing run of nouns, such as "teddy bear". Empty for "the red one".
        count: None for a plural without a number.
        end: The index of the word after it.
    """

    modifiers: tuple[Word, ...]
    nouns: tuple[Word, ...]
    count: int | None
    end: int

    @property
    def noun(self) -> str:
        """In the singular."""
        if not self.nouns:
            return ""
        *before, head = self.nouns
        singular = head.lemma if head.tag.startswith("NN") else head.text
        return " ".join([*(word.text for word in before), _SINGULARS.get(head.text, singular)])


def find_subjects(sentence: str) -> list[tuple[NounPhrase, tuple[Word, ...]]]:
    """At least one subject, each with the words that are said of it."""
    text = sentence.strip()[:_MAX_CHARACTERS].lower().replace("\u2019", "'")
    text = re.sub(r"\b(left|right)-(?!facing)(?=\w+ing|bound)", r"\1ward ", text)
    joined = set(re.findall(r"(\w+)[-\u2010\u2011](?=(\w+))", text))
    text = _REQUEST.sub("", " ".join(re.sub(r"[^\w',]+|_|\bvery\b", " ", text).split()))
    opening, comma, main = text.partition(", ")
    main, group = _REQUEST.sub("", main), None
    if comma and _STARTS_PHRASE.match(main) and _opens_with_aside(opening):
        if among := re.match(r"(amongst|among|out of|of|between) (.*)", opening):
            # "Among the dogs, the one in front" is "the one of the dogs in front".
            words = _tag(among[2])
            group = noun_phrase(words, 0)
            text = " ".join([main, ",", *(word.text for word in words[group.end :])])
        else:
            text = f"{main} , {opening}"
    words = _tag(text)
    for index, (word, following) in enumerate(pairwise(words[:])):
        words[index] = replace(word, is_joined=(word.text, following.text) in joined)
    subjects = _split_subjects(words)
    if group is not None:
        subjects = [(_member(phrase, group), rest) for phrase, rest in subjects]
    return subjects


def nouns_of(sentence: str) -> list[str]:
    """What a detector should look for: the subjects, and the objects that they act on."""
    nouns = []
    for phrase, rest in find_subjects(sentence):
        nouns.append(phrase.noun)
        for index, word in enumerate(rest):
            if word.tag.startswith("VB") or word.text in ("by", "behind", "beside", "near", "of"):
                nouns.append(noun_phrase(rest, index + 1).noun)
    return [noun for noun in dict.fromkeys(nouns) if noun]


def noun_phrase(words: Sequence[Word], start: int) -> NounPhrase:
    """The noun phrase at `start`, which may hold no word at all."""
    phrase = _simple_phrase(words, start)
    if phrase.end in (start, len(words)) or words[phrase.end].text not in ("of", "among"):
        return phrase
    head = phrase.nouns[-1].lemma if phrase.nouns else ""
    if head and head not in _GROUPS:
        return phrase
    inner = noun_phrase(words, phrase.end + 1)
    if head:
        return replace(inner, count=_GROUPS[head] or (inner.count if inner.count != 1 else None))
    return replace(_member(replace(phrase, nouns=()), inner), end=inner.end)


def _simple_phrase(words: Sequence[Word], start: int) -> NounPhrase:
    modifiers: list[Word] = []
    nouns: list[Word] = []
    number, is_plural, end = None, False, start
    for word, following in zip(words[start:], [*words[start + 1 :], None], strict=False):
        if word.tag == "POS":  # "The man's dog": all so far only describes what comes next.
            modifiers, nouns, number = [*modifiers, *nouns], [], None
        elif _is_noun(word) and not _is_participle(word, following, bool(nouns)):
            nouns.append(word)
        elif nouns:
            break
        elif word.text in _PRONOUNS and not modifiers:
            noun = _PRONOUNS[word.text]
            nouns = [Word(noun, noun, "NN")] if noun else []
            return NounPhrase((), tuple(nouns), None if word.text in _ALL else 1, end + 1)
        elif word.text in ("one", "ones") and end > start and not _is_number(words[end:]):
            is_plural, end = word.text == "ones", end + 1
            break
        elif word.text in _NUMBERS or (word.text.isdecimal() and len(word.text) < 4):
            number = _NUMBERS.get(word.text) or int(word.text)
        elif word.tag in ("DT", "PDT", "PRP$") and not modifiers:
            is_plural |= word.text in _ALL
        elif _is_modifier(word) or _is_noun(word):
            modifiers.append(word)
        elif not (modifiers and word.tag in ("CC", ",") and _leads_to_noun(words[end + 1 :])):
            break
        end += 1
    if nouns and words[start].text not in ("a", "an"):
        head = nouns[-1]
        is_plural |= head.tag in ("NNS", "NNPS") or head.text in (*_SINGULARS, *UNCOUNTED)
    return NounPhrase(tuple(modifiers), tuple(nouns), number or (None if is_plural else 1), end)


def _is_noun(word: Word | None) -> bool:
    if word is None or _only_describes(word) or word.text in _PRONOUNS:
        return False
    return word.tag.startswith("NN")


def _is_participle(word: Word, following: Word | None, follows_noun: bool) -> bool:
    """Whether a word tagged as a noun is a verb, as in "rabbit hopping" or "fighting bears"."""
    if following and f"{word.text} {following.lemma}" in COMMON_CLASSES:
        return False
    return _may_be_participle(word) and (follows_noun or _is_noun(following))


def _may_be_participle(word: Word) -> bool:
    return bool(re.search(r"[aeiouy].*ing$", word.text))  # Not "ring" or "string".


def _only_describes(word: Word) -> bool:
    return word.text in _NEVER_HEADS or word.text.endswith(_DESCRIBING_ENDINGS)


def _is_modifier(word: Word) -> bool:
    return word.tag.startswith(_MODIFIER_TAGS) or _only_describes(word)


def _is_number(words: Sequence[Word]) -> bool:
    """Whether the opening "one" counts a noun, as in "one brown bear", or stands for it."""
    return _is_noun(next((word for word in words[1:] if word.tag != "JJ"), None))


def _leads_to_noun(words: Sequence[Word]) -> bool:
    """Whether modifiers and then a noun follow, as after the "and" of "black and white dog"."""
    for index, word in enumerate(words):
        if not _is_modifier(word):
            return index > 0 and _is_noun(word)
    return False


def _member(phrase: NounPhrase, group: NounPhrase) -> NounPhrase:
    modifiers = phrase.modifiers + group.modifiers
    return replace(phrase, modifiers=modifiers, nouns=phrase.nouns or group.nouns)


def _split_subjects(words: Sequence[Word]) -> list[tuple[NounPhrase, tuple[Word, ...]]]:
    phrases = [_subject_phrase(words, 0)]
    while (end := phrases[-1].end) < len(words) and words[end].text in ("and", "or", ","):
        following = noun_phrase(words, end + 1)
        if not following.nouns or words[end + 1].tag.startswith(("VB", "RB")):
            break
        if words[end + 1].text.endswith("ing"):
            break
        phrases.append(following)
    rest = words[phrases[-1].end :]
    # "The dog on the left and the cat on the right" says something else of each.
    for index in range(len(rest) - 1):
        if rest[index].text == "and" and rest[index + 1].text == "the":
            other = noun_phrase(rest, index + 1)
            if other.nouns and not any(word.text == "between" for word in rest[:index]):
                own = tuple(rest[:index])
                return [(phrase, own) for phrase in phrases] + _split_subjects(rest[index + 1 :])
    return [(phrase, tuple(rest)) for phrase in phrases]


def _subject_phrase(words: Sequence[Word], start: int) -> NounPhrase:
    phrase = noun_phrase(words, start)
    if phrase.nouns or not phrase.modifiers or words[phrase.end - 1].text in ("one", "ones"):
        return phrase
    # No noun was tagged. In "the individual walking", it is the adjective before the verb.
    for index, word in enumerate(phrase.modifiers):
        following = phrase.modifiers[index + 1 : index + 2]
        is_last = not following or following[0].tag.startswith(("VB", "RB"))
        if is_last and word.tag == "JJ" and not _only_describes(word):
            end = words.index(word, start) + 1
            return replace(phrase, modifiers=phrase.modifiers[:index], nouns=(word,), end=end)
        if word.tag.startswith("VB"):  # "Going right" has no subject.
            return replace(phrase, modifiers=phrase.modifiers[:index], end=words.index(word, start))
    return phrase


def _opens_with_aside(opening: str) -> bool:
    return bool(opening) and english()(opening)[0].tag_ in ("IN", "VBG", "VBN", "RB", "WRB")


def _stands_as_noun(word: Word) -> bool:
    return not _only_describes(word) and english()(f"The {word.text} is here.")[1].tag_[:2] == "NN"


def _tag(text: str) -> list[Word]:
    # As the object of a verb, a fragment is a whole sentence, and "bear" or "train" is a noun.
    text = re.sub(r"^that ", "the ", text)
    lead = "I see" if _STARTS_PHRASE.match(text) else "I see the"
    if re.match(r"\w{2,}ing (left|right|up|down|away|to|from|around|still|closer|the|an?\b)", text):
        lead = "I see it"
    words = [
        Word(t.text, t.lemma_.lower(), t.tag_) for t in english()(f"{lead} {text}".strip())[2:]
    ]
    for index in range(len(words) - 1):
        first, second = words[index : index + 2]
        # In "a heron wading", the tagger may take the verb for the noun.
        is_swapped = (first.tag, second.tag) == ("JJ", "NN") and _may_be_participle(second)
        is_swapped &= [each.text for each in words[index + 2 :][:1]] != ["of"]
        if is_swapped and second.text not in names() and _stands_as_noun(first):
            words[index : index + 2] = replace(first, tag="NN"), replace(second, tag="VBG")
        if (name := f"{first.text} {second.text}") in COMMON_CLASSES or name[:-1] in COMMON_CLASSES:
            tag = "NN" if name in COMMON_CLASSES else "NNS"
            head = second.text if name in COMMON_CLASSES else second.text[:-1]
            words[index : index + 2] = (
                Word(first.text, first.text, "NN"),
                Word(second.text, head, tag),
            )
    return words
