"""ReVOS: the MeViS layout, with one folder of frames and one mask file for both splits."""

from dataclasses import replace
from typing import Any

from mevis_ext.common.checks import expect
from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_id,
    benchmark_folder,
    describe_layout,
    first_existing,
    read_json,
)
from mevis_ext.data.datasets.benchmarks.expressions import read_expressions
from mevis_ext.data.datasets.benchmarks.mevis import MASK_FILE, MaskFile, annotate
from mevis_ext.data.datasets.video import Video
from mevis_ext.structures import rle

REFERRING, REASONING, NO_TARGET = "referring", "reasoning", "nonexistent"
_FOREGROUND_FILE = "mask_dict_foreground.json"
_GROUPS = {"0": REFERRING, "1": REASONING, "2": NO_TARGET}


def load_revos(split: str) -> list[Video]:
    folder, name = benchmark_folder("revos"), f"meta_expressions_{split}_.json"
    layout = describe_layout(folder, "JPEGImages/<video>/<frame>.jpg", name, MASK_FILE)
    path = first_existing([folder / name], layout)
    # Its zip of frames is often unpacked without its top folder.
    images = folder / "JPEGImages" if (folder / "JPEGImages").is_dir() else folder
    problems = Problems()
    listed = read_expressions(path, images, problems)
    masks = MaskFile(first_existing([folder / MASK_FILE], layout))
    videos = [annotate(video, masks, _group, problems) for video in listed]
    if split == "valid" and (path := folder / _FOREGROUND_FILE).exists():
        foregrounds = read_json(path)
        for index, video in enumerate(videos):
            with problems.at(f"{path}: video {video.name!r:.80}"):
                videos[index] = _with_foreground(video, foregrounds.get(video.name))
    return problems.unless_any(videos)


def _with_foreground(video: Video, entry: Any) -> Video:
    frames = expect(expect(entry, dict, "it").get("masks_rle"), list, '"masks_rle"')
    if len(frames) < (count := len(video.frame_names)):
        raise InputError(f"it has {len(frames)} masks for {count} frames")
    masks = (each if isinstance(each, list) else [each] for each in frames[:count])
    return replace(video, foreground_areas=[sum(rle.area(x) for x in each if x) for each in masks])


def _group(entry: dict[str, Any]) -> str:
    return _GROUPS[check_choice('"type_id"', as_id(entry.get("type_id"), '"type_id"'), _GROUPS)]
