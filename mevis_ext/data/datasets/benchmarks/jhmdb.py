"""JHMDB-Sentences: one sentence and one person's masks for each clip."""

import io
import re
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil
from pathlib import Path, PureWindowsPath
from typing import IO

import numpy as np
from scipy.io import loadmat, whosmat

from mevis_ext.common.checks import expect, parse_json
from mevis_ext.common.errors import InputError
from mevis_ext.common.tables import csv_rows, read_lines, read_table_text
from mevis_ext.common.text import read_text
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
from mevis_ext.data.datasets.frame_files import frame_paths, is_litter, plain_name
from mevis_ext.data.datasets.masks import LazyMasks, PackedMasks, reading_masks
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.structures import rle
from mevis_ext.structures.rle import Rle

FRAME_LIST = "jhmdb_sentences_samples_metadata.json"
_FPS = 30.0
_PERSON = 1
_VAL_SHARE = 1 / 6
_HEAD_BYTES = 512
_SPLIT_FILE = "_test_split1.txt"
_SPLIT_LINE = re.compile(r"(.+)\.avi[\s,;]+([012])", re.IGNORECASE)


def jhmdb_protocols() -> tuple[str, ...]:
    """The published protocol needs its list of frames."""
    return ("jhmdb", "every_frame") if (_folder() / FRAME_LIST).exists() else ("every_frame",)


def load_jhmdb(split: str | None = None) -> list[Video]:
    """
    Args:
        split: "train" or "test" of the first action-recognition split, or "fit" or "val", the
            two parts of "train". None: all clips.
    """
    folder, problems = _folder(), Problems()
    layout = describe_layout(
        folder,
        "Rename_Images/<action>/<video>/00001.png",
        "puppet_mask/<action>/<video>/puppet_mask.mat",
        "jhmdb_annotation.txt",
        f"{FRAME_LIST} (MTTR's list of the scored frames)",
        "splits/<action>_test_split1.txt (for all sets but jhmdb itself)",
    )
    table = first_existing([folder / "jhmdb_annotation.txt"], layout)
    clips = {
        plain_name(each.name): each
        for each in sorted(first_existing([folder / "puppet_mask"], layout).glob("*/*"))
        if not is_litter(each.parent.name)
    }
    splits = _read_splits(first_existing([folder / "splits"], layout), problems) if split else {}
    listed = _read_frame_list(folder / FRAME_LIST, problems)
    videos: dict[str, Video] = {}
    for line, row in csv_rows(read_table_text(table), table, ("video_id", "query")):
        with problems.at(f"{table}, line {line}"):
            name = plain_name(safe_name(as_id(row.get("video_id"), "the video"), "the video"))
            if name in videos:
                raise InputError(f"video {name!r} has a sentence already")
            if name not in clips:
                raise InputError(f"video {name!r} has no folder in {folder / 'puppet_mask'}")
            if split and name not in splits:
                raise InputError(f"no <action>_test_split1.txt in {folder}/splits lists {name!r}")
            if not split or split in splits[name]:
                video = _video(folder, clips[name], as_sentence(row.get("query")))
                videos[name] = video if listed is None else _with_listed(video, listed[name])
    return problems.unless_any(list(videos.values()))


def _folder() -> Path:
    return benchmark_folder("jhmdb_sentences", "jhmdb-sentences", "jhmdb")


def _read_splits(folder: Path, problems: Problems) -> dict[str, tuple[str, ...]]:
    """By video, the sets that it is in."""
    marks: dict[str, str] = {}
    actions = {}  # Of the training clips.
    for path in sorted(folder.rglob(f"[!.]*{_SPLIT_FILE}")):
        for number, line in read_lines(path):
            with problems.at(f"{path}, line {number}"):
                if not (match := _SPLIT_LINE.fullmatch(line)):
                    raise InputError(f"it must be: <video>.avi 1 or 2, but is {line!r:.80}")
                name, mark = plain_name(match[1]), match[2]
                if marks.setdefault(name, mark) != mark:
                    raise InputError(f"video {name!r} is in both splits")
                if mark == "1":
                    actions[name] = path.name.removesuffix(_SPLIT_FILE)
    sets = {"0": (), "1": ("train", "fit"), "2": ("test",)}
    held_out = dict.fromkeys(_held_out(actions), ("train", "val"))
    return {name: held_out.get(name, sets[mark]) for name, mark in marks.items()}


