"""Which frames, classes and names an export of many results gets."""

import json
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import FORMATS, Matte, export, find_results
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import read_masks, write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from tests.support.color_stages import COLOR_STAGES, ColorTracker, square_frames
from tests.support.media import number_in, numbered_frames, read_video, write_folder
from tests.support.saved_results import CAFE, HAT, TRUTH, filmed, saved


def run(capsys, *words):
    assert main(["export", *map(str, words)]) == 0
    return capsys.readouterr().out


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
    answer = Answer(text, [chosen], nouns=nouns)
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
    assert {each.text: each.nouns for each in answers} == wanted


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


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("C: drive", "C_ drive"),
        ("..\\up", ".._up"),
        ("two\nlines ", "two_lines_"),
        ("caf\udce9", "caf_"),  # Latin-1 on a UTF-8 system.
        ("é" * 125, "é" * 100),
        ('-12:30 "it\'s" 5%d <&>', None),
    ],
)
def test_a_video_or_a_photo_of_any_name_is_exported_in_every_format(tmp_path, name, written):
    filmed(tmp_path / "a.mkv", 2, (48, 70)).rename(video := tmp_path / f"{name}.mkv")
    Image.new("RGB", (70, 48)).save(photo := tmp_path / f"{name}.png")
    results = [saved(each, tmp_path / each.suffix[1:], [HAT]) for each in (video, photo)]
    for format in FORMATS:
        matte = Matte(hard=format == "cutout")
        for number, given in enumerate((*results, results)):
            export(given, format, tmp_path / f"{format}{number}", matte)
    written = written or name
    assert (tmp_path / "davis0/ImageSets/2017/val.txt").read_text() == f"{written}\n"
    assert (tmp_path / f"yolo1/labels/train/{written}.txt").exists()
    assert ElementTree.parse(tmp_path / "cvat0/annotations.xml").findtext(".//name") == written
    assert main(["check", "--dataset", str(tmp_path / "mevis1"), "--workers", "1"]) == 0
