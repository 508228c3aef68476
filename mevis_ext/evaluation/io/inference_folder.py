"""An inference run's folder: its masks, and what lets an interrupted run go on."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from detectron2.config import CfgNode

from mevis_ext.common.cache import digest
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import digest_files, write_json
from mevis_ext.data.datasets.annotation_files import safe_name
from mevis_ext.data.datasets.mask_images import encode_png
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation.diagnosis.video_result import VideoResult
from mevis_ext.evaluation.protocols.scoring import FramePredictions, map_distinct

_FORMAT_VERSION = 1


def inference_folder(cfg: CfgNode, dataset_name: str) -> Path:
    return Path(cfg.OUTPUT_DIR) / "inference" / dataset_name


class InferenceFolder:
    """
    Args:
        fingerprint: Stands for the weights and the config. Empty: nothing is ever continued.
    """

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.masks = path / "Annotations"
        self.results = path / "results.json"
        self.report = path / "report.html"
        self.submission = path / "submission.zip"
        self._fingerprint = fingerprint
        # Says that the masks are ours to delete, and which unfinished run they belong to.
        self._owner = path / ".run"
        self._finished = path / ".finished"

    def begin(self) -> None:
        """Clears all that an earlier run left, unless this one continues it."""
        if not self._owner.exists() and any(self.masks.glob("*")):
            raise InputError(
                f"{self.masks} holds files that no evaluation wrote. Move them, or choose "
                "another OUTPUT_DIR."
            )
        stamp = f"{_FORMAT_VERSION} {self._fingerprint}".encode()
        if self._fingerprint and self._owner.exists() and self._owner.read_bytes() == stamp:
            return
        self.end()
        for file in (self.results, self.report, self.submission):
            file.unlink(missing_ok=True)
        _clear(self.masks)
        self._owner.write_bytes(stamp)

    def end(self) -> None:
        """A finished run is not continued: the code may have changed before the next."""
        self._owner.parent.mkdir(parents=True, exist_ok=True)
        self._owner.write_bytes(b"")
        _clear(self._finished)

    def start_video(self, video: Video) -> None:
        self._record(video).unlink(missing_ok=True)
        for folder in self._sentence_folders(video):
            _clear(folder)
            folder.mkdir(parents=True, exist_ok=True)

    def write_frame(self, video: Video, frame: int, masks: FramePredictions) -> None:
        name = f"{safe_name(video.frame_names[frame], 'the frame')}.png"
        for sentence, image in zip(video.sentences, map_distinct(encode_png, masks), strict=True):
            if image:
                self.masks.joinpath(video.name, sentence.id, name).write_bytes(image)

    def finish_video(self, video: Video, result: VideoResult) -> None:
        if self._fingerprint:
            content = json.dumps(asdict(result))
            write_json(self._record(video), {"key": self._seal(video, content), "result": content})

    def restore(self, video: Video) -> VideoResult | None:
        """The video's result, if this run's earlier part finished it and its masks are there."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(self._record(video).read_bytes())
            if record["key"] == self._seal(video, record["result"]):
                return VideoResult.from_json(json.loads(record["result"]))
        return None

    def _sentence_folders(self, video: Video) -> list[Path]:
        # The built-in readers have checked these names, but a user's own records come here too.
        folder = self.masks / safe_name(video.name, "the video's name", nested=True)
        return [folder / safe_name(each.id, "the sentence id") for each in video.sentences]

    def _record(self, video: Video) -> Path:
        return self._finished / f"{hashlib.sha256(video.name.encode()).hexdigest()[:32]}.json"

    def _seal(self, video: Video, result: str) -> str:
        """It no longer fits if the inputs change, or if the result or a mask is damaged or gone."""
        folders = self._sentence_folders(video)
        masks = (each / f"{frame}.png" for each in folders for frame in video.frame_names)
        return digest(self._key(video), result, digest_files(masks))

    def _key(self, video: Video) -> str:
        """A hash of everything that the video's masks and scores depend on."""
        stamps = [(s.st_size, s.st_mtime_ns) for s in map(os.stat, video.file_names)]
        inputs = (self._fingerprint, video.sentences, list(video.frame_names), video.fps, stamps)
        hashed = hashlib.sha256(repr(inputs).encode())
        for each in video.objects:
            hashed.update(repr((each.id, list(each.masks))).encode())
        return hashed.hexdigest()


def _clear(folder: Path) -> None:
    """Empties a folder but keeps it, as it may be a link to a larger disk."""
    for entry in list(folder.glob("*")):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
