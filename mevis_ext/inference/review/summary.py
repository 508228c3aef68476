"""The list without repeats, and in a few lines however long it is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mevis_ext.structures.results import ReviewItem

ROUNDING = 1e-6  # Of the seconds in `masks.json`.
_MOST_LINES = 6
_MOST_SPANS = 3  # In one line.
_NEAR_SECONDS = 0.5  # Spans that are no further apart are given as one.


def describe(item: ReviewItem) -> str:
    return item.why if item.object is None else f"object {item.object} {item.why}"


def merged(items: Iterable[ReviewItem], within: float = ROUNDING) -> list[ReviewItem]:
    """In the order of time. Those that say the same, at most `within` seconds apart, become one."""
    groups: dict[str, list[ReviewItem]] = defaultdict(list)
    for each in sorted(items, key=lambda each: each.start):
        same = groups[describe(each)]
        if same and each.start <= same[-1].end + within:
            same[-1] = replace(same[-1], end=max(same[-1].end, each.end))
        else:
            same.append(each)
    return sorted((x for same in groups.values() for x in same), key=lambda each: each.start)


def summary(items: Sequence[ReviewItem]) -> Iterator[str]:
    """A line for each object and reason, with its times. Those that last longest come first."""
    groups: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for each in merged(items, _NEAR_SECONDS):
        groups[describe(each)].append((each.start, each.end))
    texts = sorted(groups, key=lambda text: sum(start - end for start, end in groups[text]))
    for text in texts[:_MOST_LINES]:
        spans = groups[text]
        more = f" and {len(spans) - _MOST_SPANS} more" * (len(spans) > _MOST_SPANS)
        yield f"Check {', '.join(_span(*each) for each in spans[:_MOST_SPANS])}{more}: {text}"
    if len(texts) > _MOST_LINES:
        yield f'Check {len(texts) - _MOST_LINES} more, which masks.json lists under "review".'


def _span(start: float, end: float) -> str:
    return f"{start:.2f} s" if start == end else f"{start:.2f} to {end:.2f} s"
