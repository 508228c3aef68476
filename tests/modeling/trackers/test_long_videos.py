from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mevis_ext.config import load_config
from mevis_ext.modeling import crops
from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections, _sift
from mevis_ext.modeling.selectors import EvidenceSelector
from mevis_ext.modeling.track_cache import TrackCache
from mevis_ext.modeling.trackers import DetectorTracker
from mevis_ext.modeling.trackers.association.boxes import concurrent_pairs
from mevis_ext.modeling.trackers.association.matching import assign, assign_sparse
from mevis_ext.structures import Clip, Timeline

CROWDS, CROWD = 21, 10


class CrowdDetector(torch.nn.Module):
    """A crowd in two of every three frames, whose number is their brightness."""

    is_open, class_names, digest, device = False, ("person", "car"), "crowds", "cpu"

    def detect(self, image, names, min_score):
        count = CROWD if image[0, 0, 0] % 3 < 2 else 0
        corners = torch.tensor([[0.05 + 0.09 * each, 0.4] for each in range(CROWD)])[:count]
        classes, features = torch.eye(2)[[0] * count], torch.ones(count, FEATURE_DIM)
        return Detections(torch.cat([corners, corners + 0.06], 1), classes[:, 0], classes, features)


def test_hundreds_pass_and_none_is_dropped_or_held_for_every_frame(tmp_path, monkeypatch):
    monkeypatch.delattr(Timeline, "dense")
    images = [torch.full((3, 18, 32), frame, dtype=torch.uint8) for frame in range(3 * CROWDS)]
    times = [30 * (frame // 3) + (0, 1, 5)[frame % 3] for frame in range(len(images))]
    clip, tracker = (
        Clip(images, times, (18, 32), str),
        DetectorTracker(detector=CrowdDetector(), reidentify=True),
    )
    for _ in ("tracked", "cached"):
        tracks = TrackCache(tmp_path).track(tracker, clip, [], lambda _: None)
        assert len(tracks) == CROWDS * CROWD
    sentences = ["all the people", "the leftmost person next to another person"]
    everyone, one = EvidenceSelector(load_config("zero_shot")).select(tracks, sentences)
    assert len(everyone.chosen) == len(tracks)
    assert tracks.at("boxes", one.chosen[0], 0)[0] == pytest.approx(0.05)
    assert len(list(crops(clip, tracks, frames=1))) == len(tracks)


def test_a_frame_keeps_all_its_detections():
    boxes = torch.tensor([[x / 15, y / 15, 0.03, 0.03] for x in range(1, 15) for y in range(1, 15)])
    ones = torch.ones(len(boxes), 1)
    assert len(_sift(boxes, ones[:, 0], ones, ones, 0.5).boxes) == 196


def lasting(start, end):
    return SimpleNamespace(detections=[SimpleNamespace(time=each) for each in (start, end)])


def test_only_tracklets_that_are_near_in_time_are_paired():
    periods = [(start, start + length) for start in range(0, 30, 3) for length in (1, 7)]
    tracklets = [lasting(*each) for each in periods]
    near = [
        (first, second)
        for first, second in combinations(tracklets, 2)
        if second.detections[0].time <= first.detections[-1].time + 2
    ]
    assert list(concurrent_pairs(tracklets, 2)) == near


def test_a_tracklet_that_has_grown_meets_later_ones():
    tracklets, met = [lasting(0, 2), lasting(1, 5), lasting(4, 6), lasting(9, 9)], []
    for first, second in concurrent_pairs(tracklets):
        met.append(second.detections[0].time)
        first.detections, second.detections = first.detections + second.detections, []
    assert met == [1, 4]


@pytest.mark.parametrize("count", [0, 1, 40])
def test_the_sparse_assignment_is_the_dense_one(count):
    gains = np.random.default_rng(0).uniform(-5, 1, (count, count)).clip(min=0)
    rows, columns = gains.nonzero()
    assert assign_sparse(rows, columns, gains[rows, columns], count) == assign(gains)
