"""MeViS v1 and v2, and any folder in their layout."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mevis_ext.common.checks import expect
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_id,
    as_ids,
    as_number,
    benchmark_folder,
    describe_layout,
    first_existing,
    read_json,
)
from mevis_ext.data.datasets.benchmarks.expressions import Expression, ListedVideo, read_expressions
from mevis_ext.data.datasets.masks import PackedMasks
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject

V1_FILE = "meta_expressions.json"
V2_FILES = (
    "meta_expressions_v2.json",
    "meta_expressions_v2_release.json",
    "meta_expressions_text_release.json",
)
MASK_FILE = "mask_dict.json"
_SERVER_SPLIT = "valid"


def load_mevis(folder: str | Path) -> list[Video]:
    """Reads one split's folder. Without `anno_id`s, it is a set whose truth is not public."""
    folder = Path(folder).expanduser()
    return _load_folder([folder / name for name in (V1_FILE, *V2_FILES)], needs_masks=True)


def load_mevis_v1(split: str) -> list[Video]:
    return _load_folder([benchmark_folder("mevis") / split / V1_FILE], split != _SERVER_SPLIT)


def load_mevis_v2(split: str) -> list[Video]:
    """From `mevis_v2`, or from `mevis` where that holds a file with one of v2's names."""
    own, shared = benchmark_folder("mevis_v2", "mevisv2") / split, benchmark_folder("mevis") / split
    paths = [own / name for name in (*V2_FILES, V1_FILE)] + [shared / name for name in V2_FILES]
    return _load_folder(paths, split != _SERVER_SPLIT)


def _load_folder(candidates: list[Path], needs_masks: bool) -> list[Video]:
    parts = ("JPEGImages/<video>/<frame>.jpg", candidates[0].name, f"{MASK_FILE} (the masks)")
    layout = describe_layout(candidates[0].parent, *parts)
    path = first_existing(candidates, layout)
    problems = Problems()
    listed = read_expressions(path, path.parent / "JPEGImages", problems)
    mask_file = path.parent / MASK_FILE
    has_ids = any("anno_id" in each.entry for video in listed for each in video.expressions)
    has_truth = has_ids and (needs_masks or mask_file.exists())
    masks = MaskFile(first_existing([mask_file], layout)) if has_truth else None
    return problems.unless_any([annotate(video, masks, _group, problems) for video in listed])


def _group(entry: dict[str, Any]) -> str:
    return as_id(entry["group"], '"group"') if entry.get("group") not in (None, "") else ""


class MaskFile:
    """`mask_dict.json`. An entry is packed when first asked for, and its strings are let go."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries = read_json(path)

    def masks(self, anno_id: str, frame_count: int) -> PackedMasks:
        if anno_id not in self._entries:
            raise InputError(f"it names anno_id {anno_id:.80}, which {self._path.name} lacks")
        source = f"anno_id {anno_id} in {self._path}"
        masks = self._entries[anno_id]
        if not isinstance(masks, PackedMasks):
            masks = self._entries[anno_id] = PackedMasks.pack(expect(masks, list, source), source)
        if len(masks) != frame_count:
            raise InputError(f"{source} has {len(masks)} masks for {frame_count} frames")
        return masks


def annotate(
    video: ListedVideo,
    mask_file: MaskFile | None,
    group_of: Callable[[dict[str, Any]], str],
    problems: Problems,
) -> Video:
    """Gives a video the objects that its sentences name by `anno_id`."""
    masks: dict[str, PackedMasks] = {}
    named: list[tuple[Expression, list[str], str]] = []
    for each in video.expressions:
        with problems.at(each.place):
            anno_ids = []
            if mask_file is not None:
                if each.entry.get("anno_id") is None:
                    raise InputError('it has no "anno_id". For no target, write []')
                anno_ids = as_ids(each.entry["anno_id"], "an anno_id")
                masks |= {key: mask_file.masks(key, len(video.frame_names)) for key in anno_ids}
            named.append((each, anno_ids, group_of(each.entry)))
    ids = _object_ids(named) or {key: number for number, key in enumerate(masks, 1)}
    sentences = [
        Sentence(
            each.id,
            each.text,
            None if mask_file is None else tuple(sorted({ids[key] for key in anno_ids})),
            group,
        )
        for each, anno_ids, group in named
    ]
    return video.annotated([VideoObject(ids[key], masks[key]) for key in ids], sentences)


def _object_ids(named: list[tuple[Expression, list[str], str]]) -> dict[str, int] | None:
    """The file's `obj_id` for each `anno_id`, if they pair off. Only `anno_id` bears on masks."""
    pairs: set[tuple[str, int]] = set()
    with suppress(ValueError):
        for each, anno_ids, _ in named:
            stated = as_ids(each.entry.get("obj_id"), "an obj_id") if anno_ids else []
            pairs.update(zip(anno_ids, [as_number(i, "an obj_id") for i in stated], strict=True))
        ids = dict(pairs)
        if len(pairs) == len(ids) == len(set(ids.values())):
            return ids
    return None
