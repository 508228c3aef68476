"""Writing files whole or not at all, and naming them by content."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mevis_ext.common.errors import InputError
from mevis_ext.common.interrupts import uninterrupted
from mevis_ext.common.partials import partial_beside, remove_abandoned


@contextmanager
def atomic_path(path: str | Path, is_cached: bool = False) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` only if the block completes.

    Args:
        is_cached: Neither wait for the disk, nor look through the folder for what kills have left.
    """
    path = Path(path).expanduser()
    with partial_beside(path, locked=not is_cached) as partial:
        yield partial
        if not is_cached:
            with open(partial, "rb+") as written:
                os.fsync(written.fileno())
        os.replace(partial, path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `path` if the block completes. It replaces nothing."""
    remove_abandoned(path)
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} exists already. Remove it, or choose another output.")
    path = path.resolve()
    with partial_beside(path) as partial:
        partial.mkdir()
        yield partial
        if path.exists():  # It may be someone's working folder, so it is filled, not replaced.
            with uninterrupted():
                for each in partial.iterdir():
                    shutil.move(each, path)
        else:
            partial.rename(path)


def write_json(path: str | Path, value: Any, indent: int | None = None) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(value, indent=indent, allow_nan=False), encoding="utf-8")


def digest_files(paths: Iterable[str | Path]) -> str:
    """A hash of the files' content, in order."""
    digest = hashlib.sha256()
    for path in paths:
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
            digest.update(str(file.tell()).encode())
    return digest.hexdigest()


def cache_folder() -> Path:
    """Where generated scenes and results are kept. All of it can be made again."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MEVIS_CACHE") or home / "mevis_ext").expanduser()
