"""Which of a sentence's tokens speak of looks, and which of motion."""

from enum import IntEnum
from functools import lru_cache
from typing import Any

from mevis_ext.language.parser import english
from mevis_ext.language.tokens import TOKENIZER, tokenize

_DIRECTIONS = {"left", "right", "top", "bottom", "up", "down"}


class Cue(IntEnum):
    NONE = 0
    STATIC = 1
    MOTION = 2


@lru_cache(maxsize=1 << 16)
def token_cues(sentence: str, tokenizer: str = TOKENIZER) -> tuple[Cue, ...]:
    """The cue of each of the sentence's tokens."""
    by_character = [Cue.NONE] * len(sentence)
    for word in english()(sentence):
        by_character[word.idx : word.idx + len(word)] = [_word_cue(word)] * len(word)
    spans = tokenize(sentence, tokenizer).spans
    return tuple(by_character[end - 1] if end else Cue.NONE for _, end in spans)


def _word_cue(word: Any) -> Cue:
    if word.pos_ in ("VERB", "ADV"):
        return Cue.MOTION
    # In "walking to the left", a noun carries the motion.
    if word.lower_ in _DIRECTIONS and any(head.pos_ == "VERB" for head in word.ancestors):
        return Cue.MOTION
    return Cue.STATIC if word.pos_ in ("NOUN", "PROPN", "ADJ", "ADP", "NUM") else Cue.NONE
