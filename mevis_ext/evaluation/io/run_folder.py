"""An evaluation's output folder. A finished run's files stay until their successors are whole.

While they are there, a new run writes to hidden folders. Once it is whole, it takes their place by
renames alone, in an order that never shows files of both runs. If it is killed among those, the
next run in the folder completes them.
"""

import os
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path
from weakref import WeakValueDictionary

from mevis_ext.common.errors import InputError
from mevis_ext.common.locking import sole_use

RESULTS, SUBMISSION, REPORT = "results.json", "submission.zip", "report.html"
# Ends the name of the folder of an evaluation that took only some of a set's videos.
SUBSET_SUFFIX = ".subset"
_FILES = (RESULTS, SUBMISSION, REPORT)
_NEW_MASKS, _OLD_MASKS = ".new_masks", ".old_masks"

# By folder and thread. After Ctrl-C in a notebook, the abandoned run is still in memory.
_holders: "WeakValueDictionary[tuple[Path, int], RunFolder]" = WeakValueDictionary()


class RunFolder:
    """
    Attributes:
        work: Where the run writes all but its masks. Of these, `publish` keeps its three files.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.work = path, path / ".unfinished"
        # The work folder's later names, which say how far `publish` has come.
        self._whole, self._placing = path / ".whole", path / ".placing"
        self._masks = path / "Annotations"
        # Says that the masks are ours to delete. It is empty if their run finished.
        self._owner = path / ".run"
        self._lock: ExitStack | None = None

    @property
    def is_held(self) -> bool:
        return self._lock is not None

    def begin(self, stamp: bytes | None) -> Path:
        """Takes the folder, and clears what an unfinished run left, unless it had this stamp.

        Returns:
            The folder for the run's masks.
        """
        key = self.path.resolve(), threading.get_ident()
        if abandoned := _holders.get(key):
            abandoned.release()
        with ExitStack() as lock:
            lock.enter_context(sole_use(self.path, ".evaluation.lock"))
            masks = self._prepare(stamp)
            self._lock, _holders[key] = lock.pop_all(), self
        return masks

    def publish(self) -> None:
        """Puts the run's files in place of the earlier run's."""
        try:
            self.work.rename(self._whole)
            self._replace()
        except KeyboardInterrupt:
            self._replace()
            raise

    def release(self) -> None:
        lock, self._lock = self._lock, None
        if lock:
            lock.close()

    def _prepare(self, stamp: bytes | None) -> Path:
        if not self._owner.exists() and _entries(self._masks):
            raise InputError(
                f"{self._masks} holds files that no evaluation wrote. Move them, or choose "
                "another OUTPUT_DIR."
            )
        self._owner.touch()
        self._replace()
        new_masks, stamp_file = self._spare(_NEW_MASKS), self.work / "stamp"
        holds_finished = any((self.path / name).exists() for name in _FILES) or (
            bool(_entries(self._masks)) and not self._owner.read_bytes()
        )
        masks = new_masks if holds_finished else self._masks
        if not holds_finished:
            _remove(new_masks)
            self._owner.write_bytes(b"unfinished")
        if not (stamp and stamp_file.exists() and stamp_file.read_bytes() == stamp):
            for each in (stamp_file, self.work, *_entries(masks)):
                _remove(each)
            self.work.mkdir()
            stamp_file.write_bytes(stamp or b"")
        for name in _FILES:
            _remove(self.work / name)
        masks.mkdir(exist_ok=True)
        return masks

    def _replace(self) -> None:
        """Goes on from wherever it was stopped."""
        new_masks, old_masks = self._spare(_NEW_MASKS), self._spare(_OLD_MASKS)
        if self._whole.exists():
            if new_masks.exists():
                self._move_masks(self._masks, old_masks)
            # The scores, or else the submission, stay until their successor takes their name.
            first = next((name for name in _FILES if (self._whole / name).exists()), None)
            for name in set(_FILES) - {first}:
                _remove(self.path / name)
            self._whole.rename(self._placing)
        if self._placing.exists():
            for name in _FILES:
                if (self._placing / name).exists():
                    os.replace(self._placing / name, self.path / name)
            self._move_masks(new_masks, self._masks)
            self._owner.write_bytes(b"")
            for each in (new_masks, old_masks, self._placing):
                _remove(each)

    def _is_elsewhere(self) -> bool:
        """Whether the masks' folder may be on another disk. It must then stay where it is."""
        return self._masks.is_symlink() or os.path.ismount(self._masks)

    def _spare(self, name: str) -> Path:
        """A hidden folder on the masks' disk."""
        return (self._masks if self._is_elsewhere() else self.path) / name

    def _move_masks(self, source: Path, target: Path) -> None:
        if self._is_elsewhere():
            target.mkdir(exist_ok=True)
            for each in _entries(source):
                each.rename(target / each.name)
        elif source.exists():
            source.rename(target)


def _entries(masks: Path) -> list[Path]:
    return [each for each in masks.glob("*") if each.name not in (_NEW_MASKS, _OLD_MASKS)]


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
