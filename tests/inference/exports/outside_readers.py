"""Prints what other people's libraries read in an export. It runs in their own environment.

For each image, by its name: its labels, each as its class, its score and its pixels or its box.
"""

import json
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np


def with_datumaro(path, format):
    import datumaro

    dataset = datumaro.Dataset.import_from(str(path), format)
    classes = dataset.categories()[datumaro.AnnotationType.label]
    for item in dataset:
        if not item.annotations:
            continue
        size, labels = item.media.data.shape[:2], []
        for each in item.annotations:
            if isinstance(each, datumaro.Mask):
                assert each.image.shape == size
            shape = pixels(each.image) if isinstance(each, datumaro.Mask) else each.get_bbox()
            score = each.attributes.get("score")
            labels.append([classes[each.label].name, score and float(score), list(shape)])
        yield item.id, labels


def with_supervision(path, shape):
    import supervision

    folders = (str(path / each) for each in ("images/train", "labels/train", "data.yaml"))
    dataset = supervision.DetectionDataset.from_yolo(*folders)
    for name, _, found in dataset:
        boxes = [[x0, y0, x1 - x0, y1 - y0] for x0, y0, x1, y1 in found.xyxy.round().tolist()]
        shapes = map(pixels, found.mask) if shape == "mask" and len(found) else boxes
        yield (
            Path(name).stem,
            [[dataset.classes[x], None, y] for x, y in zip(found.class_id, shapes, strict=True)],
        )


def with_label_studio(path, _):
    from label_studio_sdk.converter.imports.coco import convert_coco_to_ls

    convert_coco_to_ls(str(path), str(tasks := path.with_name("tasks.json")))
    for task in json.loads(tasks.read_text()):
        labels = []
        for each in task["annotations"][0]["result"]:
            if each["type"] == "polygonlabels":
                size = each["original_width"], each["original_height"]
                points = (np.array(each["value"]["points"]) * size / 100).round()
                box = [*points.min(0), *np.ptp(points, axis=0)]
                labels.append([*each["value"]["polygonlabels"], None, box])
        yield Path(unquote(task["data"]["image"]).partition("=")[2]).stem, labels


def with_motmetrics(path, _):
    import motmetrics

    for file in path.glob("*/gt/gt.txt"):
        classes = file.with_name("labels.txt").read_text().splitlines()
        rows = motmetrics.io.loadtxt(file, "mot16", min_confidence=1).reset_index()
        found = motmetrics.io.loadtxt(file.parents[1] / "det/det.txt", "mot16")
        rows["score"] = found["Confidence"].to_numpy()
        for frame, own in rows.groupby("FrameId"):
            assert (file.parents[1] / f"img1/{frame:06d}.jpg").exists()
            labels = [
                [classes[x.ClassId - 1], x.score, [x.X, x.Y, x.Width, x.Height]]
                for x in own.itertuples()
            ]
            yield f"{file.parents[1].name}_{frame - 1:05d}", labels


def pixels(mask):
    return np.flatnonzero(mask).tolist()


reader, path, option = sys.argv[1:4]
found = globals()[f"with_{reader}"](Path(path), option)
print(json.dumps({name: labels for name, labels in found if labels}, default=float))
