"""A folder or a zip of predictions, read alike. Nothing is ever unpacked to disk."""

import os
import threading
import zipfile
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.frame_files import as_on_disk, is_litter, plain_name
from mevis_ext.data.datasets.mask_images import read_file, read_limited

# A place in a tree: the names on the way down from its top.
Parts = tuple[str, ...]

# The other methods unpack without bound, whatever size the entry states.
_SAFE_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)
_UTF8_FLAG = 0x800
_DEEPEST = 32  # Folders within folders. Deeper entries are not predictions.


class Listing(dict[str, bool]):
    """A name is found however its accents and spaces are spelt."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(plain_name(str(name)))


class FolderTree:
    def __init__(self, path: Path) -> None:
        self.path = path

    def listing(self, folder: Parts) -> dict[str, bool]:
        """What a folder holds, and whether each is a folder. Nothing if it does not exist."""
        try:
            with os.scandir(as_on_disk(self.path, *folder)) as entries:
                return Listing(
                    {plain_name(x.name): x.is_dir() for x in entries if not is_litter(x.name)}
                )
        except (FileNotFoundError, NotADirectoryError):
            return {}

    def read(self, file: Parts) -> bytes:
        return read_file(as_on_disk(self.path, *file))

    def name_of(self, parts: Parts) -> str:
        return os.path.join(self.path, *parts)


class ZipTree(FolderTree):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._files: dict[Parts, zipfile.ZipInfo] = {}
        self._folders: dict[Parts, dict[str, bool]] = defaultdict(Listing)
        self._opened: dict[int, zipfile.ZipFile] = {}
        self._lock = threading.Lock()
        try:
            entries = self._archive().infolist()
        except _ZIP_ERRORS as error:
            raise InputError(f"{path} is not a folder, a zip or a .json file: {error}.") from None
        for entry in entries:
            self._add(entry)

    def listing(self, folder: Parts) -> dict[str, bool]:
        return self._folders.get(tuple(map(plain_name, folder)), {})

    def read(self, file: Parts) -> bytes:
        if (entry := self._files.get(tuple(map(plain_name, file)))) is None:
            raise InputError("it is a folder")
        if entry.compress_type not in _SAFE_METHODS:
            raise InputError("it is not packed with deflate, the usual method")
        try:
            with self._lock, self._archive().open(entry) as opened:
                return read_limited(opened, entry.file_size)
        except InputError:
            raise
        except _ZIP_ERRORS as error:
            raise InputError(f"it cannot be unpacked: {error}") from None

    def _archive(self) -> zipfile.ZipFile:
        """Each process opens its own: forked ones would share their place in the file."""
        if os.getpid() not in self._opened:
            self._opened[os.getpid()] = zipfile.ZipFile(self.path)
        return self._opened[os.getpid()]

    def _add(self, entry: zipfile.ZipInfo) -> None:
        name = entry.filename
        if not entry.flag_bits & _UTF8_FLAG:  # `zip` on Linux and macOS writes UTF-8 without it.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        name = plain_name(name).replace("\\", "/")  # Some Windows tools write these.
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if (name.startswith("/") and parts) or ".." in parts or name[1:3] == ":/":
            raise InputError(f"{self.path}: the entry {name!r:.200} leads outside the zip.")
        if name.endswith("/") or any(map(is_litter, parts)):
            return
        if self._files.setdefault(parts, entry) is not entry:
            raise InputError(f"{self.path} holds {name!r:.200} twice.")
        for depth, part in enumerate(parts[:_DEEPEST]):
            self._folders[parts[:depth]][part] = depth < len(parts) - 1
