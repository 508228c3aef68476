"""The motion model's tags of single words, checked where the grammar knows better."""

from collections.abc import Sequence
from dataclasses import replace

from mevis_ext.language.actions import TURNINGS, Action, Tag, Tagger
from mevis_ext.language.noun_phrases import Word

SURE = 0.8
_HEADINGS = {Action.TURNS_LEFT: Action.LEFT, Action.TURNS_RIGHT: Action.RIGHT}


def read_tags(words: Sequence[Word], tagger: Tagger) -> list[Tag]:
    texts = [each.text for each in words]
    tags = _tag(texts, tagger)
    for at in range(1, len(words)):
        before, role = words[at - 1], tags[at].role
        if role in _HEADINGS and before.text == "the" and texts[at] in ("left", "right"):
            _check_turn(texts, tags, at, tagger)
        elif before.text == "no" and isinstance(role, Action) and role is not Action.STILL:
            has_verb = at > 1 and words[at - 2].tag.startswith("VB")  # "Makes no turn".
            tags[at - 1 - has_verb : at] = [tags[at]] * (1 + has_verb)
            tags = [replace(t, is_negated=True) if _is_same(t, tags[at]) else t for t in tags]
    return tags


def _check_turn(texts: list[str], tags: list[Tag], side: int, tagger: Tagger) -> None:
    """Ways to travel are countless, so "trundles to the left" is no turn unless "trundles" is."""
    turn, alone = tags[side], _tag(texts[: max(side - 2, 0)], tagger)
    span = [at for at, tag in enumerate(tags) if _is_same(tag, turn)]
    said = [alone[at] for at in span if at < len(alone)]
    is_turn = span[-1] > side or any(t.role in TURNINGS and t.probability >= SURE for t in said)
    if isinstance(turn.role, Action) and texts[side - 2].startswith("to") and not is_turn:
        for at in span:
            tags[at] = replace(tags[at], role=_HEADINGS[turn.role])


def _is_same(tag: Tag, other: Tag) -> bool:
    return (tag.role, tag.step, tag.is_of_another) == (other.role, other.step, other.is_of_another)


def _tag(texts: Sequence[str], tagger: Tagger) -> list[Tag]:
    return tagger.tag(["the", *texts])[1:]
