"""Where the choice among the tracks is in doubt."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mevis_ext.modeling import Selection
from mevis_ext.structures import Tracks
from mevis_ext.structures.results import ReviewItem

_LIKELY = 0.5  # The probability that a chosen track is meant. Below it, it is more likely not.
_CLOSE = 0.8  # A close rival has this share of that, or of the least probable chosen track's.
_FAINT = 0.5  # A track's mean presence. At this value, its detections just pass the threshold.
_RIVAL = 0.125  # A track that is less probable is no rival, however unlikely the chosen one.
_NEAR_MISS = 0.25  # The probability that some track is meant, where none was chosen.


def review_selection(
    selection: Selection, tracks: Tracks, times: Sequence[float]
) -> list[ReviewItem]:
    """The selection's own items, what it chose in doubt, and what it nearly chose.

    Args:
        times: Of each frame, in seconds of the whole video. A selection's own begin at 0.
    """
    items = [
        replace(each, start=_nearest(times, each.start), end=_nearest(times, each.end))
        for each in selection.review
    ]
    for row, why in _doubts(selection.scores.tolist(), set(selection.chosen)):
        # Where nothing was chosen, what is meant may be missing from any frame.
        frames = (tracks.frames_of(row).tolist() if selection.chosen else []) or [0, -1]
        id, period = int(tracks.ids[row]), (times[frames[0]], times[frames[-1]])
        if row in selection.chosen:
            items.append(ReviewItem(*period, why, id))
        else:  # It is no object of the answer, so the text names it.
            label = tracks.labels[row] if tracks.labels else "object"
            items.append(ReviewItem(*period, f"{label} {id} {why}"))
    for row in selection.chosen:
        frames = tracks.frames_of(row).tolist()
        if frames and tracks.at("presence", row, frames).mean() < _FAINT:
            period = times[frames[0]], times[frames[-1]]
            items.append(ReviewItem(*period, "was detected only faintly", int(tracks.ids[row])))
    return items


def _nearest(times: Sequence[float], elapsed: float) -> float:
    """The frame's exact time, which tracks hold only in float32."""
    after = bisect_left(times, time := times[0] + elapsed)
    return min(times[max(after - 1, 0) : after + 1], key=lambda each: abs(each - time))


def _doubts(scores: list[float], chosen: set[int]) -> Iterator[tuple[int, str]]:
    if not chosen:
        if sum(scores) >= _NEAR_MISS:  # Look-alikes share it.
            best = max(scores)
            yield scores.index(best), f"is the nearest miss, and may be meant ({best:.0%})"
        return
    bar = _CLOSE * min(_LIKELY, *(scores[row] for row in chosen))
    for row, score in enumerate(scores):
        if row in chosen and score < _LIKELY:
            yield row, f"may not be what is meant ({score:.0%})"
        elif row not in chosen and score >= max(bar, _RIVAL):
            yield row, f"was nearly chosen ({score:.0%})"