def _held_out(actions: dict[str, str]) -> list[str]:
    """About a sixth of each action's clips. Those of one source look alike, and stay together."""
    sources = defaultdict(list)
    for name, action in actions.items():  # A clip is called <source>_<action>_<attributes>.
        sources[name.rsplit(f"_{action}_", 1)[0].lower()].append(name)
    room = Counter({x: ceil(n * _VAL_SHARE) for x, n in Counter(actions.values()).items()})
    chosen = []
    for source in sorted(sources, key=lambda source: (zlib.crc32(source.encode()), source)):
        if (needed := Counter(actions[name] for name in sources[source])) <= room:
            room -= needed
            chosen += sources[source]
    return chosen


def _read_frame_list(path: Path, problems: Problems) -> dict[str, set[int]] | None:
    """By video, the numbers of its scored frames, counted from 1. None without the file."""
    if not path.exists():
        return None
    listed = defaultdict(set)
    for number, row in enumerate(expect(parse_json(read_text(path), path), list, str(path))):
        with problems.at(f"{path}: entry {number}"):
            if len(expect(row, list, "it")) < 2:
                raise InputError("it must begin with a video and a frame's path")
            frame = PureWindowsPath(expect(row[1], str, "the frame's path")).stem
            listed[plain_name(as_id(row[0], "the video"))].add(as_number(frame, "the frame"))
    return listed


def _with_listed(video: Video, numbers: set[int]) -> Video:
    if not numbers:
        raise InputError(f"{FRAME_LIST} lists no frame of video {video.name!r}")
    if outside := numbers - set(range(1, len(video.frame_names) + 1)):
        raise InputError(
            f"{FRAME_LIST} lists frame {min(outside)} of video {video.name!r}, which has "
            f"{len(video.frame_names)} masks"
        )
    return replace(video, scored_frames=tuple(number - 1 for number in sorted(numbers)))


def _video(folder: Path, clip: Path, text: str) -> Video:
    """Frames past the last mask are left out."""
    masks = PuppetMasks.of(clip / "puppet_mask.mat")
    frames = [f"{number:05d}" for number in range(1, len(masks) + 1)]
    images = folder / "Rename_Images" / clip.parent.name / clip.name
    return Video(
        name=clip.name,
        frame_names=frames,
        file_names=frame_paths(images, frames, (".png", ".jpg")),
        objects=(VideoObject(_PERSON, masks),),
        sentences=(Sentence("0", text, (_PERSON,)),),
        fps=_FPS,
    )


@dataclass(frozen=True)
class PuppetMasks(LazyMasks):
    """The masks in a puppet_mask.mat. Each process parses the file once, when first asked."""

    source: str
    length: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> "PuppetMasks":
        with reading_masks(str(path)), path.open("rb") as file:
            # Given the whole file, SciPy unpacks it all, which takes seconds for the set.
            shape = _mask_shape(io.BytesIO(file.read(_HEAD_BYTES))) or _mask_shape(file)
            if len(shape) not in (2, 3) or not all(shape):
                raise InputError('it has no "part_mask" of [height, width, frames]')
            rle.check_size(shape[0], shape[1], "a mask")
            # MATLAB drops a last dimension of 1.
            return cls(str(path), (*shape, 1)[2], path.stat().st_mtime_ns)

    def __len__(self) -> int:
        return self.length

    def _item(self, frame: int) -> Rle | None:
        return _packed(self)[frame]


def _mask_shape(file: IO[bytes]) -> tuple[int, ...]:
    return {name: shape for name, shape, _ in whosmat(file)}.get("part_mask", ())


@lru_cache(maxsize=1024)  # All the clips, at about 10 kB each.
def _packed(masks: PuppetMasks) -> PackedMasks:
    with reading_masks(masks.source):
        pixels = np.atleast_3d(loadmat(masks.source, variable_names=["part_mask"])["part_mask"])
        frames = [rle.encode(pixels[..., frame] != 0) for frame in range(len(masks))]
        return PackedMasks.pack(frames, masks.source)
