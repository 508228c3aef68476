"""CVAT's XML 1.1 for images. Its format for video has no tracks of masks, so a group stands in."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mevis_ext.inference.exports.saved import SavedResult
from mevis_ext.structures import rle


def cvat_xml(saved: SavedResult, categories: Sequence[str]) -> bytes:
    (height, width), count = saved.masks.size, len(saved.masks.frame_names)
    root = _with_texts(Element("annotations"), version="1.1")
    task = SubElement(SubElement(root, "meta"), "task")
    _with_texts(task, name=saved.masks.name, size=count, mode="annotation")
    labels = SubElement(task, "labels")
    for category in categories:
        label = _with_texts(SubElement(labels, "label"), name=category, type="any")
        attribute = SubElement(SubElement(label, "attributes"), "attribute")
        _with_texts(attribute, name="sentence", mutable=False, input_type="text")
        _with_texts(attribute, default_value="", values="")
    for frame in range(count):
        name = f"frame_{frame:06d}.jpg"
        image = _child(root, "image", id=frame, name=name, width=width, height=height)
        for each in saved.instances:
            if (mask := each.masks[frame]) is None:
                continue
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
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)


def _child(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})


def _with_texts(parent: Element, **texts: object) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent
