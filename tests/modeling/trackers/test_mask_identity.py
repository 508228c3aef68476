"""With the real SAM 2, and a scripted detector that errs as detectors do where things touch."""

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from mevis_ext.common.progress import no_progress
from mevis_ext.config import load_config
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections
from mevis_ext.modeling.trackers import OpenWorldTracker
from mevis_ext.modeling.trackers.association.boxes import Detection, Tracklet
from mevis_ext.modeling.trackers.association.doubts import groups_in_doubt
from mevis_ext.modeling.trackers.association.matching import Motion
from mevis_ext.modeling.trackers.movers import Movers
from mevis_ext.structures.boxes import grown, hull, iou
from tests.support.moving_boxes import clip_from, texture

SIDE, FRAMES, RADIUS = 160, 12, 20
SMALL = ["MODEL.SAM2_RENDERER.IMAGE_SIZE", 192, "MODEL.TRACKER.CACHE", False]


class Scripted(nn.Module):
    is_open, class_names, digest, device = False, ("sheep", "car"), "scripted", "cpu"

    def __init__(self, boxes):
        super().__init__()
        self._boxes = iter(boxes)

    def detect(self, image, names, min_score):
        boxes = torch.tensor(np.array(next(self._boxes))).float().reshape(-1, 4)
        ones, features = torch.ones(len(boxes)), torch.zeros(len(boxes), FEATURE_DIM)
        return Detections(boxes, 0.95 * ones, torch.stack([ones, 0 * ones], 1), features)


def film(*paths):
    """Returns: the clip, and the discs' boxes [T, N, 4]."""
    centres = np.stack([np.linspace(*each, FRAMES) for each in paths], axis=1)
    pictures = [texture(SIDE, SIDE) for _ in range(FRAMES)]
    for picture, own in zip(pictures, centres.astype(int).tolist(), strict=True):
        for (x, y), color in zip(own, [(230, 30, 30), (30, 30, 230)], strict=False):
            cv2.circle(picture, (x, y), RADIUS, color, -1)
            cv2.circle(picture, (x + 5, y - 5), 6, tuple(each // 2 for each in color), -1)
    return clip_from(pictures, 5), np.concatenate([centres - RADIUS, centres + RADIUS], 2) / SIDE


def track(clip, boxes, *overrides):
    tracker = OpenWorldTracker(load_config("zero_shot", [*SMALL, *overrides]))
    tracker.detector = Scripted(boxes)
    return tracker.track(clip, [], no_progress)


def fits(tracks, truth):
    """[tracks, objects], the mean IoU."""
    own = iou(tracks.boxes.numpy()[:, :, None], truth) * (tracks.presence.numpy()[..., None] > 0)
    return own.mean(1)


@pytest.mark.parametrize(("quality", "are_apart"), [("balanced", True), ("fast", False)])
def test_two_that_share_a_box_while_they_touch_get_a_track_each(quality, are_apart):
    clip, truth = film([(25, 40), (120, 62)], [(25, 135), (120, 92)])
    boxes = [each if frame < 5 else [hull(each)] for frame, each in enumerate(truth)]
    rate = ["MODEL.DETECTOR_TRACKER.FPS", 10.0]
    fit = fits(track(clip, boxes, "MODEL.QUALITY", quality, *rate), truth)
    assert (len(fit) == 2 and (fit.max(0) > 0.75).all()) == are_apart


@pytest.mark.parametrize("goes_to", [130, 25])
def test_one_that_is_found_twice_gets_one_track(goes_to):
    clip, truth = film([(25, 80), (goes_to, 80)])
    boxes = [[box, box + np.array([0.02, 0.09, -0.02, 0])] for (box,) in truth]
    fit = fits(track(clip, boxes), truth)
    assert fit.shape == (1, 1) and fit.max() > 0.75


def test_one_that_moves_around_more_still_ones_than_are_carried_keeps_its_track(monkeypatch):
    monkeypatch.setattr("mevis_ext.modeling.trackers.open_world._CARRIED_AT_ONCE", 2)
    pictures, boxes = [texture(SIDE, SIDE) for _ in range(FRAMES)], []
    for picture, x in zip(pictures, [50, 62, 74, 86, 98, 110, 98, 86, 74, 62, 50, 62], strict=True):
        discs = np.array([(x, 80, 42), (80, 58, 17), (80, 102, 17)])
        for (*centre, radius), color in zip(discs.tolist(), np.eye(3) * 200 + 30, strict=True):
            cv2.circle(picture, centre, radius, color, -1)
        boxes.append(np.c_[discs[:, :2] - discs[:, 2:], discs[:, :2] + discs[:, 2:]] / SIDE)
    found = [each if at < 8 else each[1:] for at, each in enumerate(boxes)]
    fit = fits(track(clip_from(pictures, 5), found), np.array(boxes))
    assert (fit.max(0) > [0.6, 0.9, 0.9]).all()


def test_what_moves_is_a_candidate_without_a_detection():
    clip, truth = film([(40, 80), (95, 80)])
    tracks = track(clip, [[]] * FRAMES)
    assert tracks.labels == ["object"] and not tracks.class_scores.any()
    assert fits(tracks, truth).max() > 0.4


def tracklet(boxes):
    blank = np.ones(1)
    found = [Detection(at, at / 5, x, 1.0, blank, blank, blank.copy) for at, x in enumerate(boxes)]
    return Tracklet(found, blank, Motion(boxes[0]), blank)


def test_a_small_still_thing_does_not_move_by_what_passes_in_front():
    clip, truth = film([(25, 80), (135, 80)])
    passing = tracklet(grown(truth[:, 0], 0.05))
    still = tracklet(np.tile(np.array([110, 65, 140, 95]) / SIDE, (FRAMES, 1)))
    movers = Movers(Footage(None, clip), list(range(FRAMES)), [passing, still])
    assert movers.moving == {passing}


@pytest.mark.parametrize(("side", "count"), [(0.3, 1), (0.9, 0)])
def test_small_things_keep_their_boxes_beside_a_far_larger_one(side, count):
    box = np.array([0.02, 0.02, 0.08, 0.08])
    shifts = np.linspace(0, 0.1, FRAMES)[:, None] * [1, 0, 1, 0]
    crossing = [tracklet(box + shifts), tracklet(box + shifts[::-1])]
    large = tracklet(np.tile([1 - side, 1 - side, 1, 1], (FRAMES, 1)))
    large.votes, crossing[0].votes, crossing[1].votes = np.eye(2)[[0, 1, 1]]
    assert len(groups_in_doubt([large, *crossing], crossing, 2.0)) == count
