"""The list of what to check, from masks and selections that are made up."""

import numpy as np
import pytest
import torch

from mevis_ext.inference.review import MaskChecker, merged, review_selection, summary
from mevis_ext.modeling import Selection
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.results import ReviewItem

TIMES = [5 + frame / 10 for frame in range(40)]
HOME = (40, 40, 60, 60)


def masks_of(boxes):
    def encoded(x0, y0, x1, y1):
        mask = np.zeros((100, 100), bool)
        mask[y0:y1, x0:x1] = True
        return rle.encode(mask)

    return [each and encoded(*each) for each in boxes]


def tracks_of(*rows, cuts=None):
    boxes = torch.tensor([[each or (0,) * 4 for each in row] for row in rows]) / 100
    times, camera = torch.tensor(TIMES) - 5, torch.eye(2, 3).repeat(len(TIMES), 1, 1)
    ids, presence = 10 + torch.arange(len(rows)), boxes.any(2).float()
    labels = ["dog"] * len(rows)
    return Tracks((100, 100), times, camera, ids, boxes, presence, boxes, labels, cuts=cuts)


def listed(boxes, track=None, marked=()):
    items = MaskChecker(7, TIMES, track, marked).check_all(masks_of(boxes))
    assert all(each.object == 7 for each in items)
    return [(TIMES.index(each.start), TIMES.index(each.end), each.why) for each in items]


def test_an_object_that_moves_and_grows_steadily_needs_no_check():
    boxes = [(5 + frame, 20, 25 + frame, 40 + frame) for frame in range(40)]
    assert listed(boxes) == listed(boxes, tracks_of(boxes)) == []


@pytest.mark.parametrize("length", [1, 5, 25])
def test_a_gap_is_listed_once_and_whole(length):
    boxes = [HOME] * 10 + [None] * length + [HOME] * (30 - length)
    for track in (None, tracks_of([HOME] * 40), tracks_of(boxes)):
        assert listed(boxes, track) == [(10, 9 + length, "has a gap in its masks")]


def test_an_object_may_leave_by_the_edge_or_at_a_cut_but_not_otherwise():
    edge, ends = (0, 40, 20, 60), [HOME] * 10 + [None] * 30
    assert listed([edge] * 10 + [None] * 20 + [edge] * 10) == []
    assert listed([edge] * 10 + [None] * 2 + [edge] * 28) == [(10, 11, "has a gap in its masks")]
    assert listed(ends, tracks_of(ends, cuts=torch.arange(40) == 10)) == []
    assert listed(ends, tracks_of(ends)) == [(10, 19, "vanishes inside the picture")]


def test_masks_are_listed_where_the_track_has_another_box():
    track = tracks_of([HOME] * 10 + [(70, 70, 90, 90)] * 10 + [HOME] * 10 + [None] * 10)
    assert listed([HOME] * 40, track) == [(10, 19, "has a mask that does not fit its detected box")]


def test_a_mark_overrules_the_track_only_until_both_agree_again():
    away = [(70, 70, 90, 90)] * 10
    track = tracks_of(away + [HOME] * 10 + away + [None] * 10)
    assert [x[:2] for x in listed([HOME] * 40, track, {4})] == [(0, 3), (20, 29)]
    assert [x[:2] for x in listed([HOME] * 40, track, {20})] == [(0, 9)]


def test_a_fast_object_does_not_leap():
    boxes = [(x, 50, x + 4, 54) for x in (2, 8, 20, 36, 54, 72, 90)]
    assert "leaps to another place" not in [why for *_, why in listed(boxes)]


def test_a_sudden_change_of_size_and_a_leap_are_listed():
    assert listed([HOME] * 10 + [(40, 40, 60, 45)] * 30) == [(10, 10, "changes size suddenly")]
    assert listed([HOME] * 10 + [(75, 75, 95, 95)] * 30) == [(10, 10, "leaps to another place")]


def test_between_sparse_frames_it_takes_more_to_be_sudden():
    boxes = [HOME, (75, 75, 95, 95), (75, 75, 95, 83), (75, 75, 95, 77)]
    (item,) = MaskChecker(7, [0, 0.2, 0.4, 0.6]).check_all(masks_of(boxes))
    assert (item.start, item.why) == (0.6, "changes size suddenly")


def test_a_close_choice_lists_the_chosen_and_its_rival_while_each_is_in_view():
    tracks = tracks_of([HOME] * 40, [None] * 30 + [HOME] * 10, [HOME] * 40)
    chosen, rival = review_selection(
        Selection(torch.tensor([0.48, 0.45, 0.07]), (0,)), tracks, TIMES
    )
    assert (chosen.start, chosen.end, chosen.object) == (5, TIMES[-1], 10)
    assert rival == ReviewItem(8, TIMES[-1], "dog 11 was nearly chosen (45%)")
    assert not review_selection(Selection(torch.tensor([0.95, 0.03, 0.02]), (0,)), tracks, TIMES)


def test_a_sentence_that_matched_nothing_lists_only_a_near_miss():
    tracks = tracks_of([HOME] * 40, [HOME] * 40)
    (item,) = review_selection(Selection(torch.tensor([0.2, 0.3]), ()), tracks, TIMES)
    assert (item.object, item.why) == (None, "dog 11 is the nearest miss, and may be meant (30%)")
    assert review_selection(Selection(torch.tensor([0.14, 0.15]), ()), tracks, TIMES)
    assert not review_selection(Selection(torch.tensor([0.02, 0.15]), ()), tracks, TIMES)


def test_a_chosen_track_that_the_detector_mostly_missed_is_listed():
    tracks = tracks_of([HOME] * 40, [None] * 30 + [HOME] * 10)
    tracks.presence[:, 33:] = 0.1
    items = review_selection(Selection(torch.ones(2), (0, 1)), tracks, TIMES)
    assert items == [ReviewItem(8, TIMES[-1], "was detected only faintly", 11)]


def test_items_that_say_the_same_of_the_same_frames_become_one():
    spans = [(1 / 3, 1 / 3), (0.333333, 0.333333), (1, 2), (1, 3), (3.1, 4)]
    items = [ReviewItem(*each, "leaps", id) for id in (1, 2) for each in spans]
    found = [(round(x.start, 2), round(x.end, 2), x.object) for x in merged(items)]
    assert found == [(*each, id) for each in [(0.33, 0.33), (1, 3), (3.1, 4)] for id in (1, 2)]


def test_the_summary_of_any_list_is_short():
    items = [
        ReviewItem(time, time + 1, "leaps", id) for id in range(99) for time in range(0, 900, 3)
    ]
    lines = list(
        summary([*items, ReviewItem(0, 400, "is lost", 5), ReviewItem(400.1, 900, "is lost", 5)])
    )
    assert lines[0] == "Check 0.00 to 900.00 s: object 5 is lost"
    assert lines[1].endswith("6.00 to 7.00 s and 297 more: object 0 leaps")
    assert lines[6:] == ['Check 94 more, which masks.json lists under "review".']
