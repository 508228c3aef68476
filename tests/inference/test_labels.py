"""One data set from many results, as other people's libraries read it."""

import csv
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import export, find_results
from mevis_ext.inference.exports.outlines import joined, polygons
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import read_masks, write_masks
from mevis_ext.structures.named_answer import nouns_of, with_nouns
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from tests.support.color_stages import COLOR_STAGES, ColorTracker, square_frames
from tests.support.media import number_in, numbered_frames, read_video, write_folder, write_video

SCORES = {"hard hat": 0.75, "no": 0.5, "café <b>: #1": 0.25}  # To YAML, a plain no is false.
HAT, NO, CAFE = SCORES


def mask_of(label, number, size):
    """A ring that moves right, with a piece apart. `NO` is missing from frame 0."""
    mask, top = np.zeros(size, bool), 14 * list(SCORES).index(label)
    if label != NO or number:
        mask[top : top + 12, 3 * number : 3 * number + 16] = True
        mask[top + 4 : top + 8, 3 * number + 4 : 3 * number + 10] = False
        mask[top + 2 : top + 6, 3 * number + 20 : 3 * number + 24] = True
    return mask


def saved(video, folder, labels, **excerpt):
    source = open_video(video, **excerpt)
    numbers = range(len(source.earlier_times), 100, 2 if "fps" in excerpt else 1)[: len(source)]
    answers = [Answer("a giraffe", [], id="9")]
    for id, label in enumerate(labels):
        masks = [rle.encode(mask_of(label, number, source.size)) for number in numbers]
        chosen = ChosenObject(id, SCORES[label], label, masks)
        answers.append(Answer(f"the {label}", [chosen], id=str(id)))
    record = source.name, source.size, source.frame_names, source.times, answers
    folder.mkdir(parents=True)
    write_masks(folder / "masks.json", VideoMasks(*record, source.origin, source.digest))
    return folder


def filmed(path, count, size, rate=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    times = [number / rate for number in range(count)]
    return write_video(path, numbered_frames(count, size), "ffv1", "bgr0", times=times)


@pytest.fixture
def results(tmp_path):
    """Two videos of one name, one of them an excerpt, a photo, and a video without objects."""
    videos, out = tmp_path / "videos", tmp_path / "out"
    saved(filmed(videos / "a/été 1.mkv", 3, (64, 96)), out / "a/été 1", [NO, HAT])
    other = filmed(videos / "b/été 1.mkv", 10, (72, 128), rate=20)
    saved(other, out / "b/c/été 1", [HAT, CAFE], start=0.2, fps=10)
    Image.fromarray(numbered_frames(1, (96, 64))[0]).save(videos / "photo.png")
    saved(videos / "photo.png", out / "photo", [CAFE])
    saved(filmed(videos / "void.mkv", 2, (64, 96)), out / "void", [])
    return out


def stem(video, frame):
    return video if video == frame else f"{video}_{frame}"


# For each image with labels, the mask of each class.
TRUTH = {
    stem(name, frame): {x: mask for x in labels if (mask := mask_of(x, number, size)).any()}
    for name, size, labels, numbers in (
        ("a_été 1", (64, 96), [NO, HAT], (0, 1, 2)),
        ("b_c_été 1", (72, 128), [HAT, CAFE], (4, 6, 8)),
        ("photo", (96, 64), [CAFE], (0,)),
    )
    for number in numbers
    for frame in ["photo" if name == "photo" else f"{number:05d}"]
}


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


def run(capsys, *words):
    assert main(["export", *map(str, words)]) == 0
    return capsys.readouterr().out


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=None).filter(np.any))
def test_polygons_draw_exactly_the_mask(mask):
    pieces = polygons(rle.encode(mask))
    for each in (pieces, [joined(pieces)]):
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


