"""From the motion model's tags of single words to a subject's claims."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from mevis_ext.language.actions import INTERACTIONS, OTHER, PHASES, Action, Tag
from mevis_ext.language.noun_phrases import Word
from mevis_ext.language.parsing.query import Claim, Condition, Subject, Trait
from mevis_ext.language.parsing.tags import SURE
from mevis_ext.language.parsing.words import NEGATIONS, is_filler, quote

_READ = 0.5
_CONTENT_TAGS = ("NN", "VB", "JJ", "RB")
# Told in one word, as "climbing" or "spinning", these may leave the box where it is.
_LOOSE = (Action.UP, Action.DOWN, Action.ARRIVES, Action.CIRCLES)
_MOTIONS = {t for t in Trait if Trait.STILL.value <= t.value <= Trait.JUMPS.value}
_MOTIONS |= {Trait.GOES_TO, Trait.GOES_FROM}


def read_claims(
    words: Sequence[Word], tags: Sequence[Tag], read_other: Callable[[str], Subject]
) -> tuple[Claim, ...]:
    spans: dict[tuple[Action, int], list[int]] = defaultdict(list)
    for index, tag in enumerate(tags):
        if isinstance(tag.role, Action) and tag.probability >= _READ and not tag.is_of_another:
            spans[tag.role, tag.step].append(index)
    claims: dict[tuple[Action, int], Claim] = {}
    for (action, step), span in spans.items():
        first = words[span[0]]
        if len(span) == 1 and (first.text in NEGATIONS or not first.tag.startswith(_CONTENT_TAGS)):
            continue
        before = words[span[0] - 1].tag if span[0] else ""
        if len(span) == 1 and first.tag == "NNS" and before in ("VBG", "VBZ", "IN", "DT"):
            continue  # "Eating leaves".
        other, named = None, list[int]()
        if action in INTERACTIONS:
            for index in range(span[0] + 1, len(tags)):
                if tags[index].role == OTHER and index - 1 in (named[-1:] or span):
                    named.append(index)
            other = read_other(quote([words[each] for each in named]) or "the one")
        is_negated = sum(tags[each].is_negated for each in span) > len(span) / 2
        said = quote([words[each] for each in sorted(span + named)])
        if action is Action.LEADS and said.endswith("in front") and len(named) < 2:
            continue  # In front of nothing, it is a place, which the grammar reads.
        is_hint = max(tags[each].probability for each in span) < SURE
        only_ranks = len(span) == 1 and action in _LOOSE
        said = f"not {said}" if is_negated and "no" not in said.split() else said
        # A word or two gives the time, and the rest of the span may not show it.
        phase = max((tags[each].phase for each in span), key=PHASES.index)
        claims[action, step] = Claim(
            action, said, is_negated, is_hint, step, other, only_ranks, phase
        )
    return tuple(claims.values())


def with_claims(subject: Subject, words: Sequence[Word], claims: tuple[Claim, ...]) -> Subject:
    """Motion that only the grammar saw, such as the stillness of sitting, stays as a hint."""
    left = Counter(each.text for each in words) + Counter(NEGATIONS)
    left -= Counter(word for each in claims for word in each.words.removeprefix("not ").split())

    def kept(condition: Condition) -> bool:
        if condition.words == "first" and any(each.step for each in claims):  # "First stops".
            return False
        return not Counter(condition.words.split()) - left

    conditions = tuple(
        replace(each, is_hint=True) if each.trait in _MOTIONS else each
        for each in filter(kept, subject.conditions)
    )
    unread = tuple(word for word in subject.unread if left[word])
    acts = any(each.tag in ("VBG", "VBZ", "VBP", "VBD") and not is_filler(each) for each in words)
    return replace(subject, conditions=conditions, claims=claims, unread=unread, acts=acts)
