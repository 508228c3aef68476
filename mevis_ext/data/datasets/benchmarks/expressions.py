"""`meta_expressions.json`, which MeViS, ReVOS and Ref-YouTube-VOS share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mevis_ext.common.checks import check_unique, expect
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_id,
    as_sentence,
    read_json,
    safe_name,
)
from mevis_ext.data.datasets.frame_files import as_on_disk, frame_paths, images_in, without_suffix
from mevis_ext.data.datasets.video import DEFAULT_FPS, Sentence, Video, VideoObject


@dataclass(frozen=True)
class Expression:
    """
    Attributes:
        entry: All its keys. Which of them name its objects depends on the benchmark.
        place: Its file, video and id, for messages.
    """

    id: str
    text: str
    entry: dict[str, Any]
    place: str


@dataclass(frozen=True)
class ListedVideo:
    """A video as the file lists it, before its masks are looked up."""

    name: str
    frame_names: list[str]
    file_names: list[str]
    fps: float
    expressions: list[Expression]

    def annotated(self, objects: list[VideoObject], sentences: list[Sentence]) -> Video:
        in_order = tuple(sorted(objects, key=lambda each: each.id))
        return Video(
            self.name, self.frame_names, self.file_names, in_order, tuple(sentences), self.fps
        )


def read_expressions(path: Path, images: Path, problems: Problems) -> list[ListedVideo]:
    """Args: images: The folder that holds a folder of frames for each video."""
    entries = expect(read_json(path).get("videos"), dict, f'{path}: "videos"')
    videos = []
    for name, entry in entries.items():
        place = f"{path}: video {name!r:.80}"
        with problems.at(place):
            folder = as_on_disk(images, *safe_name(name, "its name", nested=True).split("/"))
            frames = _frame_names(expect(entry, dict, "it").get("frames"), folder)
            listed = expect(entry.get("expressions"), dict, '"expressions"')
            expressions = list(_expressions(listed, place, problems))
            files = frame_paths(folder, frames)
            videos.append(ListedVideo(name, frames, files, _fps(entry), expressions))
    if not problems and not any(video.expressions for video in videos):
        raise InputError(f"{path} holds no sentence.")
    return videos


def _expressions(listed: dict[str, Any], video: str, problems: Problems) -> Iterator[Expression]:
    for key, entry in listed.items():
        place = f"{video}, sentence {key if key.isalnum() else repr(key):.80}"
        with problems.at(place):
            text = as_sentence(expect(entry, dict, "it").get("exp"))
            yield Expression(safe_name(key, "its id"), text, entry, place)


def _frame_names(listed: Any, folder: Path) -> list[str]:
    if not expect(listed, list, '"frames"'):
        raise InputError("it has no frames")
    names = [safe_name(without_suffix(as_id(each, "a frame")), "the frame") for each in listed]
    if not all(isinstance(each, str) for each in listed):
        # A number has lost its leading zeros. The files still have them, usually five digits.
        on_disk = {name.lstrip("0"): name for name in images_in(folder)}
        names = [
            name if isinstance(each, str) else on_disk.get(name.lstrip("0"), name.zfill(5))
            for name, each in zip(names, listed, strict=True)
        ]
    check_unique("frame", names)
    return names


def _fps(entry: dict[str, Any]) -> float:
    stated = entry.get("fps")
    try:
        fps = DEFAULT_FPS if stated is None else float(stated)
    except (TypeError, ValueError, OverflowError):
        fps = math.nan
    if not 0 < fps < math.inf:
        raise InputError(f'"fps" must be a positive number, but is {stated!r:.40}')
    return fps
