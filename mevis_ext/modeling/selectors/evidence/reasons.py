"""A verdict in words for the user."""

from collections.abc import Iterable, Iterator

import numpy as np

from mevis_ext.modeling.selectors.evidence.verdict import Verdict
from mevis_ext.structures import Tracks

_HOLDS = -0.7  # The log-probability from which words count as true.
_MAX_NAMED = 5


def explain(verdict: Verdict, tracks: Tracks) -> Iterator[str]:
    """Args: tracks: those that the verdict is about."""
    ranked = [int(each) for each in np.argsort(-verdict.merit, kind="stable")]
    if verdict.chosen:
        for row in verdict.chosen[:_MAX_NAMED]:
            yield _why(verdict, row, _name(tracks, row))
        chosen = set(verdict.chosen)
        others = (r for r in ranked if r not in chosen and verdict.kind[r] >= _HOLDS)
        if (rival := next(others, None)) is not None:
            terms = [*_demands(verdict).items(), *verdict.preferences.items()]
            words, _ = max(terms, key=lambda term: term[1][verdict.chosen[0]] - term[1][rival])
            yield f"Preferred to {_name(tracks, rival)}, mainly by {_quoted([words])}."
    else:
        miss = next((row for row in ranked if row in verdict.looks), ranked[0])
        yield f"The nearest miss is {_name(tracks, miss)}: {_why_not(verdict, miss)}."
    subject = verdict.subject
    if verdict.chosen and len(verdict.chosen) < (subject.count or 0):
        yield f"The sentence asks for {subject.count}, but only {len(verdict.chosen)} fit."
    if unchecked := [*verdict.unchecked, *subject.unread]:
        how = "only by how the whole object looks" if verdict.looks else "not at all"
        yield f"Checked {how}: {_quoted(unchecked)}."


def _why(verdict: Verdict, row: int, name: str) -> str:
    demands = {words: each[row] for words, each in _demands(verdict).items()}
    fits = [words for words, value in demands.items() if value >= _HOLDS]
    doubts = [words for words, value in demands.items() if value < _HOLDS]
    ground = "by its looks" if row in verdict.looks else "by its class and its box alone"
    text = f"{name} was judged {ground}"
    text += f", and fits {_quoted(fits)}" if fits else ""
    return text + (f"; {_quoted(doubts)} is in doubt." if doubts else ".")


def _why_not(verdict: Verdict, row: int) -> str:
    demands = {words: each[row] for words, each in _demands(verdict).items()}
    words = min(demands, key=demands.__getitem__, default="")
    if verdict.is_excluded[row]:
        return "the sentence leaves it out"
    if demands.get(words, 0) >= _HOLDS:
        return "it is too small beside its like to be meant"
    if words == verdict.subject.noun and row in verdict.looks and verdict.looks[row].name != words:
        return f"it looks more like '{verdict.looks[row].name}' than '{words}'"
    return f"'{words}' does not seem true of it"


def _demands(verdict: Verdict) -> dict[str, np.ndarray]:
    noun = verdict.subject.noun
    named = {noun: verdict.kind + verdict.demands.get(noun, 0)} if noun else {}
    return named | verdict.demands | named


def _name(tracks: Tracks, row: int) -> str:
    is_found = tracks.has("class_scores") and not tracks.class_scores[row].any()
    label = "region" if is_found else tracks.labels[row] if tracks.labels else "track"
    return f"{label} {int(tracks.ids[row])}"


def _quoted(phrases: Iterable[str]) -> str:
    own = ("prominence", "its looks", "being whole")
    return ", ".join(dict.fromkeys(x if x in own else f"'{x}'" for x in phrases))
