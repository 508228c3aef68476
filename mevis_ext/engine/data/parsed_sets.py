"""Keeping a data set's records, which Detectron2's catalog would parse again for every reader."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from detectron2.data import DatasetCatalog

from mevis_ext.data.loaders import training_records


@contextmanager
def parsed_once(names: Iterable[str]) -> Iterator[None]:
    """Within this, all readers of these sets share the first one's records."""
    parsers = {name: DatasetCatalog[name] for name in names if name in DatasetCatalog}
    DatasetCatalog.update({name: cache(parse) for name, parse in parsers.items()})
    try:
        yield
    finally:
        DatasetCatalog.update(parsers)


def parse_ahead(name: str) -> list[dict[str, Any]]:
    """A training set's records, which are kept for its next reader and no longer."""
    records, parse = training_records(name), DatasetCatalog[name]

    def hand_over() -> list[dict[str, Any]]:
        DatasetCatalog[name] = parse
        return records

    DatasetCatalog[name] = hand_over
    return records
