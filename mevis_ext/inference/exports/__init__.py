"""From saved results to finished videos or to labels, with no model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.inference.export_choices import FORMATS
from mevis_ext.inference.exports import labels, videos
from mevis_ext.inference.exports.collection import find_results
from mevis_ext.inference.exports.labels.classes import ClassList
from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.saved import SavedResult

__all__ = ["FORMATS", "Matte", "SavedResult", "export", "find_results"]

Result = SavedResult | str | Path


def export(
    result: Result | Sequence[Result],
    format: str,
    output: str | Path,
    matte: Matte | None = None,
    progress: StageProgress = no_progress,
    *,
    shape: str | None = None,
    every: int = 1,
    classes: Sequence[str] = (),
    note: Callable[[str], object] = no_progress,
) -> Path:
    """Writes the whole export or nothing, and returns its path.

    Args:
        result: A video's folder as `save_outputs` wrote it, some of its sentences, a folder of
            such folders, or a list of any of these.
        matte: For a cut-out or a blur.
        shape: "mask", "box" or "ellipse". By default the mask, if the format holds masks.
        every: For labels: take only the first of so many frames.
        classes: For labels: the classes to keep, in the order of their ids.
        note: Is told where those do not fit the results.
    """
    check_choice("the format", format, FORMATS)
    given = [result] if isinstance(result, Result) else list(result)
    results = [each for each in given if isinstance(each, SavedResult)]
    results += find_results(each for each in given if not isinstance(each, SavedResult))
    if not results:
        raise InputError("no result was given.")
    path, matte = Path(output).expanduser(), matte or Matte()
    for each in results:
        each.check_output(path)
    if format != "blur" and matte != replace(matte, fill=Matte.fill, hold=Matte.hold):
        raise InputError("--fill and --hold are for blur.")
    if format in videos.FORMATS:
        if every != 1 or classes:
            raise InputError("--every and --classes are for labels.")
        videos.write(results, format, path, progress, shape or "mask", matte)
    elif matte != Matte():
        raise InputError("--feather, --grow, --invert and --hard are for cutout and blur.")
    else:
        listed = ClassList(results, classes)
        labels.write(results, format, path, progress, shape, every, listed)
        for text in listed.notes():
            note(text)
    return path
