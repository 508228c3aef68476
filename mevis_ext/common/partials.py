"""Hidden files and folders in which an output is written until it is whole."""

import fcntl
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mevis_ext.common.interrupts import unwinding

PARTIAL_SUFFIX = ".partial"
_LOCK_SUFFIX = ".partial-lock"
# Some network disks show no other machine's locks, so there only age tells that a writer is gone.
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def partial_beside(path: Path, locked: bool = True) -> Iterator[Path]:
    """Yields an unused name. What has that name after the block is removed.

    Args:
        locked: Hold a lock beside it, by which the next writer to the folder tells what a kill has
            left, and removes that.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    with unwinding():
        try:
            if not locked:
                yield partial
                return
            remove_abandoned(path.parent)
            with open(partial.with_suffix(_LOCK_SUFFIX), "wb", buffering=0) as lock:
                with suppress(OSError):  # The disk has no locks, or is full.
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    lock.write(socket.gethostname().encode())
                yield partial
        finally:
            _remove(partial)


def remove_abandoned(folder: Path) -> None:
    """Removes what killed writers have left in the folder, and nothing of a running one."""
    for path in folder.glob(f".*{_LOCK_SUFFIX}"):
        with suppress(OSError), open(path, "rb+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_old = time.time() - os.path.getmtime(path) > _ABANDONED_SECONDS
            if is_old or lock.read() == socket.gethostname().encode():
                _remove(path.with_suffix(PARTIAL_SUFFIX))


def _remove(partial: Path) -> None:
    if partial.is_dir():
        shutil.rmtree(partial, ignore_errors=True)
    for each in (partial, partial.with_suffix(_LOCK_SUFFIX)):
        with suppress(OSError):
            each.unlink()
