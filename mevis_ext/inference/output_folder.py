"""The folder of one video's outputs, in which a rerun replaces its own files and no others."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.common.interrupts import uninterrupted, unwinding
from mevis_ext.common.locking import sole_use
from mevis_ext.common.partials import PARTIAL_SUFFIX, remove_abandoned
from mevis_ext.common.swapping import set_aside
from mevis_ext.data.video_input import VideoSource
from mevis_ext.inference.overwriting import hand_work_in, is_same_video, is_touched_up
from mevis_ext.structures import mask_json
from mevis_ext.structures.results import Answer, VideoMasks

OVERLAY_NAME = "overlay.mp4"
_STAGING_PREFIX = ".mevis-segment-"
_LOCK_NAME = ".mevis-segment.lock"
_READY = ".mevis-segment.ready"  # A whole new result, on its way into place.
_APPENDS = "appends"  # A file in that, if the earlier sentences stay.


def mask_path(sentence_id: str, frame_name: str) -> Path:
    return Path(sentence_id, f"{frame_name}.png")


class OutputFolder:
    """The earlier run's JSON file is the record of which files are ours."""

    def __init__(
        self,
        output: str | Path,
        source: VideoSource,
        sentence_count: int,
        marks: Iterable[str] = (),
        *,
        append: bool = False,
        overwrite: bool = False,
    ) -> None:
        """
        Args:
            marks: The new result's points and boxes. Earlier ones are not lost if they are here.
            append: Keep the earlier run's sentences, and number these after them.
            overwrite: Replace even another video's result, or work that was done by hand.
        """
        self.path = Path(output).expanduser() / source.name
        self._source, self._count, self._appends = source, sentence_count, append
        self._marks, self._overwrites = set(marks), overwrite
        self._is_held = False
        # A run checks several times, and these are slow to find out.
        self._read: dict[tuple[int, ...], VideoMasks] = {}
        self._untouched: set[tuple[int, ...]] = set()
        self._own_digests: set[str] = set()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other runs out during the block."""
        if self._is_held:
            yield
            return
        self._check_writable([])
        with unwinding(), sole_use(self.path, _LOCK_NAME):
            self._is_held = True
            try:
                if (self.path / _READY).exists():
                    self._move_in(self.path)
                for left_by_a_kill in self.path.glob(f"{_STAGING_PREFIX}*{PARTIAL_SUFFIX}"):
                    shutil.rmtree(left_by_a_kill, ignore_errors=True)
                for folder in (self.path, self.path.parent):
                    remove_abandoned(folder)
                yield
            finally:
                self._is_held = False

    def earlier(self) -> VideoMasks | None:
        record = self.path / mask_json.FILE_NAME
        if not os.path.lexists(record):
            return None
        if (version := _version(record)) not in self._read:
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
        """Refuses a folder that cannot be written, or in which someone's work would be lost."""
        self._check_writable(self.new_ids())
        earlier = self._earlier_files()
        for name in self._new_files():
            if name not in earlier and os.path.lexists(self.path / name):
                raise _in_the_way(self.path / name)
        inputs = {file.resolve() for file in self._source.files}
        if any((self.path / name).resolve() in inputs for name in earlier):
            raise InputError(f"the output would replace the input, in {self.path}.")
        if not (self._appends or self._overwrites) and (result := self.earlier()):
            self.check_video()
            self._check_work_by_hand(result, earlier)

    def check_video(self) -> None:
        """Refuses a folder that holds another video's result."""
        if self._overwrites or (earlier := self.earlier()) is None:
            return
        if earlier.digest not in self._own_digests and not is_same_video(earlier, self._source):
            whose = "a video that it does not name"
            if earlier.origin:
                whose = f"another video, which was at {earlier.origin.path}"
            raise InputError(
                f"{self.path} holds the result of {whose}. "
                "Choose another output folder, or replace it with --overwrite."
            )
        self._own_digests.add(earlier.digest)

    def follow_video(self) -> None:
        """Has the earlier result name the place where its video is now, for the exports."""
        if (earlier := self.earlier()) and earlier.origin != self._source.origin:
            moved = replace(earlier, origin=self._source.origin)
            mask_json.write_masks(self.path / mask_json.FILE_NAME, moved)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yields a folder to fill. If the block completes, its files replace the earlier run's."""
        with self.held():
            self.check()
            with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, _STAGING_PREFIX, self.path) as staging:
                for name in self.new_ids():
                    Path(staging, name).mkdir()
                yield Path(staging)
                self.check()
                if self._appends:
                    Path(staging, _APPENDS).touch()
                name = Path(staging).name
                with uninterrupted(), set_aside(self.path, leave_out=name) as folder:
                    (folder / name).rename(folder / _READY)
                    self._move_in(folder)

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

    def _check_work_by_hand(self, earlier: VideoMasks, files: set[Path]) -> None:
        dropped = [each for each in hand_work_in(earlier.sentences) if each not in self._marks]
        if work := "; ".join(dropped) or self._touched_up(earlier, files):
            raise InputError(
                f"this would drop what was done by hand in {self.path} ({work}). Keep it with "
                "--append or another output folder, or drop it with --overwrite."
            )

    def _touched_up(self, earlier: VideoMasks, files: set[Path]) -> str:
        for sentence, (index, frame) in product(earlier.sentences, enumerate(earlier.frame_names)):
            name = mask_path(sentence.id, frame)
            if name in files and (version := _version(self.path / name)) not in self._untouched:
                if is_touched_up(self.path / name, earlier.mask(sentence, index)):
                    return f"{name} was edited"
                self._untouched.add(version)
        return ""

    def _move_in(self, folder: Path) -> None:
        """From its `_READY` folder. After a kill at any point, another call finishes the work."""
        ready = folder / _READY
        if (record := ready / mask_json.FILE_NAME).exists():
            stale = set() if (ready / _APPENDS).exists() else self._earlier_files()
            for name in stale:
                (folder / name).unlink()
            for each in {name.parent for name in stale} - {Path()}:
                with suppress(OSError):
                    (folder / each).rmdir()
            record.replace(folder / record.name)
        for path in (*ready.glob("*/*.png"), *ready.glob(OVERLAY_NAME)):
            target = folder / path.relative_to(ready)
            target.parent.mkdir(exist_ok=True)
            shutil.move(path, target)
        shutil.rmtree(ready)

    def _earlier_files(self) -> set[Path]:
        listed = _files_of(earlier) if (earlier := self.earlier()) else set()
        # Matching against what is there keeps a name such as "../x" from leading elsewhere.
        found = (*self.path.glob(OVERLAY_NAME), *self.path.glob("*/*.png"))
        return listed & {path.relative_to(self.path) for path in found if path.is_file()}


def _files_of(video: VideoMasks) -> set[Path]:
    masks = (mask_path(each.id, frame) for each in video.sentences for frame in video.frame_names)
    return {Path(OVERLAY_NAME), *masks}


def _version(path: Path) -> tuple[int, ...]:
    stat = path.lstat()
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and is not known as an earlier result. "
        "Move it, or choose another output folder."
    )
