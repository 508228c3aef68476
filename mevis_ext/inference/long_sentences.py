"""Telling the user of the end of a sentence that is too long for the selector."""

import re
from dataclasses import replace

from mevis_ext.language.tags import split_words
from mevis_ext.language.tokens import MAX_TOKENS, tokenize
from mevis_ext.modeling import Selector
from mevis_ext.modeling.encoders.runtime import fast_tokenizer
from mevis_ext.modeling.reader import MAX_WORDS
from mevis_ext.modeling.selectors import (
    CorrectingSelector,
    EvidenceSelector,
    MotionSelector,
    RuleSelector,
)
from mevis_ext.structures.results import Answer

TOO_LONG = "The sentence is too long for this model, and its end was not read. Shorten or split it."


def with_unread_words(answer: Answer, selector: Selector) -> Answer:
    if len(answer.sentence.encode()) <= MAX_TOKENS - 2:  # No token is shorter than a byte.
        return answer
    if not (unread := _unread(answer.sentence.lower(), selector)):
        return answer
    reasons, unused = (TOO_LONG, *answer.reasons), (*answer.unused_words, " ".join(unread))
    return replace(answer, reasons=reasons, unused_words=unused)


def _unread(sentence: str, selector: Selector) -> list[str]:
    if isinstance(selector, CorrectingSelector):
        return _unread(sentence, selector.first)
    if isinstance(selector, MotionSelector):
        spans = tokenize(sentence, selector.text_encoder.tokenizer).spans
        return _words_after(sentence, spans)
    if isinstance(selector, EvidenceSelector) and not selector.reader.read(sentence).is_english:
        model = selector.image_text  # It reads another language.
        spans = fast_tokenizer(model, model.sizes["text"]).encode(sentence).offsets
        if unread := _words_after(sentence, spans):
            return unread
    is_read_by_words = isinstance(selector, RuleSelector)
    return [x for x in split_words(sentence)[MAX_WORDS:] if x != ","] if is_read_by_words else []


def _words_after(sentence: str, spans: tuple[tuple[int, int], ...]) -> list[str]:
    return re.findall(r"\w+", sentence[max((end for _, end in spans), default=0) :])
