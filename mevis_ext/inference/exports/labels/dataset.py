"""What a writer of labels is given: videos with distinct names, and one list of classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from mevis_ext.common.checks import check_unique, naming
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import safe_name
from mevis_ext.data.datasets.video import DEFAULT_FPS
from mevis_ext.data.video_input.collection import VIDEO_SUFFIXES
from mevis_ext.inference.exports.collection import distinct_names, portable
from mevis_ext.inference.exports.labels.classes import ClassList
from mevis_ext.inference.exports.saved import Instance, SavedResult
from mevis_ext.structures import rle
from mevis_ext.structures.results import Answer


@dataclass(frozen=True)
class ExportedFrame:
    """
    Attributes:
        index: Among the result's frames.
        number: In the whole source video, from 0.
        stem: A name for its file that no other video's frame has.
    """

    index: int
    number: int
    name: str
    stem: str


@dataclass(frozen=True)
class ExportedTrack:
    """
    Attributes:
        number: From 1 in its video.
        id: From 1 in the data set.
        category: An index into the classes.
    """

    instance: Instance
    number: int
    id: int
    category: int

    @property
    def score(self) -> float:
        return self.instance.score

    @property
    def sentence(self) -> str:
        return self.instance.sentences[0].text


class ExportedVideo:
    """The frames and objects that are taken of one result.

    Attributes:
        sentences: Those that have lost no object to the choice of classes.
    """

    def __init__(
        self,
        saved: SavedResult,
        name: str,
        is_alone: bool,
        every: int,
        classes: ClassList,
        ids: int,
    ) -> None:
        """Args: is_alone: In its data set. ids: How many the earlier videos' tracks took."""
        self.saved, self.name, self.is_alone, self.every = saved, name, is_alone, every
        self.height, self.width = saved.masks.size
        self._tracks: dict[int, ExportedTrack] = {}  # By the instance's number.
        incomplete = set[str]()
        for each in saved.instances:
            if (category := classes.of(each)) is None:
                incomplete.update(sentence.id for sentence in each.sentences)
            elif any(frame % every == 0 for frame in each.masks.frames):
                number = len(self._tracks) + 1
                self._tracks[each.number] = ExportedTrack(each, number, ids + number, category)
        self.tracks = list(self._tracks.values())
        self.sentences: list[Answer] = [x for x in saved.sentences if x.id not in incomplete]

    @cached_property
    def frames(self) -> list[ExportedFrame]:
        names = list(map(portable, self.saved.masks.frame_names))
        with naming(self.saved.record):
            check_unique("the frame", names)
            return [
                ExportedFrame(
                    index, self._number(index), name, safe_name(self._stem(name), "the frame")
                )
                for index in range(0, len(names), self.every)
                for name in [safe_name(names[index], "the frame")]
            ]

    @cached_property
    def is_numbered(self) -> bool:
        """Whether its frames are named by their numbers, as in a video file, and not by files."""
        masks = self.saved.masks
        if not all(each.isdecimal() for each in masks.frame_names):
            return False
        may_be_held = masks.origin and masks.times[0] == round(masks.origin.start or -1, 6)
        if (int(masks.frame_names[0]) == 0) != (masks.times[0] == 0) and not may_be_held:
            return False
        if masks.origin is None:
            return True
        if (path := Path(masks.origin.path)).exists():
            return path.is_file()
        return path.name != masks.name or path.suffix.lower() in VIDEO_SUFFIXES

    def seen_in(self, frame: ExportedFrame) -> list[tuple[ExportedTrack, rle.Rle]]:
        seen = self.saved.seen_in(frame.index)
        return [(self._tracks[x.number], mask) for x, mask in seen if x.number in self._tracks]

    def masks_of(self, track: ExportedTrack) -> Iterator[tuple[int, rle.Rle]]:
        """Where it is seen, as an index into `frames`, with its mask."""
        seen = track.instance.masks.seen()
        return ((frame // self.every, mask) for frame, mask in seen if frame % self.every == 0)

    def all_masks_of(self, track: ExportedTrack) -> Iterator[rle.Rle | None]:
        """One for each of `frames`."""
        yield from islice(track.instance.masks, 0, None, self.every)

    def rate(self, steps: int) -> float | None:
        """Of so many steps from the first of `frames` to the last, in a second."""
        first, last = (self.saved.masks.times[self.frames[each].index] for each in (0, -1))
        return float(f"{steps / (last - first):.5g}") if last > first else None

    def _stem(self, name: str) -> str:
        if self.is_alone:
            return name
        is_photo = len(self.saved.masks.times) == 1 and name == portable(self.saved.masks.name)
        return self.name if is_photo else f"{self.name}_{name}"

    def _number(self, index: int) -> int:
        masks = self.saved.masks
        if self.is_numbered:
            return int(masks.frame_names[index])
        if masks.origin is None:  # Then the folder's frame rate is not known.
            return index
        return round(masks.times[index] * (masks.origin.folder_fps or DEFAULT_FPS))


class Dataset:
    """Attributes: as_boxes: Boxes are wanted in place of masks."""

    def __init__(
        self, results: Sequence[SavedResult], classes: ClassList, every: int, as_boxes: bool
    ) -> None:
        """Args: every: Take only the first of so many frames."""
        if every < 1:
            raise InputError(f"every must be 1 or more, but is {every}.")
        self.classes, self.as_boxes = classes.names, as_boxes
        self.videos, ids = list[ExportedVideo](), 0
        for saved, name in zip(results, distinct_names(results), strict=True):
            video = ExportedVideo(saved, name, len(results) == 1, every, classes, ids)
            self.videos.append(video)
            ids += len(video.tracks)

    @property
    def name(self) -> str:
        return self.videos[0].name if len(self.videos) == 1 else f"{len(self.videos)} videos"

    def frames(self) -> Iterator[tuple[ExportedVideo, ExportedFrame]]:
        return ((video, frame) for video in self.videos for frame in video.frames)


def xywh(mask: rle.Rle) -> list[int]:
    x0, y0, x1, y1 = rle.bounding_box(mask)
    return [x0, y0, x1 - x0, y1 - y0]
