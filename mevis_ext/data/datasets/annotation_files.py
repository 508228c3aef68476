"""Reading annotation files as people have them, and collecting what is wrong with them."""

import os
import reprlib
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mevis_ext.common.checks import expect, parse_json, repeated
from mevis_ext.common.errors import InputError
from mevis_ext.common.text import read_text, without_control_codes
from mevis_ext.data.datasets.video import Video

_LISTED_PROBLEMS = 20


class BrokenDataset(InputError):
    """Every fault in a set's annotations, and the rest of the set for `mevis check` to go on."""

    def __init__(self, problems: Sequence[str], videos: Sequence[Video] = ()) -> None:
        super().__init__(list_problems(problems))
        self.problems, self.videos = problems, videos

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems,)


class Problems(list[str]):
    """Lets a reader go on past a bad entry, so that one run finds them all."""

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """An `InputError` ends the block, and is noted as a fault of `place`."""
        try:
            yield
        except InputError as error:
            self.append(f"{place}: {str(error).rstrip('.')}.")

    def unless_any(self, videos: list[Video]) -> list[Video]:
        if self:
            raise BrokenDataset(self, videos)
        return videos


def list_problems(problems: Sequence[str]) -> str:
    if len(problems) == 1:
        return problems[0]
    lines = [f"{len(problems):,} problems:", *problems[:_LISTED_PROBLEMS]]
    if len(problems) > _LISTED_PROBLEMS:
        lines.append(f"... and {len(problems) - _LISTED_PROBLEMS:,} more.")
    return "\n  ".join(lines)


def benchmark_folder(*spellings: str) -> Path:
    """A benchmark's folder under the root, by any of its usual names and in any letter case."""
    root = Path(os.environ.get("DETECTRON2_DATASETS") or "datasets").expanduser()
    present = {path.name.lower(): path for path in sorted(root.glob("*"))}
    return next((present[name] for name in spellings if name in present), root / spellings[0])


def describe_layout(folder: Path, *parts: str) -> str:
    return "\n".join(f"  {folder}/{part}" for part in parts)


def first_existing(paths: Sequence[Path], layout: str) -> Path:
    """Args: layout: What the data set should look like, for the message if none exists."""
    for path in paths:
        if path.exists():
            return path
    raise InputError(
        f"{paths[0].absolute()} does not exist. The expected layout is:\n{layout}\n"
        "Built-in data sets lie under $DETECTRON2_DATASETS (by default ./datasets): "
        "see datasets/README.md."
    )


def read_json(path: Path) -> dict[str, Any]:
    """A file that holds one JSON object."""
    content = parse_json(read_text(path), path, object_pairs_hook=_without_repeats)
    return expect(content, dict, str(path))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError(f"the key {repeated([key for key, _ in pairs])!r} comes twice")
    return entries


def as_id(value: Any, what: str) -> str:
    """One spelling for 7, 7.0 and "7"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | str) or not str(value).strip():
        raise InputError(f"{what} must be a whole number or text, but is {reprlib.repr(value)}")
    return str(value).strip()


def as_ids(value: Any, what: str) -> list[str]:
    """A list of ids. One id alone stands for a list of one."""
    return [as_id(each, what) for each in (value if isinstance(value, list) else [value])]


def as_number(value: Any, what: str) -> int:
    digits = as_id(value, what).removesuffix(".0")  # As pandas writes a column with a gap.
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
        raise InputError(f"{what} must be a whole number, but is {reprlib.repr(value)}")
    return int(digits)


def as_sentence(value: Any) -> str:
    if not (text := tidy_text(expect(value, str, "the sentence"))):
        raise InputError("the sentence is empty")
    return text


def tidy_text(text: str) -> str:
    """Lower case, single spaces, and one spelling for each accented letter."""
    # JSON can spell half a surrogate pair, which no tokenizer or file takes.
    whole = without_control_codes(text).encode("utf-8", "replace").decode()
    return " ".join(unicodedata.normalize("NFC", whole).lower().split())


def safe_name(name: str, what: str, nested: bool = False) -> str:
    """Refuses a name that, as part of a path, could lead out of its folder.

    Args:
        nested: It may have several parts, as ReVOS's "MOSE/train/0a1b" has.
    """
    for part in name.split("/") if nested else [name]:
        is_drive = part[1:2] == ":"
        if not part.strip(". ") or is_drive or "/" in part or "\\" in part:
            raise InputError(f"{what} {name!r:.80} could lead outside its folder")
        # Not `isprintable`, which refuses the narrow space in the name of a macOS recording.
        if (
            any(unicodedata.category(each) in ("Cc", "Cs") for each in part)
            or len(part.encode()) > 240
        ):
            raise InputError(f"{what} {name!r:.80} cannot be the name of a file")
    return name
