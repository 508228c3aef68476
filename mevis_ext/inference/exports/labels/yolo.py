"""Ultralytics' YOLO layout: a text file for each image, with a line for each box or outline."""

import numpy as np
import yaml

from mevis_ext.inference.exports.labels.dataset import Dataset, ExportedFrame, ExportedVideo, xywh
from mevis_ext.inference.exports.labels.layout import Layout
from mevis_ext.inference.exports.outlines import polygons, single_polygon
from mevis_ext.structures import rle

_NO_SPLIT = "# YOLO needs a val set. For a fair score, name the images of other videos here."


def write_yolo(dataset: Dataset, out: Layout) -> None:
    out.save_frames(lambda _, frame: f"images/train/{frame.stem}.jpg")
    for video, frame in dataset.frames():
        lines = (
            f"{track.category} {_coordinates(mask, video, dataset.as_boxes)}"
            for track, mask in video.seen_in(frame)
        )
        out.write_lines(_labels_path(video, frame), lines)
    out.save_scores(_labels_path)
    names = yaml.safe_dump({"names": dict(enumerate(dataset.classes))}, allow_unicode=True)
    # Without a "path", Ultralytics starts from this file's folder, wherever that is moved to.
    out.write_lines("data.yaml", ["train: images/train", _NO_SPLIT, "val: images/train", names])


def _labels_path(_: ExportedVideo, frame: ExportedFrame) -> str:
    return f"labels/train/{frame.stem}.txt"


def _coordinates(mask: rle.Rle, video: ExportedVideo, as_box: bool) -> str:
    """As shares of the frame: a box's centre and size, or one polygon for all the pieces."""
    x, y, width, height = xywh(mask)
    box = np.array([[x + width / 2, y + height / 2], [width, height]])
    points = np.divide(
        box if as_box else single_polygon(polygons(mask)), (video.width, video.height)
    )
    return " ".join(f"{each:.6f}" for each in points.ravel().tolist())
