"""What a sentence calls its objects, which is their class in exported labels."""

from collections.abc import Sequence

from mevis_ext.language.parser import english
from mevis_ext.language.parts import Part, part_named
from mevis_ext.language.query import Kind, Subject, Trait
from mevis_ext.modeling import Selector
from mevis_ext.modeling.selectors import RuleSelector


def nouns_in(sentence: object, selector: Selector) -> list[str]:
    """Empty if the selector has no reader, or if a subject has no noun, as "the one in front"."""
    if not (isinstance(sentence, str) and isinstance(selector, RuleSelector)):
        return []
    subjects = selector.reader.read(sentence.lower()).subjects
    return list(dict.fromkeys(map(_name, subjects))) if all(x.noun for x in subjects) else []


def outlined_part(nouns: Sequence[str]) -> Part | None:
    """The face or the number plate that is all they name. A bare "plate" may be a dish."""
    part = part_named(Subject(nouns[0], Kind.PART)) if len(nouns) == 1 else None
    return part if part and part.outline and nouns[0] != "plate" else None


def _name(subject: Subject) -> str:
    """Without colours: "hard hat" for "the yellow hard hats"."""
    noun = subject.noun
    if subject.kind.family is Kind.PERSON:  # Its noun is only its kind, such as "man".
        *others, last = english()(f"two {subject.word or subject.noun}")[1:]
        if not (last.is_stop or last.text.endswith(("body", "people"))):
            noun = " ".join([*map(str, others), last.lemma_])
    colors = " ".join(x.words for x in subject.conditions if x.trait is Trait.COLOR).split()
    before = subject.phrase.removesuffix(subject.word).split()
    return " ".join([*(each for each in before if each not in colors), noun])
