import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from mevis_ext.common.errors import InputError
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import (
    Answer,
    ChosenObject,
    ReviewItem,
    VideoMasks,
    read_masks,
    write_masks,
)
from mevis_ext.structures.picks import Box, Point

LEFT, RIGHT = np.zeros((2, 5, 8), bool)
LEFT[1:3, :2] = RIGHT[2:, 5:] = True
OBJECTS = [
    ChosenObject(4, 0.75, "cat", [rle.encode(LEFT), None]),
    ChosenObject(9, 0.5, None, [rle.encode(RIGHT)] * 2),
]
SENTENCES = [
    Answer("the cafés", OBJECTS, ["both fit"], ["cafés"]),
    Answer("a dog", [], [], [], "1", ("dog",), (ReviewItem(0.0, 0.5, "It may be hidden."),)),
]
VIDEO = VideoMasks("clip", (5, 8), ["a", "b"], [0.0, 0.5], SENTENCES)


@pytest.fixture
def path(tmp_path):
    write_masks(tmp_path / "masks.json", VIDEO)
    return tmp_path / "masks.json"


def first_object(content):
    return content["sentences"][0]["objects"][0]


def test_what_is_written_is_read_back(path):
    assert read_masks(path) == VIDEO


def test_the_file_holds_boxes_and_masks_that_pycocotools_reads(path):
    written = first_object(json.loads(path.read_text()))
    assert (written["present"], written["boxes"], len(written["masks"])) == ([0], [[0, 1, 2, 3]], 1)
    assert coco_mask.toBbox(written["masks"][0]).tolist() == [0, 1, 2, 2]


def test_version_1_with_a_null_for_each_absence_is_read(path):
    content = json.loads(path.read_text()) | {"version": 1}
    for each in content["sentences"][0]["objects"]:
        masks = dict(zip(each.pop("present"), each["masks"], strict=True))
        each["masks"] = [masks.get(frame) for frame in range(2)]
    path.write_text(json.dumps(content))
    assert read_masks(path) == VIDEO


def test_unknown_keys_and_uncompressed_runs_are_read(path):
    content = json.loads(path.read_text()) | {"notes": [{"why": "a gap"}]}
    first_object(content)["depth"] = []
    first_object(content)["masks"][0]["counts"] = rle.run_lengths(rle.encode(LEFT)).tolist()
    path.write_text(json.dumps(content))
    assert read_masks(path) == VIDEO


def test_a_sentences_mask_is_the_union_of_its_objects():
    assert (VIDEO.mask(SENTENCES[0], 0) == LEFT | RIGHT).all()
    assert (VIDEO.mask(SENTENCES[0], 1) == RIGHT).all()
    assert not VIDEO.mask(SENTENCES[1], 0).any()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: c.pop("format"), "not a file of masks"),
        (lambda c: c.update(version=3), "later release"),
        (lambda c: c.update(size=[10**6, 10**6]), "past the limit"),
        (lambda c: c.update(frames=["a", "a"]), "frame 'a' twice"),
        (lambda c: c.update(times=[0]), "1 times for 2 frames"),
        (lambda c: c.update(sentences=[None]), '"id" must be text'),
        (lambda c: c["sentences"][1].update(id="0"), "sentence '0' twice"),
        (lambda c: first_object(c).update(score="high"), '"score" must be a number'),
        (lambda c: first_object(c)["masks"].pop(), "sentence 0: object 4 has 0 masks for 1"),
        (lambda c: first_object(c).pop("masks"), '"masks" must be a list'),
        (lambda c: first_object(c).pop("present"), 'object 4: "present" must be a list'),
        (lambda c: first_object(c).update(present=[2]), "rising numbers from 0 to 1"),
        (lambda c: first_object(c).update(present=[-1]), "rising numbers from 0 to 1"),
        (lambda c: first_object(c).update(present=[0, 0]), "rising numbers from 0 to 1"),
        (lambda c: first_object(c).update(masks=["mask"]), "frame a: .* needs a size"),
        (lambda c: first_object(c)["masks"][0].update(size=[8, 5]), "frame a: the mask's size"),
        (lambda c: first_object(c)["masks"][0].update(counts=[99]), "do not add up"),
    ],
)
def test_a_fault_is_named_with_its_file(path, spoil, message):
    content = json.loads(path.read_text())
    spoil(content)
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=f"masks.json: .*{message}"):
        read_masks(path)


def test_a_cut_off_or_missing_file_is_refused(path):
    path.write_text(path.read_text()[:50])
    with pytest.raises(InputError, match="not valid JSON"):
        read_masks(path)
    with pytest.raises(InputError, match="cannot read"):
        read_masks(path.with_name("other.json"))


def test_the_picks_of_version_1_are_read_from_its_reasons(path):
    content = json.loads(path.read_text()) | {"version": 1}
    first, marked = content["sentences"][0]["objects"]
    first["masks"].append(None)
    marked["id"] = 100_001
    content["sentences"][0]["reasons"] += [
        "Marked: box -1,2,3.5,4, not 1e-05,2 at 0.5 s, point 3,4."
    ]
    path.write_text(json.dumps(content))
    answer = read_masks(path).sentences[0]
    picks = Box(-1, 2, 3.5, 4), Point(1e-5, 2, 0.5, False), Point(3, 4)
    assert [each.picks for each in answer.objects] == [(), picks] and answer.reasons == ["both fit"]


@pytest.mark.parametrize("pick", [3, {}, {"point": [1]}, {"box": [1, 2, 3, "4"]}])
def test_a_damaged_pick_is_named(path, pick):
    content = json.loads(path.read_text())
    first_object(content)["picks"] = [pick]
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="sentence 0: object 4: "):
        read_masks(path)
