"""One run at a time in a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mevis_ext.common.errors import InputError


class FolderInUse(InputError):
    """Another run holds the folder."""


@contextmanager
def sole_use(folder: Path, name: str) -> Iterator[None]:
    """Refuses at once a folder that another run holds. The system frees it if its holder dies.

    Args:
        name: Of the lock's file, which lies in the folder meanwhile.
    """
    made = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    lock = FileLock(folder / name, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise FolderInUse(
            f"another run is writing to {folder}. Wait for it, or choose another output folder."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # While it is held, so that no one can lock the removed file.
            (folder / name).unlink()
        lock.release()
        with suppress(OSError):
            for each in made:
                each.rmdir()
