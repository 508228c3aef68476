"""The folder that a writer of labels fills."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path

from mevis_ext.common.progress import StageProgress, begin_stage, no_progress
from mevis_ext.data.color.srgb import from_primaries
from mevis_ext.inference.exports.labels.dataset import Dataset, ExportedFrame, ExportedVideo

PathOf = Callable[[ExportedVideo, ExportedFrame], str]


class Layout:
    """Attributes: last_file: In a format with one file of labels, that is written last."""

    def __init__(self, root: Path, dataset: Dataset, progress: StageProgress | None) -> None:
        """Args: progress: None to leave the frames out."""
        self._root, self._dataset, self._progress = root, dataset, progress
        self.last_file = root

    def file(self, name: str) -> Path:
        self.last_file = self._root / name
        self.last_file.parent.mkdir(parents=True, exist_ok=True)
        return self.last_file

    def write_lines(self, name: str, lines: Iterable[str]) -> None:
        with open(self.file(name), "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)

    def save_frames(self, path_of: PathOf) -> None:
        if self._progress is None:
            return
        videos = self._dataset.videos
        advance = begin_stage(self._progress, sum(len(x.frames) for x in videos), "Exporting")
        for video in videos:
            images = video.saved.frames(no_progress, video.every)
            for frame, (_, pixels, _) in zip(video.frames, images, strict=True):
                picture = from_primaries(pixels, video.saved.source.colors.primaries)
                picture.save(self.file(path_of(video, frame)), quality=95, subsampling=0)
                advance(1)

    def save_scores(self, path_of: PathOf) -> None:
        """For a format that has no place for them: a row for each label, in the labels' order."""
        with open(self.file("scores.csv"), "w", encoding="utf-8", newline="") as file:
            table, classes = csv.writer(file), self._dataset.classes
            table.writerow(["file", "object", "class", "score"])
            table.writerows(
                [path_of(video, frame), track.number, classes[track.category], track.score]
                for video, frame in self._dataset.frames()
                for track, _ in video.seen_in(frame)
            )
