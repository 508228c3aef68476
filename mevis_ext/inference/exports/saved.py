"""A saved result, with the frames that it was made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import StageProgress
from mevis_ext.data.datasets.frame_files import FRAME_SUFFIXES
from mevis_ext.data.video_input import VideoSource
from mevis_ext.data.video_input.opening import open_recorded
from mevis_ext.data.video_input.source import Sound, SourceFrames
from mevis_ext.structures import mask_json, rle
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.results import Answer, ChosenObject
from mevis_ext.structures.spans import Spans


@dataclass(frozen=True)
class Instance:
    """An object that is seen in some frame, numbered from 1, with the sentences that chose it."""

    number: int
    label: str
    score: float
    masks: ObjectMasks
    sentences: Sequence[Answer]
    name: str | None = None  # Given by hand.


class SavedResult:
    def __init__(
        self, folder: str | Path, sentences: Sequence[str] = (), video: str | Path | None = None
    ) -> None:
        """
        Args:
            sentences: The ids of those to take. By default, all.
            video: In place of the one that the result names.
        """
        path = Path(folder).expanduser()
        self.record = path if path.is_file() else path / mask_json.FILE_NAME
        if not self.record.exists():
            inside = next(path.glob(f"*/{mask_json.FILE_NAME}"), None)
            hint = f" Give one video's folder, such as {inside.parent}." if inside else ""
            raise InputError(f"{path} holds no {mask_json.FILE_NAME}.{hint}")
        self.masks, self._video = mask_json.read_masks(self.record), video
        known = {each.id: each for each in self.masks.sentences}
        wanted = dict.fromkeys(map(str, sentences)) or known
        if missing := [each for each in wanted if each not in known]:
            listed = ", ".join(f'{each.id} ("{each.text}")' for each in known.values())
            raise InputError(f"{path} has no sentence {missing[0]}. It has {listed}.")
        self.sentences = [known[each] for each in wanted]

    @cached_property
    def instances(self) -> list[Instance]:
        choices: dict[int, list[tuple[ChosenObject, Answer]]] = {}
        for sentence in self.sentences:
            for each in sentence.objects:
                choices.setdefault(each.id, []).append((each, sentence))
        found: list[Instance] = []
        for chosen, sentences in (zip(*each, strict=True) for each in choices.values()):
            masks = ObjectMasks.of(chosen[0].masks)
            if not all(rle.area(mask) for _, mask in masks.seen()):
                masks = ObjectMasks(len(masks), (x for x in masks.seen() if rle.area(x[1])))
            if masks.frames:
                score = max(each.score for each in chosen)
                label = chosen[0].label or "object"
                name = chosen[0].name
                found.append(Instance(len(found) + 1, label, score, masks, sentences, name))
        return found

    def seen_in(self, frame: int) -> list[tuple[Instance, rle.Rle]]:
        """The instances that are present in a frame, by rising number, with their masks."""
        near = (self.instances[row] for row in self._spans.at(frame))
        return [(each, mask) for each in near if (mask := each.masks[frame]) is not None]

    @cached_property
    def _spans(self) -> Spans:
        return Spans([each.masks.frames for each in self.instances])

    def move_video(self, path: Path) -> None:
        """Takes the frames from there. Unlike a `video`, it must be the same to the last byte."""
        self.source, self._video = self._opened(path), path

    @cached_property
    def source(self) -> VideoSource:
        """The frames that have masks, and no others."""
        if self._video is not None:
            return self._opened(self._video)
        if (origin := self.masks.origin) is None:
            raise InputError(f"{self.record} does not name its video. Give that as --video.")
        if not Path(origin.path).exists():
            raise InputError(f"the video is no longer at {origin.path}. Give it as --video.")
        return self._opened(origin.path)

    def _opened(self, path: str | Path) -> VideoSource:
        masks, origin = self.masks, self.masks.origin
        source = open_recorded(path, masks)
        if self._video is None and source.digest != masks.digest:
            raise InputError(
                f"{path} has changed since it was segmented. Segment it again with --overwrite, or "
                "give it as --video if its frames are the same."
            )
        if source.size != masks.size:
            found, made = ("x".join(map(str, size[::-1])) for size in (source.size, masks.size))
            raise InputError(f"{path} is {found}, but the masks were made for {made}.")
        if len(source) == len(masks.frame_names) and (origin or len(source) == 1):
            return source
        return self._frames_of(source, path)

    def frames(
        self, progress: StageProgress, every: int = 1
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray | None]]:
        """Each frame's index, its uint8 RGB [H, W, 3], and its RGBA if it has an alpha channel."""
        chosen = range(0, len(self.source), every)
        images = SourceFrames(self.source.subset(chosen))
        for place, index in enumerate(chosen):
            progress("Exporting", place, len(chosen))
            yield index, images.original(place), images.rgba(place)
        progress("Exporting", len(chosen), len(chosen))

    def union(self, frame: int) -> np.ndarray:
        return np.any([self.masks.mask(each, frame) for each in self.sentences], axis=0)

    def check_output(self, path: Path) -> None:
        ours = [self.record, self._video, self.masks.origin and self.masks.origin.path]
        is_frame = path.suffix.lower() in FRAME_SUFFIXES  # Then its folder may be the video.
        places = (path, path.parent) if is_frame else (path,)
        inputs = [each for each in ours if each and Path(each).exists()]
        if path.exists() and any(place.samefile(each) for place in places for each in inputs):
            raise InputError(f"the export would replace its own input, {path}.")

    def _frames_of(self, whole: VideoSource, path: object) -> VideoSource:
        """For a result that did not record its excerpt: by the frames' names."""
        names, times = self.masks.frame_names, self.masks.times
        places = {name: index for index, name in enumerate(whole.frame_names)}
        if missing := [name for name in names if name not in places]:
            raise InputError(f"{path} has no frame {missing[0]}, so it is not the result's video.")
        chosen, edges = [places[name] for name in names], [*whole.times, whole.end_time]
        stride = chosen[-1] - chosen[-2] if len(chosen) > 1 else 1
        last_duration = edges[min(chosen[-1] + stride, len(whole))] - edges[chosen[-1]]
        if span := edges[chosen[-1]] - edges[chosen[0]]:  # A folder may have had another rate.
            last_duration *= (times[-1] - times[0]) / span
        sound = whole.sound
        return replace(
            whole.subset(chosen),
            times=times,
            end_time=times[-1] + last_duration,
            sound=sound
            and Sound(sound.path, sound.start + times[0], 0.0 if times[0] else sound.lead),
        )
