"""Labels in the layouts of data sets and annotation tools, each a folder with its frames."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_folder, atomic_path
from mevis_ext.common.json_stream import stream_json
from mevis_ext.common.progress import StageProgress
from mevis_ext.data.datasets.annotation_files import safe_name
from mevis_ext.data.datasets.mask_images import as_label
from mevis_ext.inference.exports.cvat import write_cvat
from mevis_ext.inference.exports.matte import Matte
from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures import rle

# The formats whose labels are one file, which may be asked for alone.
_FILES = {"coco": ".json", "ytvis": ".json", "mot": ".txt", "cvat": ".xml"}


class Layout:
    """The folder that is being filled.

    Attributes:
        labels: The file of labels, in a format that has only one.
    """

    def __init__(self, saved: SavedResult, root: Path, progress: StageProgress | None) -> None:
        """Args: progress: None to leave the frames out."""
        self.saved, self.root, self._progress = saved, root, progress
        self.name = safe_name(saved.masks.name, "the video's name")
        self.frames = [safe_name(each, "the frame") for each in saved.masks.frame_names]
        self.height, self.width = saved.masks.size
        self.categories = sorted({each.category for each in saved.instances})
        self.labels = root

    @property
    def fps(self) -> float | None:
        times = self.saved.masks.times
        return round((len(times) - 1) / (times[-1] - times[0]), 3) if times[-1] > times[0] else None

    def file(self, name: str) -> Path:
        self.labels = self.root / name
        self.labels.parent.mkdir(parents=True, exist_ok=True)
        return self.labels

    def save_frames(self, folder: str, names: Sequence[str]) -> None:
        for index, pixels, _ in self.saved.frames(self._progress) if self._progress else ():
            path = self.file(f"{folder}/{names[index]}.jpg")
            Image.fromarray(pixels).save(path, quality=95, subsampling=0)

    def coco_categories(self) -> list[dict[str, Any]]:
        names = enumerate(self.categories, 1)
        return [{"id": number, "name": name, "supercategory": ""} for number, name in names]


def write(
    saved: SavedResult, format: str, path: Path, matte: Matte | None, progress: StageProgress
) -> None:
    """Args: path: A folder, a .zip of one, or the file of labels alone."""
    if matte not in (None, Matte()):
        raise InputError("--feather, --grow, --invert and --hard are for cutout and blur.")
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix not in (".zip", *_FILES.values()):
        with atomic_folder(path) as folder:
            WRITERS[format](Layout(saved, folder, progress))
        return
    if suffix not in (".zip", _FILES.get(format)):
        alone = f", or a {_FILES[format]} file for the labels alone" if format in _FILES else ""
        raise InputError(f"{format} cannot be written as {suffix}. Give a folder or a .zip{alone}.")
    with ExitStack() as stack:
        partial = stack.enter_context(atomic_path(path))
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=path.parent)))
        layout = Layout(saved, root, progress if suffix == ".zip" else None)
        WRITERS[format](layout)
        if suffix != ".zip":
            layout.labels.rename(partial)
            return
        with ZipFile(partial, "w") as archive:
            for file in sorted(root.rglob("*")):
                archive.write(file, file.relative_to(root))


def _coco(out: Layout) -> None:
    out.save_frames("images/default", out.frames)
    images = (
        {"id": number, "file_name": f"{name}.jpg", "height": out.height, "width": out.width}
        for number, name in enumerate(out.frames, 1)
    )
    seen = ((each, *found) for each in out.saved.instances for found in each.masks.seen())
    annotations = (
        {
            "id": number,
            "image_id": frame + 1,
            "category_id": out.categories.index(each.category) + 1,
            "segmentation": mask,
            "area": rle.area(mask),
            "bbox": _xywh(mask),
            "iscrowd": 0,
            "attributes": {"track_id": each.number, "sentence": each.sentences[0].text},
        }
        for number, (each, frame, mask) in enumerate(seen, 1)
    )
    content = {"images": images, "annotations": annotations, "categories": out.coco_categories()}
    stream_json(out.file("annotations/instances_default.json"), _header(out) | content)


def _ytvis(out: Layout) -> None:
    out.save_frames(f"JPEGImages/{out.name}", out.frames)
    size = {"height": out.height, "width": out.width}
    files = [f"{out.name}/{name}.jpg" for name in out.frames]
    annotations = (
        {
            "id": each.number,
            "video_id": 1,
            "category_id": out.categories.index(each.category) + 1,
            # Its loaders take only uncompressed runs.
            "segmentations": [
                mask and {"size": mask["size"], "counts": rle.run_lengths(mask).tolist()}
                for mask in each.masks
            ],
            "bboxes": [mask and _xywh(mask) for mask in each.masks],
            "areas": [mask and rle.area(mask) for mask in each.masks],
            "iscrowd": 0,
            "length": 1,
            **size,
        }
        for each in out.saved.instances
    )
    videos = [{"id": 1, "length": len(files), "file_names": files, **size}]
    content = {"videos": videos, "annotations": annotations, "categories": out.coco_categories()}
    stream_json(out.file("instances.json"), _header(out) | content)


def _mot(out: Layout) -> None:
    """MOTChallenge counts frames and pixels from 1."""
    out.save_frames("img1", [f"{number + 1:06d}" for number in range(len(out.frames))])
    facts = {"name": out.name, "imDir": "img1", "frameRate": max(1, round(out.fps or 1))}
    facts |= {"seqLength": len(out.frames), "imWidth": out.width, "imHeight": out.height}
    lines = ["[Sequence]", *(f"{key}={value}" for key, value in facts.items()), "imExt=.jpg"]
    _write_lines(out.file("seqinfo.ini"), lines)
    _write_lines(out.file("gt/labels.txt"), out.categories)
    rows = (
        (frame + 1, each.number, x + 1, y + 1, w, h, 1, out.categories.index(each.category) + 1, 1)
        for frame in range(len(out.frames))
        for each, mask in out.saved.seen_in(frame)
        for x, y, w, h in [_xywh(mask)]
    )
    _write_lines(out.file("gt/gt.txt"), (",".join(map(str, row)) for row in rows))


def _cvat(out: Layout) -> None:
    names = [f"frame_{number:06d}" for number in range(len(out.frames))]
    out.save_frames("images", names)
    write_cvat(out.file("annotations.xml"), out.saved, out.categories)


def _davis(out: Layout) -> None:
    """A pixel has one object there, so a smaller one lies in front, as a hat on its wearer."""
    as_label(len(out.saved.instances) or 1)
    out.save_frames(f"JPEGImages/480p/{out.name}", out.frames)
    # The palette of PASCAL VOC: the bits of a number go to red, green and blue in turn.
    bits = np.arange(256)[:, None] >> np.arange(9) & 1
    palette = (bits.reshape(256, 3, 3) << np.array([[7], [6], [5]])).sum(1).astype(np.uint8)
    for frame, name in enumerate(out.frames):
        labels = np.zeros((out.height, out.width), np.uint8)
        for each, mask in sorted(out.saved.seen_in(frame), key=lambda seen: -rle.area(seen[1])):
            labels[rle.decode(mask)] = each.number
        image = Image.fromarray(labels)
        image.putpalette(palette.tobytes())
        image.save(out.file(f"Annotations/480p/{out.name}/{name}.png"))
    _write_lines(out.file("ImageSets/2017/val.txt"), [out.name])


def _mevis(out: Layout) -> None:
    out.save_frames(f"JPEGImages/{out.name}", out.frames)
    expressions = {
        sentence.id: {"exp": sentence.text, "obj_id": numbers, "anno_id": numbers}
        for sentence in out.saved.sentences
        for numbers in [[each.number for each in out.saved.instances if sentence in each.sentences]]
    }
    video = {"vid_id": 0, "frames": out.frames, "expressions": expressions}
    video |= {"fps": out.fps} if out.fps else {}
    stream_json(out.file("meta_expressions.json"), {"videos": {out.name: video}})
    masks = {str(each.number): each.masks for each in out.saved.instances}
    stream_json(out.file("mask_dict.json"), masks)


WRITERS = {"coco": _coco, "ytvis": _ytvis, "mot": _mot, "cvat": _cvat, "davis": _davis}
WRITERS |= {"mevis": _mevis}


def _header(out: Layout) -> dict[str, Any]:
    return {"info": {"description": f"{out.name}, model-labelled by mevis_ext"}, "licenses": []}


def _xywh(mask: rle.Rle) -> list[int]:
    x0, y0, x1, y1 = rle.bounding_box(mask)
    return [x0, y0, x1 - x0, y1 - y0]


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
