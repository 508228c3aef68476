"""Changing many files of a folder so that nobody sees it half changed, even after a kill."""

import ctypes
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mevis_ext.common.partials import partial_beside

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def set_aside(folder: Path, leave_out: str) -> Iterator[Path]:
    """Yields where the folder lies during the block, while a copy of hard links has its name.

    It returns in one step if the block completes, and otherwise the copy stays. It is the same
    folder still, so a shell that stands in it notices nothing. On a file system that cannot do
    this, such as NFS, it stays where it is. Files may be removed or replaced, but not written to.

    Args:
        leave_out: The name of an entry that the copy does not need.
    """
    folder = folder.resolve()
    with ExitStack() as stack:
        try:
            # One level down, where a search of the folder's neighbours does not find it.
            aside = stack.enter_context(partial_beside(folder)) / "folder"
            ignore = shutil.ignore_patterns(leave_out)
            shutil.copytree(folder, aside, symlinks=True, ignore=ignore, copy_function=os.link)
            _exchange(folder, aside)
        except OSError:
            aside = folder
        yield aside
        if aside != folder:
            _exchange(folder, aside)


def _exchange(first: Path, second: Path) -> None:
    """Swaps two names in one step. Python has no call for that."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if not rename or rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE):
        raise OSError(f"cannot exchange {first} and {second}.")
