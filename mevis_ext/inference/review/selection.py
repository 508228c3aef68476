"""Where the choice among the tracks was close."""

from collections.abc import Sequence
from dataclasses import replace

from mevis_ext.modeling import Selection
from mevis_ext.structures import Tracks
from mevis_ext.structures.results import ReviewItem

# Probabilities that a track is meant.
_SURE = 0.6
_CLOSE = 0.3


def review_selection(
    selection: Selection, tracks: Tracks, times: Sequence[float]
) -> list[ReviewItem]:
    """The selection's own items, what it chose in doubt, and what it nearly chose.

    Args:
        times: Of each frame, in seconds of the whole video.
    """
    ids, chosen = tracks.ids.tolist(), set(selection.chosen)
    items = [replace(x, start=x.start + times[0], end=x.end + times[0]) for x in selection.review]
    for row, score in enumerate(selection.scores.tolist()):
        if row in chosen and score < _SURE:
            why, about = f"may not be what is meant ({score:.0%})", ids[row]
        elif row not in chosen and score >= _CLOSE:
            label = tracks.labels[row] if tracks.labels else "object"
            why, about = f"{label} {ids[row]} was nearly chosen ({score:.0%})", None
        else:
            continue
        if frames := tracks.frames_of(row).tolist():
            items.append(ReviewItem(times[frames[0]], times[frames[-1]], why, about))
    return items
