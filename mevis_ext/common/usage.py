"""What answers cost, as counts by name: calls to a model, tokens and the like."""

from collections import Counter
from collections.abc import Iterable, Mapping


def total_usage(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in parts:
        total.update(each)
    return dict(total)


def usage_line(usage: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in usage.items())
