"""Reading a reply: its forms, each model's coordinates, and all that is refused."""

import json

import numpy as np
import pytest

from mevis_ext.common.errors import InputError
from mevis_ext.modeling.selectors.vlm import prompts
from mevis_ext.modeling.selectors.vlm.chat import Refused
from mevis_ext.modeling.selectors.vlm.coordinates import convention_of
from mevis_ext.modeling.selectors.vlm.pictures import Picture
from mevis_ext.modeling.selectors.vlm.verdict import VerdictReader

PIXELS = np.zeros((280, 560, 3), np.uint8)
PICTURES = [
    Picture.of(PIXELS, "", 0),
    Picture.of(PIXELS, "", 3, np.array([0.5, 0.5, 1, 1])),
    Picture.of(PIXELS, "a sheet"),
]


def read(reply, model="any", times=(0, 0.5, 1, 1.5)):
    reader = VerdictReader([1, 2], PICTURES, times, convention_of("auto", model))
    return reader.read(reply if isinstance(reply, str) else json.dumps(reply))


def pointing(**mark):
    return {"objects": [{"marks": [{"picture": 1, **mark}]}]}


def test_a_reply_may_come_in_fences_and_after_thoughts():
    reply = 'Maybe {"accept": [1]}? No.\n```json\n{"reason": "a {b}", "accept": ["2"]}\n```'
    assert [each.number for each in read(reply).targets] == [2]


@pytest.mark.parametrize(
    ("model", "mark"),
    [
        ("Qwen/Qwen3-VL-8B-Instruct", {"bbox_2d": [100, 250, 500, 750], "point_2d": [200, 500]}),
        ("qwen2.5vl:7b", {"bbox_2d": [56, 70, 280, 210], "point_2d": [[112, 140]]}),
        ("gemini-2.5-flash", {"box_2d": [250, 100, 750, 500], "point": [500, 200]}),
        ("allenai/Molmo-7B-D-0924", {"bbox_2d": [10, 25, 50, 75], "point_2d": [20, 50]}),
        ("allenai/Molmo2-8B", {"bbox_2d": [100, 250, 500, 750], "point_2d": [200, 500]}),
        ("gpt-5", {"bbox_2d": [56, 70, 280, 210], "point_2d": [112, 140]}),
    ],
)
def test_each_model_is_asked_and_read_in_its_own_coordinates(model, mark):
    (found,) = read(pointing(**mark), model).targets[0].marks
    assert [*found.box, *found.on[0]] == pytest.approx([0.1, 0.25, 0.5, 0.75, 0.2, 0.5])
    assert all(f'"{key}"' in prompts.question("it", convention_of("auto", model)) for key in mark)


def test_geminis_key_tells_its_order_under_any_name():
    (found,) = read(pointing(box_2d=[250, 100, 750, 500])).targets[0].marks
    assert found.box == pytest.approx([0.1, 0.25, 0.5, 0.75])


def test_a_place_in_an_enlarged_part_is_taken_back_to_the_frame():
    (found,) = read(pointing(picture=2, point_2d=[280, 70], exclude=[[0, 0]])).targets[0].marks
    assert [found.frame, *found.on[0], *found.off[0]] == [3, 0.75, 0.625, 0.5, 0.5]


def test_molmos_own_tags_are_read():
    first, second = read('<points coords="1 1 200 500 2 900 050;2 1 000 000">cats</points>').targets
    assert [(x.frame, *x.on[0]) for x in first.marks] == [(0, 0.2, 0.5), (3, 0.5, 0.5)]
    assert second.marks[0].on.tolist() == [[0.9, 0.05]]
    older = '<points x1="20.0" y1="50.0" x2="90.0" y2="5.0" alt="cats">cats</points>'
    points = [each.marks[0].on.tolist() for each in read(older, times=[0]).targets]
    assert points == [[[0.2, 0.5]], [[0.9, 0.05]]]
    with pytest.raises(Refused):  # It does not say in which frame.
        read(older)


@pytest.mark.parametrize(
    "reply",
    [
        {"accept": "all"},
        {"accept": [3]},
        {"correct": True},
        {"accept": [{"number": 1, "from": 1, "to": 0}]},
        {"accept": [{"number": 1, "from": 0, "to": 40}]},
        {"accept": [{"number": 1, "from": float("nan")}]},
        {"objects": ["the cat"]},
        {"objects": [{"picture": 1, "point_2d": [5, 5]}] * 17},
        {"look": [{"bbox_2d": [0, 0, 900, 900]}]},
        pointing(),
        pointing(absent=True),
        pointing(point_2d=[5, 400]),
        pointing(point_2d=[5, float("nan")]),
        pointing(point_2d=[5, 10**400]),
        pointing(point_2d=[5]),
        pointing(bbox_2d=[50, 50, 10, 90]),
        pointing(bbox_2d=[50, 50]),
        *(pointing(picture=number, point_2d=[5, 5]) for number in (0, 3, 4, None)),
        '{"accept": [1]} or rather {"accept": [[2]]}',
        '{"accept": ' + "[" * 100_000,
    ],
    ids=lambda reply: str(reply)[:60],
)
def test_a_reply_that_is_malformed_or_out_of_range_is_refused(reply):
    with pytest.raises(Refused):
        read(reply)


def test_coordinates_may_be_set_or_turned_off():
    assert convention_of("yx1000", "qwen3-vl").is_y_first and not convention_of("none", "gemini")
    with pytest.raises(InputError, match="COORDINATES"):
        convention_of("inches", "")
