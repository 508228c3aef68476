"""ReVOS: the MeViS layout, with one folder of frames and one mask file for both splits."""

from typing import Any

from mevis_ext.common.options import check_choice
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_id,
    benchmark_folder,
    describe_layout,
    first_existing,
)
from mevis_ext.data.datasets.benchmarks.expressions import read_expressions
from mevis_ext.data.datasets.benchmarks.mevis import MASK_FILE, MaskFile, annotate
from mevis_ext.data.datasets.video import Video

REFERRING, REASONING, NO_TARGET = "referring", "reasoning", "nonexistent"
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
    return problems.unless_any([annotate(video, masks, _group, problems) for video in listed])


def _group(entry: dict[str, Any]) -> str:
    return _GROUPS[check_choice('"type_id"', as_id(entry.get("type_id"), '"type_id"'), _GROUPS)]
