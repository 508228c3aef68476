"""A folder of videos."""

import unicodedata
from collections import Counter
from pathlib import Path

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


def find_video(name: str, videos: dict[str, Path]) -> str | None:
    """The video that a table means, with or without its folder and extension."""
    last = name.replace("\\", "/").rstrip("/").rpartition("/")[2]
    for spelt in (str, folded):
        for key, path in videos.items():
            if spelt(last) in (spelt(key), spelt(path.name)):
                return key
    return None


def _is_output(folder: Path, output: Path) -> bool:
    return folder.resolve() == output.resolve() or any(
        (folder / each).exists() for each in (FILE_NAME, "preview.png")
    )


def folded(name: str) -> str:
    """As the most forgiving file system compares names."""
    return unicodedata.normalize("NFKC", name).casefold()
