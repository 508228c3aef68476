"""Labels in the layouts of data sets and annotation tools, each a folder with its frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_folder, atomic_path
from mevis_ext.common.options import check_choice
from mevis_ext.common.partials import partial_beside
from mevis_ext.common.progress import StageProgress
from mevis_ext.inference.exports.collection import check_videos
from mevis_ext.inference.exports.labels.classes import ClassList
from mevis_ext.inference.exports.labels.coco import write_coco, write_ytvis
from mevis_ext.inference.exports.labels.cvat import write_cvat
from mevis_ext.inference.exports.labels.dataset import Dataset
from mevis_ext.inference.exports.labels.davis import write_davis, write_mevis
from mevis_ext.inference.exports.labels.layout import Layout
from mevis_ext.inference.exports.labels.mot import write_mot
from mevis_ext.inference.exports.labels.yolo import write_yolo
from mevis_ext.inference.exports.saved import SavedResult


@dataclass(frozen=True)
class Format:
    """Attributes: suffix: Where the labels are one file, which may be asked for alone."""

    write: Callable[[Dataset, Layout], None]
    suffix: str | None = None
    shapes: tuple[str, ...] = ("mask",)


FORMATS = {
    "coco": Format(write_coco, ".json", ("mask", "box")),
    "yolo": Format(write_yolo, None, ("mask", "box")),
    "ytvis": Format(write_ytvis, ".json"),
    "mot": Format(write_mot, ".txt", ("box",)),
    "cvat": Format(write_cvat, ".xml", ("mask", "box")),
    "davis": Format(write_davis),
    "mevis": Format(write_mevis),
}


def write(
    results: Sequence[SavedResult],
    name: str,
    path: Path,
    progress: StageProgress,
    shape: str | None,
    every: int,
    classes: ClassList,
) -> None:
    """Args: name: The format's. path: A folder, a .zip of one, or the file of labels alone."""
    format, suffix = FORMATS[name], "" if path.is_dir() else path.suffix.lower()
    shape = check_choice(f"the shape for {name}", shape or format.shapes[0], format.shapes)
    dataset = Dataset(results, classes, every, shape == "box")
    is_alone = suffix in {each.suffix for each in FORMATS.values()}
    own = None if name == "mot" and len(results) > 1 else format.suffix  # It has a file a video.
    if is_alone and suffix != own:
        what = name if own == format.suffix else f"{name} of several videos"
        alone = f", or a {own} file for the labels alone" if own else ""
        raise InputError(f"{what} cannot be written as {suffix}. Give a folder or a .zip{alone}.")
    if not is_alone:
        check_videos(results)
    if not is_alone and suffix != ".zip":
        with atomic_folder(path) as folder:
            format.write(dataset, Layout(folder, dataset, progress))
        return
    with atomic_path(path) as partial, partial_beside(path) as root:
        layout = Layout(root, dataset, None if is_alone else progress)
        format.write(dataset, layout)
        if is_alone:
            layout.last_file.rename(partial)
            return
        with ZipFile(partial, "w") as archive:
            for file in sorted(root.rglob("*")):
                archive.write(file, file.relative_to(root))
