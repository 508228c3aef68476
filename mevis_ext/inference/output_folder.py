"""The folder of one video's outputs, in which a rerun replaces its own files and no others."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import PARTIAL_SUFFIX
from mevis_ext.common.locking import sole_use
from mevis_ext.data.video_input import VideoSource
from mevis_ext.structures import mask_json
from mevis_ext.structures.results import Answer, VideoMasks

OVERLAY_NAME = "overlay.mp4"
_STAGING_PREFIX = ".mevis-segment-"
_LOCK_NAME = ".mevis-segment.lock"


def mask_path(sentence_id: str, frame_name: str) -> Path:
    return Path(sentence_id, f"{frame_name}.png")


class OutputFolder:
    """The earlier run's JSON file is the record of which files are ours."""

    def __init__(
        self, output: str | Path, source: VideoSource, sentence_count: int, append: bool = False
    ) -> None:
        """Args: append: Keep the earlier run's sentences, and number these after them."""
        self.path = Path(output).expanduser() / source.name
        self._source, self._count, self._appends = source, sentence_count, append
        self._is_held = False
        self._read: dict[tuple[int, ...], VideoMasks] = {}

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other runs out during the block."""
        if self._is_held:
            yield
            return
        self._check_writable([])
        with sole_use(self.path, _LOCK_NAME):
            self._is_held = True
            try:
                yield
            finally:
                self._is_held = False

    def earlier(self) -> VideoMasks | None:
        record = self.path / mask_json.FILE_NAME
        if not os.path.lexists(record):
            return None
        stat = record.lstat()  # It holds every mask, so each version is parsed once.
        if (version := (stat.st_ino, stat.st_mtime_ns, stat.st_size)) not in self._read:
            try:
                self._read = {version: mask_json.read_masks(record)}
            except InputError as error:
                raise _in_the_way(record) from error
        return self._read[version]

    def kept(self) -> Sequence[Answer]:
        """The earlier sentences that stay."""
        source = self._source
        if not self._appends or (earlier := self.earlier()) is None:
            return ()
        same = earlier.size == source.size and list(earlier.frame_names) == list(source.frame_names)
        if not same or earlier.digest not in ("", source.digest):
            raise InputError(
                f"cannot add to {self.path}, which was made from other frames "
                f"({len(earlier.times)}, from {earlier.times[0]:g} to {earlier.times[-1]:g} s). "
                "Give the same video, --fps, --start and --end, or leave out --append."
            )
        return earlier.sentences

    def new_ids(self) -> list[str]:
        first = 1 + max((int(x.id) for x in self.kept() if x.id.isdecimal()), default=-1)
        return [str(first + index) for index in range(self._count)]

    def is_whole(self) -> bool:
        """Whether the earlier run's files are all there."""
        earlier = self.earlier()
        return earlier is not None and self._earlier_files() == _files_of(earlier)

    def check(self) -> None:
        """Refuses a folder that cannot be written, or where someone's file is in the way."""
        self._check_writable(self.new_ids())
        earlier = self._earlier_files()
        for name in self._new_files():
            if name not in earlier and os.path.lexists(self.path / name):
                raise _in_the_way(self.path / name)
        inputs = {file.resolve() for file in self._source.files}
        if any((self.path / name).resolve() in inputs for name in earlier):
            raise InputError(f"the output would replace the input, in {self.path}.")

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yields a folder to fill. If the block completes, its files replace the earlier run's."""
        with self.held():
            self.check()
            for left_by_a_kill in self.path.glob(f"{_STAGING_PREFIX}*{PARTIAL_SUFFIX}"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, _STAGING_PREFIX, self.path) as staging:
                for name in self.new_ids():
                    Path(staging, name).mkdir()
                yield Path(staging)
                self.check()
                self._swap(Path(staging))

    def _check_writable(self, names: Sequence[str]) -> None:
        nearest = next(each for each in (self.path, *self.path.parents) if os.path.lexists(each))
        for folder in (nearest, *filter(os.path.lexists, (self.path / name for name in names))):
            if not folder.is_dir():
                raise InputError(f"cannot write to {self.path}: {folder} is not a folder.")
            if not os.access(folder, os.W_OK | os.X_OK):
                raise InputError(f"cannot write to {self.path}: {folder} is read-only.")

    def _new_files(self) -> list[Path]:
        frames = self._source.frame_names
        return [
            *(mask_path(x, frame) for x in self.new_ids() for frame in frames),
            Path(OVERLAY_NAME),
        ]

    def _swap(self, staging: Path) -> None:
        """In this order the record lists every file of ours at each moment, should the run die."""
        new, stale = self._new_files(), set() if self._appends else self._earlier_files()
        for name in stale:
            (self.path / name).unlink()
        for folder in {name.parent for name in stale} - {Path()}:
            with suppress(OSError):
                (self.path / folder).rmdir()
        for sentence_id in self.new_ids():
            (self.path / sentence_id).mkdir(exist_ok=True)
        for name in (Path(mask_json.FILE_NAME), *new):
            shutil.move(staging / name, self.path / name)

    def _earlier_files(self) -> set[Path]:
        listed = _files_of(earlier) if (earlier := self.earlier()) else set()
        # Matching against what is there keeps a name such as "../x" from leading elsewhere.
        found = (*self.path.glob(OVERLAY_NAME), *self.path.glob("*/*.png"))
        return listed & {path.relative_to(self.path) for path in found if path.is_file()}


def _files_of(video: VideoMasks) -> set[Path]:
    masks = (mask_path(each.id, frame) for each in video.sentences for frame in video.frame_names)
    return {Path(OVERLAY_NAME), *masks}


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and is not known as an earlier result. "
        "Move it, or choose another output folder."
    )
