"""The list in a few lines, however long it is."""

from collections.abc import Iterator, Sequence

from mevis_ext.structures.results import ReviewItem

_MOST_LINES = 6
_MOST_SPANS = 3  # In one line.
_NEAR_SECONDS = 0.5  # Spans that are no further apart are given as one.


def describe(item: ReviewItem) -> str:
    return item.why if item.object is None else f"object {item.object} {item.why}"


def summary(items: Sequence[ReviewItem]) -> Iterator[str]:
    """A line for each object and reason, with its times. Those that last longest come first."""
    groups: dict[str, list[list[float]]] = {}
    for each in sorted(items, key=lambda each: each.start):
        spans = groups.setdefault(describe(each), [])
        if spans and each.start <= spans[-1][1] + _NEAR_SECONDS:
            spans[-1][1] = max(spans[-1][1], each.end)
        else:
            spans.append([each.start, each.end])
    texts = sorted(groups, key=lambda text: sum(start - end for start, end in groups[text]))
    for text in texts[:_MOST_LINES]:
        spans = groups[text]
        more = f" and {len(spans) - _MOST_SPANS} more" * (len(spans) > _MOST_SPANS)
        yield f"Check {', '.join(_span(*each) for each in spans[:_MOST_SPANS])}{more}: {text}"
    if len(texts) > _MOST_LINES:
        yield f'Check {len(texts) - _MOST_LINES} more, which masks.json lists under "review".'


def _span(start: float, end: float) -> str:
    return f"{start:.2f} s" if start == end else f"{start:.2f} to {end:.2f} s"
