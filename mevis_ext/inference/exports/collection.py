"""The results in some folders, and a distinct name for each."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from mevis_ext.common.checks import naming
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import safe_name
from mevis_ext.data.datasets.frame_files import in_natural_order, is_litter
from mevis_ext.data.video_input.collection import folded
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures.mask_json import FILE_NAME

_UNPORTABLE = re.compile(r"(?<=^.):|^\s|\s$|[\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NAME_BYTES = 200  # Of the 255 that a file's name may have. A frame's number is added.


def find_results(
    paths: Iterable[str | Path], sentences: Sequence[str] = (), video: str | Path | None = None
) -> list[SavedResult]:
    """Each result once, from results' folders and from folders that hold them at any depth.

    Args:
        video: As in `SavedResult`. For several results, a folder that their videos have moved to.
    """
    records: dict[Path, Path] = {}
    for path in (Path(each).expanduser() for each in paths):
        if not (found := [path] if path.is_file() else list(_records_in(path, set()))):
            raise InputError(f"{path} holds no {FILE_NAME}.")
        for each in found:
            records.setdefault(each.resolve(), each)
    if len(records) == 1 or video is None:
        return [SavedResult(each, sentences, video) for each in records.values()]
    if not (folder := Path(video).expanduser()).is_dir():
        raise InputError(f"for several results, --video must be a folder, but is {folder}.")
    results = [SavedResult(each, sentences) for each in records.values()]
    for saved in results:
        _follow_video(saved, folder)
    return results


def distinct_names(results: Sequence[SavedResult]) -> list[str]:
    """The videos' names. Where two are alike, those of the results' folders come before them."""
    folders = [Path(os.path.abspath(each.record)).parent for each in results]
    uses = Counter(folded(each.masks.name) for each in results)
    root, names, taken = os.path.commonpath(folders), [], set[str]()
    for saved, folder in zip(results, folders, strict=True):
        name = saved.masks.name
        if uses[folded(name)] > 1:
            name = "_".join(folder.relative_to(root).parts) or name
        name = portable(name)
        for each in chain([name], (f"{name}-{number}" for number in count(2))):
            # In one folder, frame "b_c" of "a" and frame "c" of "a_b" would be one file.
            files = {folded(each), *(folded(f"{each}_{x}") for x in saved.masks.frame_names)}
            if taken.isdisjoint(files):
                break
        taken |= files
        with naming(saved.record):
            names.append(safe_name(each, "the video's name"))
    return names


def portable(name: str) -> str:
    """A file's name, with "_" for what would be a drive, a folder or a line's end to a reader."""
    whole = _UNPORTABLE.sub("_", name).encode()
    return whole[:_NAME_BYTES].decode(errors="ignore")


def check_videos(results: Sequence[SavedResult]) -> None:
    """Opens their videos before any is exported, and names all that are missing or have changed."""
    faults = []
    for each in results:
        try:
            each.source  # noqa: B018
        except InputError as error:
            faults.append(f"{each.record.parent}: {error}" if len(results) > 1 else str(error))
    if faults:
        raise InputError("\n".join(faults))


def _records_in(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if os.path.lexists(folder / FILE_NAME):
        yield folder / FILE_NAME
    elif folder.is_dir() and folder.resolve() not in visited:  # A link may lead in a circle.
        visited.add(folder.resolve())
        inner = (each.name for each in os.scandir(folder) if each.is_dir())
        for name in in_natural_order(sorted(each for each in inner if not is_litter(each))):
            yield from _records_in(folder / name, visited)


def _follow_video(saved: SavedResult, folder: Path) -> None:
    """To the file or folder in `folder` that has its video's name and content, if there is one."""
    if origin := saved.masks.origin:
        for path in sorted(folder.rglob(glob.escape(Path(origin.path).name))):
            with suppress(InputError):
                saved.move_video(path)
                return
