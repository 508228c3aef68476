"""CVAT's XML 1.1 for images. Its format for video has no tracks of masks, so a group stands in."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mevis_ext.inference.exports.labels.dataset import (
    Dataset,
    ExportedFrame,
    ExportedTrack,
    ExportedVideo,
)
from mevis_ext.inference.exports.labels.layout import Layout
from mevis_ext.inference.exports.outlines import cropped
from mevis_ext.structures import rle

# Each with its type, its default and its values. A number's are the least, the most and the step.
_ATTRIBUTES = {"sentence": ("text", "", ""), "score": ("number", "1", "0\n1\n0.0001")}


def write_cvat(dataset: Dataset, out: Layout) -> None:
    """A frame at a time, as the tree of a long video would fill the memory."""
    out.save_frames(lambda video, frame: f"images/{_file_name(video, frame)}")
    with open(out.file("annotations.xml"), "wb") as file:
        file.write(b"<?xml version='1.0' encoding='utf-8'?>\n<annotations>\n")
        for element in _elements(dataset):
            indent(element, level=1)
            file.writelines([b"  ", tostring(element, "utf-8"), b"\n"])
        file.write(b"</annotations>")


def _file_name(video: ExportedVideo, frame: ExportedFrame) -> str:
    """CVAT finds a frame by this name, and failing that by its id. It names a video's like this."""
    is_video = video.is_alone and video.is_numbered
    return f"frame_{frame.number:06d}.jpg" if is_video else f"{frame.stem}.jpg"


def _elements(dataset: Dataset) -> Iterator[Element]:
    head = _with_texts(Element("annotations"), version="1.1")
    task = SubElement(SubElement(head, "meta"), "task")
    size = sum(len(video.frames) for video in dataset.videos)
    labels = SubElement(
        _with_texts(task, name=dataset.name, size=size, mode="annotation"), "labels"
    )
    for category in dataset.classes:
        label = _with_texts(SubElement(labels, "label"), name=category, type="any")
        attributes = SubElement(label, "attributes")
        for name, (kind, default, values) in _ATTRIBUTES.items():
            attribute = _with_texts(SubElement(attributes, "attribute"), name=name, mutable=False)
            _with_texts(attribute, input_type=kind, default_value=default, values=values)
    yield from head
    for place, (video, frame) in enumerate(dataset.frames()):
        number = frame.number if video.is_alone else place
        name = _file_name(video, frame)
        image = _element("image", id=number, name=name, width=video.width, height=video.height)
        image.extend(_shape(dataset, track, mask) for track, mask in video.seen_in(frame))
        yield image


def _shape(dataset: Dataset, track: ExportedTrack, mask: rle.Rle) -> Element:
    x0, y0, x1, y1 = rle.bounding_box(mask)
    common = {"label": dataset.classes[track.category], "source": "auto", "occluded": 0}
    common |= {"z_order": 0, "group_id": track.id}
    if dataset.as_boxes:
        shape = _element("box", **common, xtl=x0, ytl=y0, xbr=x1, ybr=y1)
    else:
        # Its runs go along the rows of the box.
        runs = ", ".join(map(str, rle.run_lengths(rle.encode(cropped(mask)[0].T))))
        shape = _element("mask", **common, rle=runs, left=x0, top=y0, width=x1 - x0, height=y1 - y0)
    for name in _ATTRIBUTES:
        SubElement(shape, "attribute", name=name).text = str(getattr(track, name))
    return shape


def _element(tag: str, **attributes: object) -> Element:
    return Element(tag, {key: str(value) for key, value in attributes.items()})


def _with_texts(parent: Element, **texts: object) -> Element:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)
    return parent