@pytest.mark.parametrize("has_moved", [False, True])
@pytest.mark.parametrize("is_folder", [False, True])
def test_an_excerpt_keeps_its_frames_numbers(tmp_path, is_folder, has_moved):
    video, frames = tmp_path / "clip.v2", numbered_frames(10, (64, 96))
    video = write_folder(video, frames) if is_folder else filmed(tmp_path / "a.mkv", 10, (64, 96))
    result = saved(video, tmp_path / "out", [HAT], start=0.4, fps=5, folder_fps=10)
    names = open_video(video).frame_names[4::2] if is_folder else [f"frame_00000{x}" for x in "468"]
    if has_moved:
        video.rename(tmp_path / "elsewhere")
    images = ElementTree.parse(export(result, "cvat", tmp_path / "a.xml")).iter("image")
    assert [(x.get("id"), x.get("name"), x[0].get("left")) for x in images] == [
        (str(number), f"{name}.jpg", str(3 * number))
        for number, name in zip((4, 6, 8), names, strict=True)
    ]
    rows = export(result, "mot", tmp_path / "a.txt").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["5", "7", "9"]


def test_every_takes_the_labels_and_the_pictures_of_the_same_frames(results, tmp_path, capsys):
    run(
        capsys,
        results / "b",
        results / "a",
        "--format",
        "coco",
        "--every",
        2,
        "--output",
        tmp_path / "x",
    )
    coco = COCO(tmp_path / "x/annotations/instances_default.json")
    assert [each["frame"] for each in coco.imgs.values()] == [4, 8, 0, 2]
    for number, image in coco.imgs.items():
        frame = np.array(Image.open(tmp_path / "x/images/default" / image["file_name"]))
        assert number_in(frame) == image["frame"]
        assert {each["bbox"][0] for each in coco.imgToAnns[number]} == {3 * image["frame"]}
    mevis = export(results, "mevis", tmp_path / "y", every=3)
    assert [len(x) for x in json.loads((mevis / "mask_dict.json").read_text()).values()] == [1] * 4


def test_classes_fix_the_ids_and_say_what_does_not_fit(results, tmp_path, capsys):
    words = "--format", "yolo", "--classes", "vest, No,Hard  hat", "--output", tmp_path / "x"
    said = run(capsys, results, *words)
    names = yaml.safe_load((tmp_path / "x/data.yaml").read_text())["names"]
    assert names == {0: "vest", 1: "No", 2: "Hard hat"}
    for name, ids in (("a_été 1_00001", ["1", "2"]), ("b_c_été 1_00004", ["2"])):
        assert [
            x[0] for x in (tmp_path / f"x/labels/train/{name}.txt").read_text().splitlines()
        ] == ids
    assert 'no object is of the class "vest"' in said and "Objects left out: 2" in said
    assert f'{results / "void"}: nothing was found for "a giraffe"' in said


@pytest.mark.parametrize(
    ("text", "nouns", "label", "classes", "name"),
    [
        ("all forklifts", ["forklift"], "truck", [], "forklift"),
        ("all forklifts", ["forklift"], "truck", ["car", "truck"], "truck"),
        ("all forklifts", ["forklift"], "truck", ["truck", "forklift"], "forklift"),
        ("hard hats and vests", ["hard hat", "vest"], "hat", [], "hard hat"),
        ("the man and the dog", ["man", "dog"], "person", [], "person"),
        ("the red hard hats", ["hard hat"], "hat", ["hat", "red hard hat"], "red hard hat"),
        ("the hard hats", ["hard hat"], None, ["hat"], "hat"),
        ("the glasses", ["glass"], "glass", ["glasses"], "glasses"),
        ("the man in a hard hat", ["man"], "person", ["hard hat"], None),
        ("hard hats and sun hats", ["hard hat", "sun hat"], "hat", ["hard hat"], None),
        ("all hard hats", [], "hat", [], "hat"),
        ("all hard hats", [], "hat", ["hard hat"], "hard hat"),
        ("the one in front", [], None, [], "object"),
    ],
)
def test_a_class_is_named_by_the_users_words(tmp_path, text, nouns, label, classes, name):
    chosen = ChosenObject(1, 1, label, [rle.encode(np.ones((4, 4), bool))])
    answer = with_nouns(Answer(text, [chosen]), nouns)
    write_masks(tmp_path / "masks.json", VideoMasks("a", (4, 4), ["0"], [0], [answer]))
    coco = COCO(export(tmp_path, "coco", tmp_path / "x.json", classes=classes))
    found = [coco.cats[each["category_id"]]["name"] for each in coco.anns.values()]
    assert found == ([name] if name else [])


