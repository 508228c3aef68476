"""One video's predicted masks as run-length JSON. docs/segmenting.md shows the format."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json
from mevis_ext.structures import rle
from mevis_ext.structures.rle import Rle

FILE_NAME = "masks.json"
FORMAT = "mevis_ext.masks"
FORMAT_VERSION = 1
_KINDS = {str: "text", int: "a whole number", float: "a number", list: "a list"}


@dataclass(frozen=True)
class ObjectMasks:
    """
    Attributes:
        id: The track's id, the same in every sentence that chose it.
        score: The probability that the sentence means it.
        masks: One for each frame, None where the object is absent.
    """

    id: int
    score: float
    masks: Sequence[Rle | None]
    label: str | None = None


@dataclass(frozen=True)
class SentenceMasks:
    """A sentence and the objects chosen for it. Its id names its folder of PNG masks."""

    id: str
    text: str
    objects: Sequence[ObjectMasks]
    reasons: Sequence[str] = ()
    unused_words: Sequence[str] = ()


@dataclass(frozen=True)
class VideoMasks:
    """
    Attributes:
        size: The height and width of every mask.
        times: Each frame's place in the source, in seconds.
    """

    name: str
    size: tuple[int, int]
    frame_names: Sequence[str]
    times: Sequence[float]
    sentences: Sequence[SentenceMasks]

    def mask(self, sentence: SentenceMasks, frame: int) -> np.ndarray:
        """Returns: bool [H, W], the union of the sentence's objects in that frame."""
        union = np.zeros(self.size, bool)
        rows, columns = map(np.arange, self.size)
        for each in sentence.objects:
            if (mask := each.masks[frame]) is not None:
                rle.paint(mask, rows, columns, union)
        return union


def write_masks(path: str | Path, video: VideoMasks) -> None:
    sentences = [
        {
            "id": sentence.id,
            "text": sentence.text,
            "reasons": list(sentence.reasons),
            "unused_words": list(sentence.unused_words),
            "objects": [_object_to_json(each) for each in sentence.objects],
        }
        for sentence in video.sentences
    ]
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "video": video.name,
        "size": list(video.size),
        "frames": list(video.frame_names),
        "times": [round(time, 6) for time in video.times],
        "sentences": sentences,
    }
    write_json(path, content)


def read_masks(path: str | Path) -> VideoMasks:
    try:
        return parse_masks(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None


def parse_masks(content: str | bytes, source: str) -> VideoMasks:
    """Checks all of a file's content, down to each mask's runs. Messages name it as `source`."""
    try:
        return _video_from_json(json.loads(content))
    except InputError as error:
        raise InputError(f"{source}: {error}.") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from None


def _object_to_json(each: ObjectMasks) -> dict[str, Any]:
    return {
        "id": each.id,
        "label": each.label,
        "score": round(each.score, 4),
        "boxes": [None if mask is None else rle.bounding_box(mask) for mask in each.masks],
        "masks": list(each.masks),
    }


def _video_from_json(content: Any) -> VideoMasks:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f'it is not a file of masks, which has "format": "{FORMAT}"')
    if (version := _field(content, "version", int)) > FORMAT_VERSION:
        raise InputError(f"its format version is {version}, which needs a later release")
    size = rle.mask_size(content)
    frames, times = _list(content, "frames", str), _list(content, "times", float)
    _check_unique("frame", frames)
    if len(times) != len(frames):
        raise InputError(f"it has {len(times)} times for {len(frames)} frames")
    entries = _field(content, "sentences", list)
    sentences = [_sentence_from_json(entry, size, frames) for entry in entries]
    _check_unique("sentence", [sentence.id for sentence in sentences])
    return VideoMasks(_field(content, "video", str), size, frames, times, sentences)


def _sentence_from_json(entry: Any, size: tuple[int, int], frames: list[str]) -> SentenceMasks:
    sentence_id = _field(entry, "id", str)
    try:
        return SentenceMasks(
            sentence_id,
            _field(entry, "text", str),
            [_object_from_json(each, size, frames) for each in _field(entry, "objects", list)],
            _list(entry, "reasons", str) if "reasons" in entry else (),
            _list(entry, "unused_words", str) if "unused_words" in entry else (),
        )
    except InputError as error:
        raise InputError(f"sentence {sentence_id}: {error}") from None


def _object_from_json(entry: Any, size: tuple[int, int], frames: list[str]) -> ObjectMasks:
    object_id, masks = _field(entry, "id", int), _field(entry, "masks", list)
    if len(masks) != len(frames):
        raise InputError(f"object {object_id} has {len(masks)} masks for {len(frames)} frames")
    for frame, mask in zip(frames, masks, strict=True):
        if mask is None:
            continue
        try:
            if rle.mask_size(mask) != size:
                raise InputError(f"the mask's size is {mask['size']}, not {list(size)}")
            rle.run_lengths(mask)
        except InputError as error:
            raise InputError(f"object {object_id}, frame {frame}: {error}") from None
    label = None if entry.get("label") is None else _field(entry, "label", str)
    return ObjectMasks(object_id, _field(entry, "score", float), masks, label)


def _field(entry: Any, key: str, kind: type) -> Any:
    return _checked(entry.get(key) if isinstance(entry, dict) else None, f'"{key}"', kind)


def _list(entry: Any, key: str, kind: type) -> list[Any]:
    return [_checked(value, f'each of "{key}"', kind) for value in _field(entry, key, list)]


def _checked(value: Any, name: str, kind: type) -> Any:
    fits = type(value) is kind
    if kind is float:
        fits = type(value) in (int, float) and math.isfinite(value)
    if not fits:
        raise InputError(f"{name} must be {_KINDS[kind]}, not {value!r:.40}")
    return value


def _check_unique(what: str, names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"it lists {what} {name!r} twice")
        seen.add(name)
