"""Samples from the annotated objects of a video data set."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.data.frames import frame_size, read_frame
from mevis_ext.data.transforms.clip_reader import naming_frame
from mevis_ext.describer.data.batch import Sample
from mevis_ext.describer.data.track_prompt import TrackExcerpt, TrackPrompter, check_answer
from mevis_ext.structures import rle


@dataclass(frozen=True, slots=True)
class _Entry:
    video: Video
    subject: VideoObject
    sentence: Sentence
    references: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"video {self.video.name!r}, sentence {self.sentence.id}"


class ObjectSource:
    """One sample for each sentence that names exactly one object, if that object is ever seen."""

    def __init__(self, videos: Iterable[Video], prompter: TrackPrompter) -> None:
        self.prompter = prompter
        self._entries = [entry for video in videos for entry in _entries(video)]
        for entry in self._entries:
            check_answer(entry.name, entry.sentence.text)

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> Sample:
        entry = self._entries[index]
        sample = self.prompter.sample(
            entry.name,
            _tracklet(entry),
            lambda frame: read_frame(entry.video.file_names[frame]),
            entry.sentence.text,
        )
        return replace(sample, references=entry.references)


def _entries(video: Video) -> Iterator[_Entry]:
    for subject in video.objects:
        sentences = [each for each in video.sentences if each.object_ids == (subject.id,)]
        if sentences and any(_boxes(video, subject)):
            references = tuple(each.text for each in sentences)
            for index, sentence in enumerate(sentences):
                yield _Entry(video, subject, sentence, () if index else references)


def _boxes(video: Video, subject: VideoObject) -> Iterator[tuple[int, tuple[float, ...]]]:
    """Yields: Each frame in which the object is seen, and its box there as in `TrackExcerpt`."""
    for frame, mask in enumerate(subject.masks):
        if mask is None:
            continue
        file_name = video.file_names[frame]
        with naming_frame(f"{file_name} (video {video.name!r}, object {subject.id})"):
            if not isinstance(mask, Mapping):
                mask = rle.to_rle(mask, frame_size(file_name))
            (height, width), (x0, y0, x1, y1) = rle.mask_size(mask), rle.bounding_box(mask)
        if x1 > x0:
            yield frame, (x0 / width, y0 / height, x1 / width, y1 / height)


def _tracklet(entry: _Entry) -> TrackExcerpt:
    frames, boxes = map(np.array, zip(*_boxes(entry.video, entry.subject), strict=True))
    return TrackExcerpt(frames, frames / entry.video.fps, boxes)
