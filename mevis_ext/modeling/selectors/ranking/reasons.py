"""A choice in words for the user: the shares that the features have in it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from mevis_ext.language.query import Kind, Subject
from mevis_ext.modeling.part_ids import PartId
from mevis_ext.modeling.selectors.ranking.choice import Choice
from mevis_ext.modeling.selectors.ranking.features import Features
from mevis_ext.structures import Tracks
from mevis_ext.structures.results import ReviewItem

_LISTED = 4
_AS_LIKELY = 0.5  # Of a chosen one's probability. From there on, another fits about as well.
_BRIEF_SECONDS = 0.25  # An owner may be without its part for so long, as a blur covers that.


def explain(choice: Choice, subject: Subject, features: Features) -> Iterator[str]:
    def name(row: int) -> str:
        tracks, is_named = features.tracks, features.classes.is_named[row]
        has_label = is_named or PartId.parse(int(tracks.ids[row]))
        label = tracks.labels[row] if tracks.labels and has_label else "region"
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


def count_parts(owners: int, kind: Kind, parts: int, subject: Subject) -> str:
    """Such as "3 people, 3 faces"."""
    one = kind.family.name.lower()
    many = "people" if kind.family is Kind.PERSON else f"{one}s"
    singular = subject.word if subject.count == 1 else subject.noun  # "Jeans" are one.
    plural = f"{subject.noun}s" if subject.word == subject.noun else subject.word
    noun = singular if parts == 1 else plural
    return f"{owners} {one if owners == 1 else many}, {parts} {noun}."


def lacking(
    tracks: Tracks, parts: Mapping[int, list[int]], noun: str, at_any_time: bool
) -> Iterator[ReviewItem]:
    """The owners that never show a part, or with `at_any_time` each time that one does not.

    Args:
        parts: By each owner's id, the rows of its parts.
    """
    times = tracks.times.tolist()
    for row, id in enumerate(tracks.ids.tolist()):
        if id not in parts or (parts[id] and not at_any_time):
            continue
        shown = [frame for each in parts[id] for frame in tracks.frames_of(each).tolist()]
        frames = np.setdiff1d(tracks.frames_of(row).numpy(), shown)
        why = f"{tracks.labels[row] if tracks.labels else 'object'} {id} shows no {noun}"
        for run in np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1):
            if len(run) and (not shown or times[run[-1]] - times[run[0]] > _BRIEF_SECONDS):
                yield ReviewItem(times[run[0]], times[run[-1]], why)


def close_rivals(choice: Choice, is_allowed: np.ndarray, is_bare: bool) -> np.ndarray:
    """The rows that fit about as well as the chosen ones.

    Args:
        is_bare: No word tells them apart. All fit then, whichever the ranker prefers.
    """
    least = _AS_LIKELY * choice.scores[choice.rows].min(initial=1)
    fits = is_allowed & (is_bare | (choice.scores >= least)) & bool(choice.rows)
    return np.setdiff1d(np.flatnonzero(fits), choice.rows)


def passed_over(tracks: Tracks, ids: list[int], noun: str) -> ReviewItem:
    """Says that a sentence's number leaves out these tracks."""
    rows = np.flatnonzero(np.isin(tracks.ids, ids)).tolist()
    times = tracks.times[[x for row in rows for x in tracks.frames_of(row).tolist()]]
    many = f"{len(rows)} others fit as well, and are"
    others = "1 other fits as well, and is" if len(rows) == 1 else many
    why = f"{others} left out. To get every {noun}, ask in the plural"
    return ReviewItem(float(times.min()), float(times.max()), why)


def unused_words(choice: Choice, subject: Subject) -> list[str]:
    """Those of conditions that no column measures. A crop is compared with all the words."""
    measured = {each.words for each in choice.columns}
    unmeasured = (each.words for each in subject.conditions if each.words not in measured)
    return [] if "its appearance" in measured else " ".join(unmeasured).split()
