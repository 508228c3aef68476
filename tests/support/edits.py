"""Editing code between two runs in one process."""

from contextlib import contextmanager
from unittest.mock import patch

from mevis_ext.common import fingerprint


def as_in_a_new_process():
    for each in ("_source", "_imports", "_quoted_paths", "library_version"):
        getattr(fingerprint, each).cache_clear()


@contextmanager
def edited(ending):
    """As if a line were added to the source file whose path ends so."""
    read, seen = fingerprint._source, []

    def source(path):
        if not path.as_posix().endswith(ending):
            return read(path)
        seen.append(path)
        return read(path) + "\nEDITED = True"

    with patch.object(fingerprint, "_source", source):
        yield
    assert seen, f"no file ends in {ending}"
