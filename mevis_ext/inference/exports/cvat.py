"""CVAT's XML 1.1 for images. Its format for video has no tracks of masks, so a group stands in."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures import rle


def write_cvat(path: Path, saved: SavedResult, categories: Sequence[str]) -> None:
    """A frame at a time, as the tree of a long video would fill the memory."""
    with open(path, "wb") as file:
        file.write(b"<?xml version='1.0' encoding='utf-8'?>\n<annotations>\n")
        for element in _elements(saved, categories):
            indent(element, level=1)
            file.writelines([b"  ", tostring(element, "utf-8"), b"\n"])
        file.write(b"</annotations>")


def _elements(saved: SavedResult, categories: Sequence[str]) -> Iterator[Element]:
    head, count = _with_texts(Element("annotations"), version="1.1"), len(saved.masks.frame_names)
    task = SubElement(SubElement(head, "meta"), "task")
    _with_texts(task, name=saved.masks.name, size=count, mode="annotation")
    labels = SubElement(task, "labels")
    for category in categories:
        label = _with_texts(SubElement(labels, "label"), name=category, type="any")
        attribute = SubElement(SubElement(label, "attributes"), "attribute")
        _with_texts(attribute, name="sentence", mutable=False, input_type="text")
        _with_texts(attribute, default_value="", values="")
    yield from head
    yield from (_image(saved, frame) for frame in range(count))


def _image(saved: SavedResult, frame: int) -> Element:
    (height, width), name = saved.masks.size, f"frame_{frame:06d}.jpg"
    image = Element("image", id=str(frame), name=name, width=str(width), height=str(height))
    for each, mask in saved.seen_in(frame):
        x0, y0, x1, y1 = rle.bounding_box(mask)
        # Its runs go along the rows of the box.
        runs = rle.run_lengths(rle.encode(rle.decode(mask)[y0:y1, x0:x1].T))
        shape = _child(
            image,
            "mask",
            label=each.category,
            source="auto",
            occluded=0,
            rle=", ".join(map(str, runs)),
            left=x0,
            top=y0,
            width=x1 - x0,
            height=y1 - y0,
            z_order=0,
            group_id=each.number,
        )
        _child(shape, "attribute", name="sentence").text = each.sentences[0].text
    return image


def _child(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})


def _with_texts(parent: Element, **texts: object) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent
