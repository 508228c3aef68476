"""An inference run's masks, and what lets an interrupted run go on."""

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from detectron2.config import CfgNode

from mevis_ext.common.cache import digest
from mevis_ext.common.files import digest_files, write_json
from mevis_ext.data.datasets.annotation_files import safe_name
from mevis_ext.data.datasets.mask_images import encode_png
from mevis_ext.data.datasets.video import Video
from mevis_ext.data.video_frames import files_of
from mevis_ext.evaluation.diagnosis.video_result import VideoResult
from mevis_ext.evaluation.io.video_predictions import CONFIDENCES
from mevis_ext.evaluation.protocols.frames import Confidences
from mevis_ext.evaluation.protocols.scoring import FramePredictions, map_distinct


def inference_folder(cfg: CfgNode, dataset_name: str) -> Path:
    return Path(cfg.OUTPUT_DIR) / "inference" / dataset_name


class VideoFiles:
    """What one run writes for each video.

    Args:
        masks, records: The folders for its masks, and for what lets a later run go on.
        fingerprint: Stands for the model. Empty: nothing is ever continued.
    """

    def __init__(self, masks: Path, records: Path, fingerprint: str) -> None:
        self.masks, self._records, self._fingerprint = masks, records, fingerprint

    def start_video(self, video: Video) -> None:
        self._record(video).unlink(missing_ok=True)
        for folder in self._sentence_folders(video):
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir(parents=True)

    def write_frame(self, video: Video, frame: int, masks: FramePredictions) -> None:
        name = f"{safe_name(video.frame_names[frame], 'the frame')}.png"
        for sentence, image in zip(video.sentences, map_distinct(encode_png, masks), strict=True):
            if image:
                self.masks.joinpath(video.name, sentence.id, name).write_bytes(image)

    def write_confidences(self, video: Video, confidences: Confidences) -> None:
        write_json(self.masks / video.name / CONFIDENCES, confidences)

    def finish_video(self, video: Video, result: VideoResult) -> None:
        if self._fingerprint:
            content = json.dumps(asdict(result))
            write_json(
                self._record(video), {"key": self._checksum(video, content), "result": content}
            )

    def restore(self, video: Video) -> VideoResult | None:
        """The video's result, if this run's earlier part finished it and its masks are there."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(self._record(video).read_bytes())
            if record["key"] == self._checksum(video, record["result"]):
                return VideoResult.from_json(json.loads(record["result"]))
        return None

    def _sentence_folders(self, video: Video) -> list[Path]:
        # The built-in readers have checked these names, but a user's own records come here too.
        folder = self.masks / safe_name(video.name, "the video's name", nested=True)
        return [folder / safe_name(each.id, "the sentence id") for each in video.sentences]

    def _record(self, video: Video) -> Path:
        return self._records / f"{hashlib.sha256(video.name.encode()).hexdigest()[:32]}.json"

    def _checksum(self, video: Video, result: str) -> str:
        """It no longer fits if the inputs change, or if the result or a mask is damaged or gone."""
        folders = self._sentence_folders(video)
        names = (each / f"{frame}.png" for each in folders for frame in video.frame_names)
        masks = filter(Path.exists, names)  # Only the scored frames may have been drawn.
        confidences = (self.masks / video.name).glob(CONFIDENCES)
        return digest(self._key(video), result, digest_files([*masks, *confidences]))

    def _key(self, video: Video) -> str:
        """A hash of everything that the video's masks and scores depend on."""
        frames = digest_files(files_of(video.file_names)), list(video.frame_names)
        inputs = (self._fingerprint, video.sentences, frames, video.fps)
        hashed = hashlib.sha256(
            repr((inputs, video.scored_frames, video.annotated_frames)).encode()
        )
        for each in video.objects:
            hashed.update(repr((each.id, list(each.masks))).encode())
        return hashed.hexdigest()
