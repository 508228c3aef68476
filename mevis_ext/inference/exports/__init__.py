"""From a saved result to a finished video or to labels, with no model."""

from pathlib import Path

from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.inference.exports import labels, videos
from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.saved import SavedResult

__all__ = ["FORMATS", "Matte", "SavedResult", "export"]

FORMATS = (*labels.WRITERS, *videos.WRITERS)


def export(
    result: SavedResult | str | Path,
    format: str,
    output: str | Path,
    matte: Matte | None = None,
    progress: StageProgress = no_progress,
) -> Path:
    """Writes the whole export or nothing, and returns its path.

    Args:
        result: A video's folder as `save_outputs` wrote it, or some of its sentences.
        matte: For a cut-out or a blur.
    """
    check_choice("the format", format, FORMATS)
    saved = result if isinstance(result, SavedResult) else SavedResult(result)
    path = Path(output).expanduser()
    saved.check_output(path)
    if format in videos.WRITERS:
        videos.WRITERS[format](saved, path, matte or Matte(), progress)
    else:
        labels.write(saved, format, path, matte, progress)
    return path
