"""An answer that knows what its sentence calls the objects."""

from collections.abc import Sequence
from dataclasses import dataclass

from mevis_ext.structures.results import Answer


@dataclass(frozen=True)
class NamedAnswer(Answer):
    """Attributes: nouns: One for each subject, in the singular, as in "hard hat"."""

    nouns: Sequence[str] = ()


def with_nouns(answer: Answer, nouns: Sequence[str]) -> Answer:
    fields = answer.sentence, answer.objects, answer.reasons, answer.unused_words, answer.id
    return NamedAnswer(*fields, tuple(nouns)) if nouns else answer


def nouns_of(answer: Answer) -> Sequence[str]:
    return answer.nouns if isinstance(answer, NamedAnswer) else ()
