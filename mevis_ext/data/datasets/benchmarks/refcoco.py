"""RefCOCO, RefCOCO+ and RefCOCOg. Each photograph is a video of one frame."""

import io
import pickle
from collections import defaultdict
from pathlib import Path, PurePath
from typing import Any, ClassVar, NoReturn

from mevis_ext.common.checks import expect, repeated
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import (
    Problems,
    as_id,
    as_number,
    as_sentence,
    benchmark_folder,
    describe_layout,
    first_existing,
    read_json,
    safe_name,
)
from mevis_ext.data.datasets.frame_files import images_in
from mevis_ext.data.datasets.masks import LazyMasks, PackedMasks, PolygonMask
from mevis_ext.data.datasets.video import Sentence, Video, VideoObject
from mevis_ext.structures import rle

SPLITS = {
    "refcoco": ("train", "val", "testA", "testB"),
    "refcoco+": ("train", "val", "testA", "testB"),
    "refcocog": ("train", "val", "test"),
}
# Each file is named for whose division into splits it holds.
_REFS = {"refcoco": "refs(unc).p", "refcoco+": "refs(unc).p", "refcocog": "refs(umd).p"}

# Entries of instances.json by id.
_Index = dict[int, dict[str, Any]]


def load_disjoint_train(name: str) -> list[Video]:
    """A training split, less every image that any of the three sets validates or tests on."""
    held_out, problems = set(), Problems()
    for refs_file in map(_refs_file, SPLITS):
        for number, ref in enumerate(expect(_read_pickle(refs_file), list, str(refs_file))):
            with problems.at(f"{refs_file}: entry {number}"):
                if expect(expect(ref, dict, "it").get("split"), str, '"split"') != "train":
                    held_out.add(str(as_number(ref.get("image_id"), '"image_id"')))
    return problems.unless_any([x for x in load_refcoco(name, "train") if x.name not in held_out])


def load_refcoco(name: str, split: str) -> list[Video]:
    refs_file = _refs_file(name)
    instances_file = first_existing([refs_file.parent / "instances.json"], _layout(name))
    instances, problems = read_json(instances_file), Problems()
    images = _index(instances, "images", instances_file, problems)
    annotations = _index(instances, "annotations", instances_file, problems)
    by_image: dict[int, _Index] = defaultdict(dict)
    for number, annotation in annotations.items():
        with problems.at(f"{instances_file}: annotation {number}"):
            by_image[as_number(annotation.get("image_id"), '"image_id"')][number] = annotation

    sentences: dict[int, list[Sentence]] = defaultdict(list)
    for number, ref in enumerate(expect(_read_pickle(refs_file), list, str(refs_file))):
        with problems.at(f"{refs_file}: entry {number}"):
            if expect(expect(ref, dict, "it").get("split"), str, '"split"') == split:
                image_id, found = _sentences(ref, images, by_image)
                sentences[image_id] += found

    folder = benchmark_folder("coco") / "train2014"
    on_disk, videos = images_in(folder), []
    for image_id, found in sentences.items():
        with problems.at(f"{instances_file}: image {image_id}"):
            if (twice := repeated([sentence.id for sentence in found])) is not None:
                raise InputError(f"{refs_file.name} gives it two sentences with the id {twice}")
            image = images[image_id]
            file_name = safe_name(expect(image.get("file_name"), str, '"file_name"'), "its file")
            stem = PurePath(file_name).stem
            path = str(folder / on_disk.get(stem, file_name))
            objects = _objects(image, by_image[image_id], found, str(instances_file))
            videos.append(
                Video(str(image_id), [stem], [path], objects, tuple(found), is_still=True)
            )
    return problems.unless_any(videos)


def _layout(name: str) -> str:
    files = f"{name}/{_REFS[name]}", f"{name}/instances.json"
    return describe_layout(benchmark_folder("coco"), "train2014/<image>.jpg", *files)


def _refs_file(name: str) -> Path:
    coco = benchmark_folder("coco")
    return first_existing([top / name / _REFS[name] for top in (coco, coco.parent)], _layout(name))


def _index(instances: dict[str, Any], key: str, path: Path, problems: Problems) -> _Index:
    index: _Index = {}
    for number, entry in enumerate(expect(instances.get(key), list, f'{path}: "{key}"')):
        with problems.at(f'{path}: entry {number} of "{key}"'):
            entry_id = as_number(expect(entry, dict, "it").get("id"), '"id"')
            if index.setdefault(entry_id, entry) != entry:
                raise InputError(f"its id {entry_id} is also another entry's")
    return index


def _sentences(
    ref: dict[str, Any], images: _Index, by_image: dict[int, _Index]
) -> tuple[int, list[Sentence]]:
    image_id, target = (as_number(ref.get(key), f'"{key}"') for key in ("image_id", "ann_id"))
    if image_id not in images or target not in by_image[image_id]:
        raise InputError(
            f"it names ann_id {target} of image {image_id}, which instances.json lacks"
        )
    sentences = []
    for entry in expect(ref.get("sentences"), list, '"sentences"'):
        key = safe_name(as_id(expect(entry, dict, "a sentence").get("sent_id"), "sent_id"), "id")
        sentences.append(
            Sentence(key, as_sentence(entry.get("sent") or entry.get("raw")), (target,))
        )
    return image_id, sentences


def _objects(
    image: dict[str, Any], annotations: _Index, sentences: list[Sentence], source: str
) -> tuple[VideoObject, ...]:
    """Also the objects that no sentence names: the tracker has to find them all."""
    sides = [as_number(image.get(key), f'"{key}"') for key in ("height", "width")]
    size = rle.mask_size({"size": sides})
    named = {target for sentence in sentences for target in sentence.object_ids or ()}
    return tuple(
        VideoObject(key, _mask(entry.get("segmentation"), size, f"annotation {key} in {source}"))
        for key, entry in sorted(annotations.items())
        if key in named or entry.get("iscrowd") in (None, 0, "0")
    )


def _mask(segmentation: Any, size: tuple[int, int], source: str) -> LazyMasks:
    if isinstance(segmentation, dict):
        return PackedMasks.pack([segmentation], source)
    return PolygonMask.pack(segmentation, size, source)


class _PlainDataUnpickler(pickle._Unpickler):
    """Builds lists, dicts, strings and numbers, and can call nothing.

    It extends the unpickler written in Python, because the one in C allocates whatever a
    damaged index asks for.
    """

    dispatch: ClassVar[dict[int, Any]] = {
        code: action
        for code, action in pickle._Unpickler.dispatch.items()
        if code != pickle.BYTEARRAY8[0]
    }

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for the code {module}.{name}")


def _read_pickle(path: Path) -> Any:
    content = path.read_bytes()
    if content.startswith(b"(l"):  # The text protocol, whose line ends Git may have changed.
        content = content.replace(b"\r\n", b"\n")
    try:
        # Python 2 wrote the published files.
        return _PlainDataUnpickler(io.BytesIO(content), encoding="latin-1").load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        cause = str(error)[:200] or "it ends early"
        raise InputError(f"{path} is not a pickle of plain data: {cause}.") from None
