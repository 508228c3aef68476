"""Samples from the annotated objects of a video data set."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mevis_ext.common.errors import FrameError
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.data.frames import frame_size, read_frame
from mevis_ext.data.multimodal.batch import Sample
from mevis_ext.data.multimodal.track_prompt import Sightings, TrackPrompter, check_answer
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
            _sightings(entry),
            lambda frame: read_frame(entry.video.file_names[frame]),
            entry.sentence.text,
        )
        return replace(sample, references=entry.references)


def _entries(video: Video) -> Iterator[_Entry]:
    for subject in video.objects:
        sentences = [each for each in video.sentences if each.object_ids == (subject.id,)]
        if sentences and any(_is_drawn(mask) for mask in subject.masks):
            references = tuple(each.text for each in sentences)
            for index, sentence in enumerate(sentences):
                yield _Entry(video, subject, sentence, () if index else references)


def _is_drawn(mask: rle.Segmentation | None) -> bool:
    return rle.area(mask) > 0 if isinstance(mask, Mapping) else bool(mask)


def _sightings(entry: _Entry) -> Sightings:
    frames, boxes = [], []
    for frame, mask in enumerate(entry.subject.masks):
        if mask is None:
            continue
        if not isinstance(mask, Mapping):
            mask = rle.to_rle(mask, frame_size(entry.video.file_names[frame]))
        (height, width), (x0, y0, x1, y1) = rle.mask_size(mask), rle.bounding_box(mask)
        if x1 > x0:
            frames.append(frame)
            boxes.append((x0 / width, y0 / height, x1 / width, y1 / height))
    if not frames:
        raise FrameError(f"{entry.name}: the outline of its object covers no pixel.")
    return Sightings(np.array(frames), np.array(frames) / entry.video.fps, np.array(boxes))
