"""Finding a video's frames on disk, whatever their extension."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

# In order of preference, where a frame is there in several formats.
FRAME_SUFFIXES = (
    ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif", ".avif",
)  # fmt: skip
_DECIMAL = re.compile(r"(\d+)(?:[.,](\d+))?")


def is_litter(name: str) -> bool:
    """Whether a file manager, not the user, put this file or folder there."""
    return name.startswith(".") or name == "__MACOSX"


def plain_name(name: str) -> str:
    """One spelling for each accented letter, and for every width of space."""
    return name if name.isascii() else re.sub(r"\s", " ", unicodedata.normalize("NFC", name))


def as_on_disk(folder: Path, *names: str) -> Path:
    """The path, with each name as the system that wrote the file spelt it."""
    for name in names:
        may_vary = (not name.isascii() or " " in name) and not os.path.lexists(folder / name)
        alike = (x for x in folder.glob("*") if plain_name(x.name) == plain_name(name))
        folder = next(alike, folder / name) if may_vary else folder / name
    return folder


def without_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if f"{dot}{suffix}".lower() in FRAME_SUFFIXES and stem else name


def images_in(folder: Path, suffixes: Sequence[str] = FRAME_SUFFIXES) -> dict[str, str]:
    """File names by frame name. A folder that is missing has none."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return {}
    return {
        name[: -len(suffix)]: name
        for suffix in reversed(suffixes)
        for name in names
        if name.lower().endswith(suffix) and not is_litter(name)
    }


def frame_paths(
    folder: Path, frames: Sequence[str], suffixes: Sequence[str] = FRAME_SUFFIXES
) -> list[str]:
    """A frame that is missing gets its usual path: scoring needs no frames."""
    found, prefix = images_in(folder, suffixes), os.path.join(folder, "")
    found = {plain_name(frame): name for frame, name in found.items()} | found
    names = (found.get(x) or found.get(plain_name(x)) or x + suffixes[0] for x in frames)
    return [prefix + name for name in names]


def in_natural_order(frames: Sequence[str]) -> list[str]:
    """Frame 9 before frame 10, and 0.25 before 0.5."""
    # `natsort` would renumber the frames of some folders: it puts "a1" before "a-1".
    fractions = {each for name in frames for _, each in _DECIMAL.findall(name) if each}
    # No program writes both 1.9 and 1.10 for seconds. Those count frames after a dot.
    counts = len(set(map(len, fractions))) > 1 and any(re.fullmatch(r"\d+0", x) for x in fractions)

    def padded(number: re.Match[str]) -> str:
        fraction = number[2] or ""
        return number[1].zfill(20) + (fraction.zfill(20) if counts else fraction.ljust(20, "0"))

    return sorted(frames, key=lambda name: _DECIMAL.sub(padded, name))
