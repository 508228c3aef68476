"""One data set from many results, as other people's libraries read it."""

import csv
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from mevis_ext.cli import main
from mevis_ext.inference.exports import export
from mevis_ext.inference.exports.outlines import polygons, single_polygon
from mevis_ext.structures import rle
from tests.support.media import number_in
from tests.support.saved_results import CAFE, SCORES, TRUTH, stem


def read_outside(reader, path, option=""):
    python = os.environ.get("MEVIS_READERS_PYTHON") or pytest.skip("see .ci/run for the readers")
    command = [python, "-I", Path(__file__).with_name("outside_readers.py"), reader, path, option]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def xywh(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]


def pixels(mask):
    return np.flatnonzero(mask).tolist()


def expected(shape_of, scores=SCORES):
    return {
        name: [[label, scores.get(label), shape_of(mask)] for label, mask in masks.items()]
        for name, masks in TRUTH.items()
    }


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=None).filter(np.any))
def test_polygons_draw_exactly_the_mask(mask):
    pieces = polygons(rle.encode(mask))
    for each in (pieces, [single_polygon(pieces)]):
        drawn = coco_mask.frPyObjects([x.ravel().tolist() for x in each], *mask.shape)
        assert np.array_equal(coco_mask.decode(coco_mask.merge(drawn)), mask)


def test_pycocotools_reads_coco(results, tmp_path):
    folder = export(results, "coco", tmp_path / "labels")
    coco, found, tracks = COCO(folder / "annotations/instances_default.json"), {}, set()
    assert [each["name"] for each in coco.cats.values()] == sorted(SCORES)
    for each in coco.anns.values():
        image, mask = coco.imgs[each["image_id"]], coco.annToMask(each)
        label = [coco.cats[each["category_id"]]["name"], each["score"], pixels(mask)]
        found.setdefault(Path(image["file_name"]).stem, []).append(label)
        assert each["bbox"] == xywh(mask) and each["area"] == mask.sum()
        tracks.add(each["attributes"]["track_id"])
    assert found == expected(pixels) and len(tracks) == 5 and len(coco.imgs) == 9
    for image in coco.imgs.values():
        frame = np.array(Image.open(folder / "images/default" / image["file_name"]))
        assert frame.shape[:2] == (image["height"], image["width"])
        assert number_in(frame) == image["frame"]


def test_label_studio_imports_coco_with_a_polygon_for_each_piece(results, tmp_path):
    found = read_outside("label_studio", export(results, "coco", tmp_path / "labels.json"))
    assert found.keys() == TRUTH.keys()
    assert sorted(found["photo"]) == [[CAFE, None, x] for x in ([0, 28, 16, 12], [20, 30, 4, 4])]


@pytest.mark.parametrize(
    ("format", "reader", "shape"),
    [("cvat", "cvat", "mask"), ("cvat", "cvat", "box"), ("coco", "coco_instances", "box")],
)
def test_datumaro_reads_the_same_labels(results, tmp_path, format, reader, shape):
    found = read_outside("datumaro", export(results, format, tmp_path / "x", shape=shape), reader)
    for name, labels in expected(xywh if shape == "box" else pixels).items():
        assert sorted(found.pop(name)) == sorted(labels)
    assert not found


def test_supervision_reads_yolo_boxes(results, tmp_path):
    folder = export(results, "yolo", tmp_path / "labels", shape="box")
    assert read_outside("supervision", folder, "box") == expected(xywh, {})
    assert (folder / "labels/train/void_00001.txt").read_text() == ""
    rows = list(csv.DictReader((folder / "scores.csv").read_text().splitlines()))
    assert [(Path(x["file"]).stem, x["class"], float(x["score"])) for x in rows] == [
        (name, label, SCORES[label]) for name, masks in TRUTH.items() for label in masks
    ]


def test_supervision_reads_one_yolo_outline_for_an_object_in_pieces(results, tmp_path):
    found = read_outside("supervision", export(results, "yolo", tmp_path / "labels"), "mask")
    assert found.keys() == TRUTH.keys()
    for name, masks in TRUTH.items():
        for (label, _, drawn), (own, mask) in zip(found[name], masks.items(), strict=True):
            x, y, *_ = xywh(mask)
            # It paints the pixels on an outline too.
            assert (
                label == own and set(pixels(mask)) <= set(drawn) and len(drawn) < 1.4 * mask.sum()
            )
            assert (y + 6) * mask.shape[1] + x + 7 not in drawn  # In the hole.


def test_a_mot_evaluator_reads_the_same_boxes_on_the_same_frames(results, tmp_path):
    folder, truth = export(results, "mot", tmp_path / "labels"), expected(xywh)
    truth["photo_00000"] = truth.pop("photo")
    shutil.rmtree(folder / "void")
    assert read_outside("motmetrics", folder) == truth
    assert "frameRate=20\nseqLength=9\n" in (folder / "b_c_été 1/seqinfo.ini").read_text()


def test_pycocotools_reads_the_tracks_of_ytvis(results, tmp_path):
    with zipfile.ZipFile(export(results, "ytvis", tmp_path / "labels.zip")) as archive:
        content, files, found = json.loads(archive.read("instances.json")), archive.namelist(), {}
    videos, classes = ({x["id"]: x for x in content[key]} for key in ("videos", "categories"))
    for track in content["annotations"]:
        names = videos[track["video_id"]]["file_names"]
        for name, runs, box in zip(names, track["segmentations"], track["bboxes"], strict=True):
            assert f"JPEGImages/{name}" in files and (runs is None) == (box is None)
            if runs:
                mask = coco_mask.decode(coco_mask.frPyObjects(runs, *runs["size"]))
                label = [classes[track["category_id"]]["name"], track["score"], pixels(mask)]
                found.setdefault(stem(*name[:-4].split("/")), []).append(label)
    assert found == expected(pixels)


def test_pillow_reads_the_objects_of_davis(results, tmp_path):
    folder, found = export(results, "davis", tmp_path / "labels"), {}
    for row in csv.DictReader((folder / "scores.csv").read_text().splitlines()):
        file = folder / row["file"]
        mask = np.array(Image.open(file)) == int(row["object"])
        label = [row["class"], float(row["score"]), pixels(mask)]
        found.setdefault(stem(file.parent.name, file.stem), []).append(label)
    assert found == expected(pixels)
    listed = (folder / "ImageSets/2017/val.txt").read_text().splitlines()
    assert listed == ["a_été 1", "b_c_été 1", "photo", "void"]


def test_pycocotools_reads_the_masks_of_mevis_and_it_passes_the_check(results, tmp_path):
    folder, found = export(results, "mevis", tmp_path / "labels"), {}
    masks = json.loads((folder / "mask_dict.json").read_text())
    for name, video in json.loads((folder / "meta_expressions.json").read_text())["videos"].items():
        for each in video["expressions"].values():
            for id, score in zip(each["anno_id"], each["scores"], strict=True):
                for frame, mask in zip(video["frames"], masks[str(id)], strict=True):
                    label = mask and [each["exp"][4:], score, pixels(coco_mask.decode(mask))]
                    found.setdefault(stem(name, frame), []).extend([label] if mask else [])
    assert found == expected(pixels)
    assert main(["check", "--dataset", str(folder), "--workers", "1"]) == 0
