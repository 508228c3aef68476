"""COCO's JSON for images, and YouTube-VIS's, which is that for videos."""

from collections.abc import Iterator
from typing import Any

from mevis_ext.common.json_stream import stream_json
from mevis_ext.inference.exports.labels.dataset import Dataset, ExportedFrame, ExportedVideo, xywh
from mevis_ext.inference.exports.labels.layout import Layout
from mevis_ext.inference.exports.outlines import polygons
from mevis_ext.structures import rle


def write_coco(dataset: Dataset, out: Layout) -> None:
    out.save_frames(lambda _, frame: f"images/default/{frame.stem}.jpg")
    images = (
        {"id": number, "file_name": f"{frame.stem}.jpg", **_size(video)}
        | {"video": video.name, "frame": frame.number}
        for number, (video, frame) in enumerate(dataset.frames(), 1)
    )
    annotations = ({"id": number} | x for number, x in enumerate(_annotations(dataset), 1))
    content = _header(dataset) | {"images": images, "annotations": annotations}
    stream_json(out.file("annotations/instances_default.json"), content)


def _annotations(dataset: Dataset) -> Iterator[dict[str, Any]]:
    """With polygons: COCO keeps run lengths for crowds, and Label Studio reads none."""
    first_image = 1
    for video in dataset.videos:
        for track in video.tracks:
            for index, mask in video.masks_of(track):
                box, outlines = xywh(mask), () if dataset.as_boxes else polygons(mask)
                yield {
                    "image_id": first_image + index,
                    "category_id": track.category + 1,
                    "segmentation": [each.ravel().tolist() for each in outlines],
                    "area": box[2] * box[3] if dataset.as_boxes else rle.area(mask),
                    "bbox": box,
                    "iscrowd": 0,
                    "score": track.score,
                    "attributes": {"track_id": track.id, "sentence": track.sentence},
                }
        first_image += len(video.frames)


def write_ytvis(dataset: Dataset, out: Layout) -> None:
    def file_name(video: ExportedVideo, frame: ExportedFrame) -> str:
        return f"{video.name}/{frame.name}.jpg"

    out.save_frames(lambda video, frame: f"JPEGImages/{file_name(video, frame)}")
    videos = (
        {"id": number, "length": len(video.frames), **_size(video)}
        | {"file_names": [file_name(video, frame) for frame in video.frames]}
        for number, video in enumerate(dataset.videos, 1)
    )
    annotations = (
        {
            "id": track.id,
            "video_id": number,
            "category_id": track.category + 1,
            # Its loaders take only uncompressed runs.
            "segmentations": [
                mask and {"size": mask["size"], "counts": rle.run_lengths(mask).tolist()}
                for mask in masks
            ],
            "bboxes": [mask and xywh(mask) for mask in masks],
            "areas": [mask and rle.area(mask) for mask in masks],
            "iscrowd": 0,
            "score": track.score,
            "length": 1,
            **_size(video),
        }
        for number, video in enumerate(dataset.videos, 1)
        for track in video.tracks
        for masks in [list(video.all_masks_of(track))]
    )
    content = _header(dataset) | {"videos": videos, "annotations": annotations}
    stream_json(out.file("instances.json"), content)


def _header(dataset: Dataset) -> dict[str, Any]:
    names = enumerate(dataset.classes, 1)
    return {
        "info": {"description": f"{dataset.name}, model-labelled by mevis_ext"},
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": ""} for number, name in names],
    }


def _size(video: ExportedVideo) -> dict[str, int]:
    return {"height": video.height, "width": video.width}