def test_the_default_selector_gives_the_nouns_of_a_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(ColorTracker, "provides", {"labels"})
    options = [*COLOR_STAGES, "MODEL.SELECTOR.NAME", "RuleSelector", "MODEL.TRACKER.CACHE", False]
    wanted = {
        "The yellow hard hats": ("hard hat",),
        "red shirt on the left": ("person",),
        "the safety vests and the white car": ("safety vest", "car"),
        "all construction workers": ("construction worker",),
        "all the people": ("person",),
        "the one in front": (),
    }
    found = Predictor(overrides=options).segment(
        write_folder(tmp_path / "a", square_frames(2)), wanted
    )
    answers = read_masks(save_outputs(found, tmp_path / "out") / "masks.json").sentences
    assert {each.text: nouns_of(each) for each in answers} == wanted


def test_a_sentence_whose_class_is_left_out_does_not_become_one_without_a_target(results, tmp_path):
    folder = export(results / "a", "mevis", tmp_path / "x", classes=[HAT])
    video = json.loads((folder / "meta_expressions.json").read_text())["videos"]["été 1"]
    found = {each["exp"]: each["anno_id"] for each in video["expressions"].values()}
    assert found == {"a giraffe": [], "the hard hat": [1]}


def test_each_result_counts_once_and_hidden_folders_not_at_all(results):
    (results / "b/again").symlink_to(results)
    shutil.copytree(results / "photo", results / ".trash/photo")
    assert len(find_results([results, results / "photo", results / "void/masks.json"])) == 4


def test_file_names_stay_apart_whatever_the_videos_are_called(tmp_path, capsys):
    for folder, video, frame in (("1", "a", "b_c"), ("2", "A_b", "c")):
        (tmp_path / video).mkdir()
        Image.new("RGB", (64, 64)).save(tmp_path / video / f"{frame}.png")
        saved(tmp_path / video, tmp_path / "out" / folder, [HAT])
    said = run(capsys, tmp_path / "out", "--format", "yolo", "--output", tmp_path / "x")
    assert sorted(os.listdir(tmp_path / "x/images/train")) == ["A_b-2_c.jpg", "a_b_c.jpg"]
    assert f"the same frames as in {tmp_path / 'out/1'}" in said


def test_moved_videos_are_all_named_and_then_found_by_their_content(results, tmp_path, capsys):
    moved = (tmp_path / "videos").rename(tmp_path / "moved [1]")
    with pytest.raises(InputError) as refusal:
        export(results, "yolo", tmp_path / "x")
    assert str(refusal.value).count("no longer at") == 4 and not (tmp_path / "x").exists()
    run(capsys, results, "--format", "yolo", "--video", moved, "--output", tmp_path / "x")
    assert Image.open(tmp_path / "x/images/train/b_c_été 1_00004.jpg").size == (128, 72)
    with pytest.raises(InputError, match="must be a folder"):
        find_results([results], video=moved / "void.mkv")


def test_a_damaged_result_is_named_and_nothing_is_written(results, tmp_path):
    with pytest.raises(InputError, match="mot of several videos"):
        export(results, "mot", tmp_path / "x.txt")
    (results / "photo/masks.json").write_text('{"format": "mevis_')
    with pytest.raises(InputError, match=r"photo/masks\.json is not valid JSON"):
        export(results, "coco", tmp_path / "x.zip")
    assert sorted(os.listdir(tmp_path)) == ["out", "videos"]


def test_many_results_give_a_folder_of_blurs_without_those_that_hide_nothing(
    results, tmp_path, capsys
):
    said = run(capsys, results, "--format", "blur", "--fill", "solid", "--output", tmp_path / "x")
    assert sorted(os.listdir(tmp_path / "x")) == ["a_été 1.mp4", "b_c_été 1.mp4", "photo.png"]
    assert "void: this video is left out" in said
    assert len(read_video(tmp_path / "x/b_c_été 1.mp4")[0]) == 3
    assert not np.array(Image.open(tmp_path / "x/photo.png"))[TRUTH["photo"][CAFE]].any()
    with pytest.raises(InputError, match="Give a folder"):
        export(results, "blur", tmp_path / "x.mp4")
