"""A2D-Sentences: short video files, with masks in three to five frames of each."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import h5py
import numpy as np

from mevis_ext.common.errors import InputError
from mevis_ext.common.tables import DELIMITERS, csv_rows, read_lines, read_table_text
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_id,
    as_number,
    as_sentence,
    benchmark_folder,
    describe_layout,
    first_existing,
    safe_name,
)
from mevis_ext.data.datasets.masks import LazyMasks, reading_masks
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.data.lazy import LazySequence
from mevis_ext.data.video_frames import FramesInVideo, length_and_rate
from mevis_ext.structures import rle
from mevis_ext.structures.rle import Rle

_USAGES = {"train": 0, "test": 1}
_COLUMNS, _LENGTH_COLUMN = 9, 6  # Of videoset.csv, whose last column is the usage.
_MISTAKE = "1 (copy)"  # One published row has this instance. MTTR and its heirs drop it.
_USUAL_FPS = 24.0


def load_a2d(split: str) -> list[Video]:
    """As in MTTR, a sentence whose instance is in none of the annotated frames is left out."""
    folder, problems = benchmark_folder("a2d_sentences", "a2d-sentences", "a2d"), Problems()
    layout = describe_layout(
        folder,
        "Release/videoset.csv",
        "Release/clips320H/<video>.mp4",
        "text_annotations/a2d_annotation.txt",
        "text_annotations/a2d_missed_videos.txt",
        "text_annotations/a2d_annotation_with_instances/<video>/<frame>.h5",
    )
    release = folder / "Release"
    lengths = _read_videoset(first_existing([release / "videoset.csv"], layout), split, problems)
    table, missed, masks = (
        first_existing([folder / "text_annotations" / name], layout)
        for name in ("a2d_annotation.txt", "a2d_missed_videos.txt", "a2d_annotation_with_instances")
    )
    # MTTR's code has the first name, and its README the second.
    clips = next(
        (release / name for name in ("clips320H", "CLIPS320") if (release / name).is_dir()),
        release / "clips320H",
    )
    unused = {line for _, line in read_lines(missed)}
    videos = []
    for name, texts in _read_sentences(table, problems).items():
        with problems.at(f"{table}: video {name!r}"):
            if name not in lengths and name not in unused:
                raise InputError("videoset.csv does not list it")
            if name not in unused and (length := lengths[name]) is not None:
                videos.append(_video(clips / f"{name}.mp4", masks / name, length, texts))
    return problems.unless_any([video for video in videos if video.sentences])


def _read_videoset(path: Path, split: str, problems: Problems) -> dict[str, int | None]:
    """By video, its stated number of frames. None for a video of the other split."""
    lengths: dict[str, int | None] = {}
    for number, line in read_lines(path):
        cells = [cell.strip(' "\xa0') for cell in re.split(f"[{DELIMITERS}]", line)]
        # The published file has no header, but a title or a header may have been added.
        if any(cells) and (lengths or any(x.removesuffix(".0").isdecimal() for x in cells[1:])):
            with problems.at(f"{path}, line {number}"):
                if len(cells) < _COLUMNS or any(cells[_COLUMNS:]):
                    raise InputError(f"it must have {_COLUMNS} cells, but is {line!r:.80}")
                if (usage := as_number(cells[_COLUMNS - 1], "the usage")) not in _USAGES.values():
                    raise InputError("its last cell must be 0 for training or 1 for testing")
                length = as_number(cells[_LENGTH_COLUMN], "the number of frames")
                lengths[cells[0]] = length if usage == _USAGES[split] else None
    return lengths


def _read_sentences(path: Path, problems: Problems) -> dict[str, list[tuple[int, str]]]:
    """By video, each instance and its sentence."""
    texts = defaultdict(list)
    for line, row in csv_rows(read_table_text(path), path, ("video_id", "instance_id", "query")):
        with problems.at(f"{path}, line {line}"):
            if as_id(row.get("instance_id"), "the instance") != _MISTAKE:
                name = safe_name(as_id(row.get("video_id"), "the video"), "the video")
                instance = as_number(row["instance_id"], "the instance")
                texts[name].append((instance, as_sentence(row.get("query"))))
    return texts


def _video(clip: Path, folder: Path, length: int, texts: list[tuple[int, str]]) -> Video:
    files = {
        as_number(path.stem, f"the name of {path}") - 1: str(path)
        for path in sorted(folder.glob("[!.]*.h5"))
    }
    if not files or min(files) < 0:
        raise InputError(f"{folder} must hold its masks as <frame>.h5, counted from 1")
    fps = 0.0
    with suppress(ValueError):  # Scoring needs no frames, and whatever reads one names the fault.
        length, fps = length_and_rate(str(clip))
    length = max(length, max(files) + 1)
    showing: dict[int, dict[int, str]] = defaultdict(dict)
    for frame, path in files.items():
        with reading_masks(path), h5py.File(path, "r", locking=False) as file:
            for instance in _instances(file):
                showing[instance][frame] = path
    sentences: dict[str, Sentence] = {}
    for instance, text in texts:
        earlier = sum(each.object_ids == (instance,) for each in sentences.values())
        key = f"{instance}-{earlier}" if earlier else str(instance)
        if instance in showing:
            sentences[key] = Sentence(key, text, (instance,))
    return Video(
        name=folder.name,
        frame_names=_FrameNames(length),
        file_names=FramesInVideo(str(clip), length),
        objects=tuple(
            VideoObject(x, InstanceMasks(showing[x], x, length)) for x in sorted(showing)
        ),
        sentences=tuple(sentences.values()),
        fps=fps or _USUAL_FPS,
        annotated_frames=tuple(sorted(files)),
    )


@dataclass(frozen=True, slots=True)
class _FrameNames(LazySequence[str]):
    """Made when asked for, as the set has half a million."""

    length: int

    def __len__(self) -> int:
        return self.length

    def _item(self, frame: int) -> str:
        return f"{frame + 1:05d}"


@dataclass(frozen=True)
class InstanceMasks(LazyMasks):
    """
    Attributes:
        files: By frame, the file, for the frames that have a mask of this instance.
    """

    files: Mapping[int, str] = field(repr=False)
    instance: int
    length: int

    def __len__(self) -> int:
        return self.length

    def _item(self, frame: int) -> Rle | None:
        if (path := self.files.get(frame)) is None:
            return None
        with reading_masks(path):
            return _read_masks(path, Path(path).stat().st_mtime_ns)[self.instance]


@lru_cache(maxsize=64)  # All of a video's objects and sentences ask for the same files.
def _read_masks(path: str, modified_ns: int) -> dict[int, Rle]:
    with h5py.File(path, "r", locking=False) as file:
        instances, stored = _instances(file), file["reMask"]
        # MATLAB wrote them, so they are [N, W, H], or [W, H] for one instance.
        width, height = stored.shape[-2:]
        rle.check_size(height, width, "a mask")
        if stored.size != len(instances) * width * height:
            raise InputError(f'"reMask" is {stored.shape}, for {len(instances)} instances')
        masks = stored[()].reshape(-1, width, height)
    # Of two masks with one number, MTTR takes the first.
    return {each: rle.encode(masks[instances.index(each)].T != 0) for each in instances}


def _instances(file: h5py.File) -> list[int]:
    return [as_number(each, '"instance"') for each in np.ravel(file["instance"]).tolist()]
