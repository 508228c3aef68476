import numpy as np
import pytest
import torch

from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections
from mevis_ext.modeling.trackers import DetectorTracker
from mevis_ext.modeling.trackers.association.boxes import Detection, Tracklet
from mevis_ext.modeling.trackers.association.identities import Reidentifier
from mevis_ext.modeling.trackers.association.matching import Motion
from tests.support.moving_boxes import clip_from, texture

HEIGHT, WIDTH, SIDE = 120, 300, 24
RED, BLUE = (220, 30, 30), (30, 30, 220)


class KnowingDetector:
    is_open, class_names, device = False, ("ball",), torch.device("cpu")

    def __init__(self, frames):
        self._frames = iter(frames)

    def detect(self, image, names, min_score):
        corners = torch.tensor(next(self._frames)).reshape(-1, 2)
        boxes = torch.cat([corners, corners + SIDE], 1) / torch.tensor([WIDTH, HEIGHT] * 2)
        ones = torch.ones(len(boxes))
        return Detections(boxes, ones, ones[:, None], torch.zeros(len(boxes), FEATURE_DIM))


def track(*objects, cut_at=None):
    """Each object is its colour, its top, and its left edge by frame or None where it is unseen."""
    pictures, corners = [], []
    for frame in range(len(objects[0][2])):
        picture = texture(HEIGHT, WIDTH)
        if cut_at and frame >= cut_at:
            picture = np.full_like(picture, (200, 230, 120))
        shown = [(c, top, lefts[frame]) for c, top, lefts in objects if lefts[frame] is not None]
        for color, top, left in shown:
            picture[top : top + SIDE, left : left + SIDE] = color
        pictures.append(picture)
        corners.append([(left, top) for _, top, left in shown])
    tracker = DetectorTracker(detector=KnowingDetector(corners), reidentify=True)
    return tracker.track(clip_from(pictures, 5), [], lambda _: None)


def lefts_of(tracks):
    lefts = (tracks.boxes[..., 0] * WIDTH).round().int().tolist()
    return [
        [left if seen else None for left, seen in zip(*row, strict=True)]
        for row in zip(lefts, tracks.observed, strict=True)
    ]


def test_identical_objects_that_slow_down_as_they_cross_do_not_swap():
    first = [40, 60, 80, 100, 120, 130, 134, 150, 170, 190, 210]
    second = [230, 210, 190, 170, 150, None, None, 120, 100, 80, 60]
    found = lefts_of(track((RED, 50, first), (RED, 52, second)))
    assert sorted((each[0], each[-1]) for each in found) == [(40, 210), (230, 60)]


def test_one_that_waits_behind_something_keeps_its_id_and_is_absent_meanwhile():
    lefts = [40, 60, 80, 100, *[None] * 16, 170, 190, 210]
    tracks = track((RED, 50, lefts))
    assert lefts_of(tracks) == [lefts]
    assert not tracks.presence[0, 4:20].any()


@pytest.mark.parametrize(("color", "count"), [(RED, 1), (BLUE, 2)])
def test_one_that_returns_is_known_by_its_looks(color, count):
    goes, comes = [200, 225, 250, 275], [275, 250, 225, 200]
    tracks = track((RED, 50, goes + [None] * 12), (color, 50, [None] * 12 + comes))
    assert len(tracks) == count
    assert not tracks.presence[:, 4:12].any()


def test_two_boxes_on_one_object_are_one_track():
    assert len(track((RED, 50, [50, 60, 70, 80]), (RED, 51, [None, 61, 71, 81]))) == 1


def test_across_a_cut_looks_decide_and_not_places():
    red, blue = [50] * 4 + [200] * 4, [200] * 4 + [50] * 4
    tracks = track((RED, 50, red), (BLUE, 50, blue), cut_at=4)
    assert tracks.cuts.nonzero()[:, 0].tolist() == [4]
    assert sorted(lefts_of(tracks)) == [red, blue]


def rejoined(*paths):
    """Each path is the left edge, by frame, of a tracklet that masks have linked."""
    count, ones = len(paths[0]), np.ones(1)

    def tracklet(lefts):
        boxes = [np.array([x, 50, x + SIDE, 50 + SIDE]) / ([WIDTH, HEIGHT] * 2) for x in lefts]
        found = [Detection(t, t / 5, box, 1, ones, ones, ones.copy) for t, box in enumerate(boxes)]
        return Tracklet(found, ones, Motion(boxes[-1]), ones)

    still = np.tile(np.eye(2, 3), (count, 1, 1))
    identities = Reidentifier(np.arange(count) / 5, still, np.zeros(count, bool), WIDTH / HEIGHT)
    tracklets = identities.rejoin([tracklet(each) for each in paths])
    return sorted([round(x.box[0] * WIDTH) for x in each.detections] for each in tracklets)


def test_identical_objects_whose_masks_swapped_head_on_get_their_own_paths_back():
    right, left = list(range(40, 241, 20)), list(range(244, 43, -20))
    assert rejoined(right[:6] + left[6:], left[:6] + right[6:]) == [right, left]
    assert rejoined(right, left) == [right, left]


def test_masks_are_believed_where_a_swap_would_fit_no_better():
    """One comes up to another that stands still, and goes back."""
    visitor, still = [40, 60, 80, 100, 120, 100, 80, 60, 40], [140] * 9
    assert rejoined(visitor, still) == [visitor, still]
