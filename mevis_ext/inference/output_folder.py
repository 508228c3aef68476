"""The folder of one video's outputs, in which a rerun replaces its own files and no others."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import PARTIAL_SUFFIX
from mevis_ext.data.video_input import VideoSource
from mevis_ext.structures import mask_json

OVERLAY_NAME = "overlay.mp4"
_STAGING_PREFIX = ".mevis-segment-"


def mask_path(sentence_id: str, frame_name: str) -> Path:
    return Path(sentence_id, f"{frame_name}.png")


class OutputFolder:
    """The earlier run's JSON file is the record of which files are ours."""

    def __init__(self, output: str | Path, source: VideoSource, sentence_count: int) -> None:
        self.path = Path(output).expanduser() / source.name
        self._inputs = source.files
        self._sentence_folders = [self.path / str(index) for index in range(sentence_count)]
        self._names = [Path(OVERLAY_NAME)] + [
            mask_path(folder.name, frame)
            for folder in self._sentence_folders
            for frame in source.frame_names
        ]

    def check(self) -> None:
        """Refuses a folder that cannot be written, or where someone's file is in the way."""
        nearest = next(each for each in (self.path, *self.path.parents) if os.path.lexists(each))
        for folder in (nearest, *filter(os.path.lexists, self._sentence_folders)):
            if not folder.is_dir():
                raise InputError(f"cannot write to {self.path}: {folder} is not a folder.")
            if not os.access(folder, os.W_OK | os.X_OK):
                raise InputError(f"cannot write to {self.path}: {folder} is read-only.")
        earlier = self._earlier_files()
        for name in self._names:
            if name not in earlier and os.path.lexists(self.path / name):
                raise _in_the_way(self.path / name)
        inputs = {file.resolve() for file in self._inputs}
        if any((self.path / name).resolve() in inputs for name in earlier):
            raise InputError(f"the output would replace the input, in {self.path}.")

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yields a folder to fill. If the block completes, its files replace the earlier run's."""
        self.check()
        for left_by_a_kill in self.path.glob(f"{_STAGING_PREFIX}*{PARTIAL_SUFFIX}"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, _STAGING_PREFIX, self.path) as staging:
                for folder in self._sentence_folders:
                    Path(staging, folder.name).mkdir()
                yield Path(staging)
                self.check()
                self._swap(Path(staging))
        finally:
            if is_new:
                _remove_if_empty(self.path)

    def _swap(self, staging: Path) -> None:
        """In this order the record lists every file of ours at each moment, should the run die."""
        earlier = self._earlier_files()
        for name in earlier:
            (self.path / name).unlink()
        for folder in {name.parent for name in earlier} - {Path()}:
            _remove_if_empty(self.path / folder)
        for folder in self._sentence_folders:
            folder.mkdir(exist_ok=True)
        for name in (Path(mask_json.FILE_NAME), *self._names):
            shutil.move(staging / name, self.path / name)

    def _earlier_files(self) -> set[Path]:
        record = self.path / mask_json.FILE_NAME
        if not os.path.lexists(record):
            return set()
        try:
            video = mask_json.read_masks(record)
        except InputError as error:
            raise _in_the_way(record) from error
        listed = {Path(OVERLAY_NAME)} | {
            mask_path(sentence.id, frame)
            for sentence in video.sentences
            for frame in video.frame_names
        }
        # Matching against what is there keeps a name such as "../x" from leading elsewhere.
        found = (*self.path.glob(OVERLAY_NAME), *self.path.glob("*/*.png"))
        return listed & {path.relative_to(self.path) for path in found if path.is_file()}


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and is not known as an earlier result. "
        "Move it, or choose another output folder."
    )
