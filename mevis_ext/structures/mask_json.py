"""One video's predicted masks as run-length JSON. docs/segmenting.md shows the format.

Keys that are not known are passed over, so an optional one needs no new version.
"""

from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from mevis_ext.common.checks import check_unique, expect, naming, parse_json
from mevis_ext.common.errors import InputError
from mevis_ext.common.json_stream import stream_json
from mevis_ext.common.text import read_text
from mevis_ext.structures import rle
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.picks import (
    FIRST_MARKED_ID,
    mark_from_json,
    mark_to_json,
    marks_from_text,
)
from mevis_ext.structures.results import Answer, ChosenObject, ReviewItem, VideoMasks, VideoOrigin

FILE_NAME = "masks.json"
FORMAT = "mevis_ext.masks"
# In version 1, an object has a mask or null for every frame, and picks are text among the reasons.
FORMAT_VERSION = 2
_MARKED = "Marked: "  # Begins that reason.


def write_masks(path: str | Path, video: VideoMasks) -> None:
    sentences = (
        {
            "id": sentence.id,
            "text": sentence.text,
            **_if_any(nouns=list(sentence.nouns)),
            "reasons": list(sentence.reasons),
            "unused_words": list(sentence.unused_words),
            "objects": map(_object_to_json, sentence.objects),
            **_if_any(hidden=[*map(_object_to_json, sentence.hidden)], deleted=[*sentence.deleted]),
        }
        for sentence in video.sentences
    )
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "video": video.name,
        "size": list(video.size),
        "frames": list(video.frame_names),
        "times": [round(time, 6) for time in video.times],
        "sentences": sentences,
    }
    if review := [_item_to_json(each, x.id) for x in video.sentences for each in x.review]:
        content["review"] = review
    if video.origin:
        content["source"] = asdict(video.origin) | {"digest": video.digest, "model": video.model}
    stream_json(path, content)


def read_masks(path: str | Path) -> VideoMasks:
    """A video's path that begins with "./" counts from this file, so both can move together."""
    video = parse_masks(read_text(Path(path)), str(path))
    if (origin := video.origin) and origin.path.startswith("./"):
        moved = replace(origin, path=str(Path(path).absolute().parent / origin.path))
        return replace(video, origin=moved)
    return video


def parse_masks(content: str | bytes, source: str) -> VideoMasks:
    """Checks all of a file's content, down to each mask's runs. Messages name it as `source`."""
    parsed = parse_json(content, source, object_hook=_packed)
    with naming(source, "."):
        return _video_from_json(parsed)


def _object_to_json(each: ChosenObject) -> dict[str, Any]:
    masks = ObjectMasks.of(each.masks)
    return {
        "id": each.id,
        "label": each.label,
        "score": round(each.score, 4),
        **_if_any(name=each.name, picks=[*map(mark_to_json, each.picks)]),
        "present": list(masks.frames),
        "boxes": [rle.bounding_box(mask) for _, mask in masks.seen()],
        "masks": [mask for _, mask in masks.seen()],
    }


