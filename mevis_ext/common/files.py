"""Writing files whole or not at all, and naming them by content."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mevis_ext.common.errors import InputError
from mevis_ext.common.interrupts import uninterrupted

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_path(path: str | Path, sync: bool = True) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` only if the block completes."""
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        yield partial
        if sync:
            with open(partial, "rb+") as written:
                os.fsync(written.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `path` if the block completes. It replaces nothing."""
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path} exists already. Remove it, or choose another output.")
    path = path.resolve()
    partial = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    partial.mkdir(parents=True)
    try:
        yield partial
        if path.exists():  # It may be someone's working folder, so it is filled, not replaced.
            with uninterrupted():
                for each in partial.iterdir():
                    shutil.move(each, path)
        else:
            partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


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
