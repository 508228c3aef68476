"""A choice in words for the user: the shares that the features have in it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mevis_ext.language.query import Subject
from mevis_ext.modeling.selectors.ranking.choice import Choice
from mevis_ext.modeling.selectors.ranking.features import Features

_LISTED = 4


def explain(choice: Choice, subject: Subject, features: Features) -> Iterator[str]:
    def name(row: int) -> str:
        tracks, is_named = features.tracks, features.classes.is_named[row]
        label = tracks.labels[row] if tracks.labels and is_named else "region"
        return f"{label} {int(tracks.ids[row])} ({choice.scores[row]:.0%})"

    def listed(shares: np.ndarray) -> str:
        sums = defaultdict[str, float](float)
        for column, share in zip(choice.columns, shares.tolist(), strict=True):
            words = f"'{column.words}'" if column.words in subject.text else column.words
            sums["not " * (column.is_negated and "not" not in words) + words] += share
        largest = sorted(sums, key=lambda words: -abs(sums[words]))[:_LISTED]
        return ", ".join(f"{words} {sums[words]:+.1f}" for words in largest)

    others = [row for row in np.argsort(-choice.log_odds).tolist() if row not in choice.rows]
    if not choice.rows:
        yield f"The nearest miss is {name(others[0])}, with {listed(choice.fits[others[0]])}."
        return
    more = f" and {len(choice.rows) - _LISTED} more" * (len(choice.rows) > _LISTED)
    chosen = f"Chose {', '.join(map(name, choice.rows[:_LISTED]))}{more}"
    if others and choice.scores[others[0]] > 0:
        lead = choice.ranks[choice.rows[-1]] - choice.ranks[others[0]]
        yield f"{chosen} over {name(others[0])}, by {listed(lead)}."
    else:
        yield f"{chosen}, with {listed(choice.fits[choice.rows[0]])}."
    if len(choice.rows) < (subject.count or 0):
        yield f"The sentence asks for {subject.count}, but only {len(choice.rows)} fit."


def unused_words(choice: Choice, subject: Subject) -> list[str]:
    """Those of conditions that no column measures. A crop is compared with all the words."""
    measured = {each.words for each in choice.columns}
    unmeasured = (each.words for each in subject.conditions if each.words not in measured)
    return [] if "its looks" in measured else " ".join(unmeasured).split()
