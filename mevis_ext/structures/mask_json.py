"""One video's predicted masks as run-length JSON. docs/segmenting.md shows the format."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from mevis_ext.common.checks import check_unique, expect, naming, parse_json
from mevis_ext.common.errors import InputError
from mevis_ext.common.files import write_json
from mevis_ext.structures import rle
from mevis_ext.structures.results import Answer, ChosenObject, Origin, VideoMasks

FILE_NAME = "masks.json"
FORMAT = "mevis_ext.masks"
FORMAT_VERSION = 1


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
    if video.origin:
        content["source"] = asdict(video.origin) | {"digest": video.digest, "model": video.model}
    write_json(path, content)


def read_masks(path: str | Path) -> VideoMasks:
    try:
        return parse_masks(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None


def parse_masks(content: str | bytes, source: str) -> VideoMasks:
    """Checks all of a file's content, down to each mask's runs. Messages name it as `source`."""
    parsed = parse_json(content, source)
    with naming(source, "."):
        return _video_from_json(parsed)


def _object_to_json(each: ChosenObject) -> dict[str, Any]:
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
    check_unique("frame", frames)
    if len(times) != len(frames):
        raise InputError(f"it has {len(times)} times for {len(frames)} frames")
    entries = _field(content, "sentences", list)
    sentences = [_sentence_from_json(entry, size, frames) for entry in entries]
    check_unique("sentence", [sentence.id for sentence in sentences])
    source = _source_from_json(content["source"]) if content.get("source") else ()
    return VideoMasks(_field(content, "video", str), size, frames, times, sentences, *source)


def _source_from_json(entry: Any) -> tuple[Any, ...]:
    path, digest, model = (_field(entry, key, str) for key in ("path", "digest", "model"))
    excerpt = (
        None if entry.get(key) is None else _field(entry, key, float)
        for key in ("fps", "start", "end", "folder_fps")
    )
    return Origin(path, *excerpt), digest, model


def _sentence_from_json(entry: Any, size: tuple[int, int], frames: list[str]) -> Answer:
    sentence_id = _field(entry, "id", str)
    with naming(f"sentence {sentence_id}"):
        return Answer(
            _field(entry, "text", str),
            [_object_from_json(each, size, frames) for each in _field(entry, "objects", list)],
            _list(entry, "reasons", str) if "reasons" in entry else (),
            _list(entry, "unused_words", str) if "unused_words" in entry else (),
            sentence_id,
        )


def _object_from_json(entry: Any, size: tuple[int, int], frames: list[str]) -> ChosenObject:
    object_id, masks = _field(entry, "id", int), _field(entry, "masks", list)
    if len(masks) != len(frames):
        raise InputError(f"object {object_id} has {len(masks)} masks for {len(frames)} frames")
    for frame, mask in zip(frames, masks, strict=True):
        if mask is None:
            continue
        with naming(f"object {object_id}, frame {frame}"):
            if rle.mask_size(mask) != size:
                raise InputError(f"the mask's size is {mask['size']}, not {list(size)}")
            rle.run_lengths(mask)
    label = None if entry.get("label") is None else _field(entry, "label", str)
    return ChosenObject(object_id, _field(entry, "score", float), label, masks)


def _field(entry: Any, key: str, kind: type) -> Any:
    return expect(entry.get(key) if isinstance(entry, dict) else None, kind, f'"{key}"')


def _list(entry: Any, key: str, kind: type) -> list[Any]:
    return [expect(value, kind, f'each of "{key}"') for value in _field(entry, key, list)]
