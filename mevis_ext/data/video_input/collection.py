"""A folder of videos."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from pathlib import Path, PureWindowsPath

from mevis_ext.data.datasets.frame_files import in_natural_order, is_litter
from mevis_ext.data.video_input.images import image_files
from mevis_ext.data.video_input.opening import name_of
from mevis_ext.structures.mask_json import FILE_NAME

# By name and not by content, so that a broken file is reported and not passed over.
VIDEO_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".qt", ".3gp", ".webm", ".mkv", ".avi", ".gif", ".mts", ".m2ts", ".ts",
    ".mpg", ".mpeg", ".vob", ".flv", ".wmv", ".asf", ".ogv", ".y4m", ".h264", ".hevc",
)  # fmt: skip


def videos_in(folder: Path, output: Path) -> dict[str, Path]:
    """Its video files and folders of frames, by the names of their results.

    Returns:
        Nothing for a folder that is itself one video's frames.
    """
    if not folder.is_dir():
        return {}
    paths = [folder / name for name in in_natural_order([x.name for x in folder.iterdir()])]
    paths = [each for each in paths if not is_litter(each.name)]
    files = [x for x in paths if x.suffix.lower() in VIDEO_SUFFIXES and not x.is_dir()]
    stems = {each.stem for each in files}
    # Cameras and downloaders put a picture beside each video.
    frames = [each for each in image_files(folder) if each.stem not in stems]
    inner = [x for x in paths if x.is_dir() and not _is_output(x, output) and image_files(x)]
    if frames and ((folder / FILE_NAME).exists() or len(frames) >= len(files or inner)):
        return {}
    names = {each: name_of(each) for each in (*files, *inner)}
    uses = Counter(map(folded, names.values()))
    return {name if uses[folded(name)] == 1 else path.name: path for path, name in names.items()}


def find_videos(written: Iterable[str], videos: dict[str, Path]) -> dict[str, str]:
    """The videos that a table's names mean, with or without their folders and extensions."""
    keys: dict[str, str] = {}
    for spelt in (folded, str):  # The very spelling counts before a like one.
        keys |= {spelt(x): key for key, path in reversed(videos.items()) for x in (key, path.name)}
    found, moved = {}, defaultdict[str, list[str]](list)
    for name in set(written):
        *folders, last = [name] if name in keys else PureWindowsPath(name).parts or [name]
        if key := keys.get(last) or keys.get(folded(last)):
            if _lies_in(videos[key], folders):
                found[name] = key
            elif PureWindowsPath(name).anchor and not _local(folders).exists():
                moved[key].append(name)
    # A table from another machine. Its paths say no more than their last folder, if they agree.
    for key, names in moved.items():
        (folder, *others) = {PureWindowsPath(each).parent for each in names}
        if not others and _lies_in(videos[key], [folder.name]):
            found |= dict.fromkeys(names, key)
    return found


def _lies_in(video: Path, folders: Sequence[str]) -> bool:
    """Whether these are the innermost folders of its path, or lead to its folder."""
    own, named = Path(os.path.abspath(video)).parent, list(dropwhile("..".__eq__, folders))
    ends = (each.parts[len(each.parts) - len(named) :] for each in (own, own.resolve()))
    if any(list(map(folded, end)) == list(map(folded, named)) for end in ends):
        return True
    return _local(folders).resolve() == own.resolve()


def _local(folders: Sequence[str]) -> Path:
    return Path(os.path.expanduser(PureWindowsPath(*folders).as_posix()))


def _is_output(folder: Path, output: Path) -> bool:
    return folder.resolve() == output.resolve() or any(
        (folder / each).exists() for each in (FILE_NAME, "preview.png")
    )


def folded(name: str) -> str:
    """As the most forgiving file system compares names."""
    return unicodedata.normalize("NFKC", name).casefold()
