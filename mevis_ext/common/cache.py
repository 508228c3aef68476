"""Results on disk, each named by all that it depends on. Any of them can be made again."""

import hashlib
import json
import logging
import math
import mmap
import os
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path, cache_folder
from mevis_ext.common.partials import PARTIAL_SUFFIX

logger = logging.getLogger(__name__)

# A stopped run goes on from these. So all that are older than a day give way before any newer one.
_RESUMABLE = ("steps", "masks", "appearance", "detections")
# In the order in which they give way: those that save the least time for their size go first.
KINDS = ("features", *_RESUMABLE, "tracks", "replies")
_DEFAULT_GIGABYTES = "10"
_DAY = 86400
_SUFFIXES = (".entry", ".safetensors", PARTIAL_SUFFIX)

# This process's "hits" and "misses", by which a progress bar tells new work from cached work.
lookups = Counter[str]()


def digest(*parts: Any) -> str:
    """A name for arrays, and for whatever JSON can hold."""
    hashed = hashlib.sha256()
    for part in parts:
        if hasattr(part, "tobytes"):
            hashed.update(part.tobytes())
            part = [part.shape, str(part.dtype)]
        hashed.update(json.dumps(part, sort_keys=True).encode())
    return hashed.hexdigest()[:32]


def size_limit() -> float:
    """In bytes."""
    given = os.environ.get("MEVIS_CACHE_GB") or _DEFAULT_GIGABYTES
    with suppress(ValueError):
        if float(given) >= 0:
            return float(given) * 1e9
    raise InputError(f"MEVIS_CACHE_GB is {given!r}; it must be a number of gigabytes.")


class Cache:
    """Entries in a folder for each kind. When they outgrow the limit, the longest unused go."""

    def __init__(self, folder: str | Path = "") -> None:
        """Args: folder: Tracks lie in it, and the rest below it. By default, the user's cache."""
        root = Path(folder).expanduser() if folder else cache_folder()
        self.folders = {kind: root / kind for kind in KINDS} | ({"tracks": root} if folder else {})
        self._unchecked_bytes = math.inf
        self._has_warned = False

    def __repr__(self) -> str:
        return f"Cache({self.folders})"

    def get(self, kind: str, key: str) -> bytes | None:
        """Returns: None if the entry is missing or damaged."""
        content = self.map(kind, key)
        lookups["misses" if content is None else "hits"] += 1
        return None if content is None else bytes(content)

    def map(self, kind: str, key: str) -> memoryview | None:
        """As `get`, without a copy."""
        path = self.folders[kind] / f"{key}.entry"
        try:
            with open(path, "rb") as file:
                whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        except (OSError, ValueError):
            return None
        mark_used(path)
        return whole[:-4] if whole[-4:] == _checksum(whole[:-4]) else None

    def put(self, kind: str, key: str, content: bytes) -> None:
        """A cache that cannot be written costs time, and no more."""
        try:
            # The checksum catches what a power cut leaves, so nothing waits for the disk.
            with (
                atomic_path(self.folders[kind] / f"{key}.entry", is_cached=True) as partial,
                open(partial, "wb") as file,
            ):
                file.writelines([content, _checksum(content)])
        except OSError as error:
            if not self._has_warned:
                logger.warning("nothing can be cached in %s: %s", self.folders[kind], error)
            self._has_warned = True
        self.note_growth(len(content))

    def remove(self, kind: str, key: str) -> None:
        with suppress(OSError):
            (self.folders[kind] / f"{key}.entry").unlink()

    def get_tensors(self, kind: str, key: str) -> dict[str, Any] | None:
        from safetensors.torch import load

        content = self.get(kind, key)
        return None if content is None else load(content)

    def put_tensors(self, kind: str, key: str, tensors: dict[str, Any]) -> None:
        from safetensors.torch import save

        self.put(kind, key, save({name: each.contiguous() for name, each in tensors.items()}))

    def note_growth(self, size: int) -> None:
        # Listing the folders is slow, so they may pass the limit by a twentieth.
        self._unchecked_bytes += size
        if self._unchecked_bytes > size_limit() / 20:
            self._unchecked_bytes = 0
            self.shrink(size_limit())

    def shrink(self, limit: float) -> None:
        kinds, yesterday = list(self.folders), time.time() - _DAY

        def turn(entry: tuple[str, Path, os.stat_result]) -> tuple[bool, int, float]:
            kind, used = entry[0], entry[2].st_mtime
            is_spared = used > yesterday if kind in _RESUMABLE else kind != "features"
            return is_spared, kinds.index(kind), used

        entries = sorted(((x, *entry) for x in kinds for entry in self.entries(x)), key=turn)
        excess = sum(status.st_size for *_, status in entries) - limit
        for kind, path, status in entries:
            is_fresh = status.st_mtime > yesterday
            if path.suffix == PARTIAL_SUFFIX:  # Being written, or left by a kill.
                must_go = not is_fresh
            else:  # A training run reads its tracks again and again.
                must_go = excess > 0 and not (kind == "tracks" and is_fresh)
            if must_go:
                with suppress(OSError):
                    path.unlink()
                excess -= status.st_size

    def entries(self, kind: str) -> Iterator[tuple[Path, os.stat_result]]:
        """Only our own files, as a folder that the user chose may hold others."""
        for path in self.folders[kind].glob("*"):
            name = path.name.lstrip(".").partition(".")[0]
            if path.suffix in _SUFFIXES and len(name) == 32 and not name.strip("0123456789abcdef"):
                with suppress(OSError):  # Another process has just removed it.
                    yield path, path.stat()


def result_cache(cfg: Any) -> Cache | None:
    """The cache that the config asks for, if any."""
    options = cfg.MODEL.TRACKER
    return Cache(options.CACHE_DIR) if options.CACHE or options.FROZEN else None


def converted_models() -> Cache:
    """They lie beside the downloads that they were made from, under a limit of their own."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    cache = Cache()
    cache.folders = {"models": Path(HF_ASSETS_CACHE, "mevis_ext")}
    return cache


def mark_used(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4, "big")