def _if_any(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _item_to_json(item: ReviewItem, sentence: str) -> dict[str, Any]:
    times = {"start": round(item.start, 6), "end": round(item.end, 6)}
    return times | {"sentence": sentence, "object": item.object, "why": item.why}


def _packed(entry: dict[str, Any]) -> dict[str, Any]:
    """Shrinks an object as soon as it is parsed. Odd masks stay, for the checks to name."""
    if isinstance(masks := entry.get("masks"), list):
        entry.pop("boxes", None)  # They follow from the masks.
        given = [each for each in masks if each is not None]
        if all(_is_plain(each) and each["size"] == given[0]["size"] for each in given):
            entry["masks"] = ObjectMasks.of(masks)
    return entry


def _is_plain(mask: Any) -> bool:
    if not (isinstance(mask, dict) and isinstance(mask.get("size"), list)):
        return False
    return isinstance(mask.get("counts"), str) and mask["counts"].isascii()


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
    sentences = [_sentence_from_json(entry, size, frames, version) for entry in entries]
    check_unique("sentence", [sentence.id for sentence in sentences])
    if "review" in content:
        with naming('"review"'):
            sentences = _with_review(sentences, _field(content, "review", list))
    source = _source_from_json(content["source"]) if content.get("source") else ()
    return VideoMasks(_field(content, "video", str), size, frames, times, sentences, *source)


def _with_review(sentences: list[Answer], entries: list[Any]) -> list[Answer]:
    items: dict[str, list[ReviewItem]] = {each.id: [] for each in sentences}
    for entry in entries:
        if (sentence := _field(entry, "sentence", str)) not in items:
            raise InputError(f"there is no sentence {sentence}")
        start, end = (_field(entry, key, float) for key in ("start", "end"))
        about = _optional(entry, "object", int)
        items[sentence].append(ReviewItem(start, end, _field(entry, "why", str), about))
    return [replace(each, review=tuple(items[each.id])) for each in sentences]


def _source_from_json(entry: Any) -> tuple[Any, ...]:
    path, digest, model = (_field(entry, key, str) for key in ("path", "digest", "model"))
    excerpt = (_optional(entry, key, float) for key in ("fps", "start", "end", "folder_fps"))
    return VideoOrigin(path, *excerpt), digest, model


def _sentence_from_json(
    entry: Any, size: tuple[int, int], frames: list[str], version: int
) -> Answer:
    sentence_id = _field(entry, "id", str)
    with naming(f"sentence {sentence_id}"):
        given = _field(entry, "objects", list), _optional(entry, "hidden", list) or ()
        objects, hidden = ([_object_from_json(x, size, frames, version) for x in y] for y in given)
        answer = Answer(
            _field(entry, "text", str),
            objects,
            _list(entry, "reasons", str) if "reasons" in entry else (),
            _list(entry, "unused_words", str) if "unused_words" in entry else (),
            sentence_id,
            tuple(_list(entry, "nouns", str)) if "nouns" in entry else (),
            hidden=tuple(hidden),
            deleted=tuple(_list(entry, "deleted", int)) if "deleted" in entry else (),
        )
        return _with_picks_of_reasons(answer) if version == 1 else answer


def _with_picks_of_reasons(answer: Answer) -> Answer:
    """The text does not say which of several marked objects a pick is of. The first gets all."""
    texts = [each for each in answer.reasons if each.startswith(_MARKED)]
    if not (texts and answer.objects):
        return answer
    marked = max(answer.objects, key=lambda each: each.id >= FIRST_MARKED_ID)
    picks = tuple(marks_from_text(" ".join(texts)))
    return replace(
        answer,
        objects=[replace(x, picks=picks) if x is marked else x for x in answer.objects],
        reasons=[each for each in answer.reasons if each not in texts],
    )


def _object_from_json(
    entry: Any, size: tuple[int, int], frames: list[str], version: int
) -> ChosenObject:
    object_id, given = _field(entry, "id", int), entry.pop("masks", None)
    if not isinstance(given, ObjectMasks):
        expect(given, list, '"masks"')
    with naming(f"object {object_id}"):
        present = _present(entry, len(frames)) if version > 1 else range(len(frames))
    if len(given) != len(present):
        raise InputError(f"object {object_id} has {len(given)} masks for {len(present)} frames")
    masks = ObjectMasks(len(frames))
    for frame, mask in zip(present, given, strict=True):
        if mask is None:
            continue
        with naming(f"object {object_id}, frame {frames[frame]}"):
            if rle.mask_size(mask) != size:
                raise InputError(f"the mask's size is {mask['size']}, not {list(size)}")
            rle.run_lengths(mask)
        masks.add(frame, mask)
    label, name = (_optional(entry, key, str) for key in ("label", "name"))
    with naming(f"object {object_id}"):
        picks = tuple(map(mark_from_json, _optional(entry, "picks", list) or ()))
    return ChosenObject(object_id, _field(entry, "score", float), label, masks, picks, name)


def _present(entry: Any, count: int) -> list[int]:
    present = _list(entry, "present", int)
    if any(one >= other for one, other in pairwise([-1, *present, count])):
        raise InputError(f'"present" must hold rising numbers from 0 to {count - 1}')
    return present


def _field(entry: Any, key: str, kind: type) -> Any:
    return expect(entry.get(key) if isinstance(entry, dict) else None, kind, f'"{key}"')


def _optional(entry: Any, key: str, kind: type) -> Any:
    return None if entry.get(key) is None else _field(entry, key, kind)


def _list(entry: Any, key: str, kind: type) -> list[Any]:
    return [expect(value, kind, f'each of "{key}"') for value in _field(entry, key, list)]
