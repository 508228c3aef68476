from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections
from mevis_ext.modeling.trackers import DetectorTracker
from mevis_ext.structures import Clip, limits
from mevis_ext.structures.labels import COLORS
from tests.support.moving_boxes import clip_from, texture

HEIGHT, WIDTH, SIDE = 120, 240, 20
RED, BLUE = (255, 0, 0), (0, 0, 255)


class PaintDetector:
    """Finds the red and the blue square, and calls both balls, or boxes if they are far right."""

    is_open, class_names, device = False, ("ball", "box"), torch.device("cpu")
    calls, renames_from = 0, 1.0

    def detect(self, image, names, min_score):
        self.calls += 1
        boxes = []
        for color in (RED, BLUE):
            rows, columns = np.nonzero((image.permute(1, 2, 0).numpy() == color).all(-1))
            if len(rows):
                boxes.append([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        shares = torch.tensor(boxes).reshape(-1, 4) / torch.tensor([WIDTH, HEIGHT] * 2)
        ones = torch.ones(len(boxes))
        classes = torch.eye(2)[(shares[:, 0] > self.renames_from).long()]
        return Detections(shares, ones, classes, torch.zeros(len(boxes), FEATURE_DIM))


def track(red, blue=None, fps=5, pan=0, **options):
    """`red` and `blue` give each square's left edge by frame, or None where it is unseen."""
    pictures = []
    for frame, lefts in enumerate(zip(red, blue or [None] * len(red), strict=True)):
        pictures.append(np.roll(texture(HEIGHT, WIDTH), pan * frame, axis=1))
        for left, color, top in zip(lefts, (RED, BLUE), (40, 50), strict=True):
            if left is not None:
                pictures[-1][top : top + SIDE, left : left + SIDE] = color
    tracker, done = DetectorTracker(detector=PaintDetector(), **options), []
    tracks = tracker.track(clip_from(pictures, fps), [], done.append)
    assert sum(done) == len(red)
    assert tracks.embeddings.shape[-1] == tracker.embedding_dim
    return SimpleNamespace(tracks=tracks, calls=tracker.detector.calls)


def lefts_by_color(tracks):
    names = [COLORS[index] for index in tracks.colors.argmax(1)]
    assert len(set(names)) == len(names)
    return dict(zip(names, (tracks.boxes[..., 0] * WIDTH).round().tolist(), strict=True))


def test_detects_a_few_frames_a_second_and_fills_in_the_rest():
    lefts = list(range(20, 82, 2))
    result = track(lefts, fps=30)
    assert result.calls == 6
    assert lefts_by_color(result.tracks) == {"red": lefts}
    assert (result.tracks.presence == 1).all()


def test_fast_objects_that_cross_keep_their_tracks():
    red, blue = list(range(10, 200, 25)), list(range(200, 10, -25))
    assert lefts_by_color(track(red, blue).tracks) == {"red": red, "blue": blue}


def test_a_track_bridges_an_occlusion():
    tracks = track([10, 25, 40, None, None, None, 100, 115]).tracks
    assert lefts_by_color(tracks) == {"red": list(range(10, 116, 15))}
    assert (tracks.presence[0] >= 0.5).tolist() == [True] * 3 + [False] * 3 + [True] * 2
    assert torch.equal(tracks.observed, tracks.presence >= 0.5)


def test_an_object_that_darts_off_keeps_its_track():
    assert len(track([50, 50, 50, 50, 100, 150]).tracks) == 1


def test_an_object_that_darts_off_and_back_keeps_its_track():
    lefts = [50, 50, 50, 50, 110, 112, 50, 50]
    assert lefts_by_color(track(lefts).tracks) == {"red": lefts}


def test_an_object_that_the_detector_renames_keeps_its_track_and_both_names(monkeypatch):
    monkeypatch.setattr(PaintDetector, "renames_from", 0.26)
    tracks = track([50, 52, 56, 58, 64, 66]).tracks
    assert (tracks.labels, tracks.class_names) == (["ball"], ("ball", "box"))
    assert tracks.class_scores.tolist() == [pytest.approx([4 / 6, 2 / 6])]


def test_one_that_enters_late_is_not_the_one_that_left():
    tracks = track([180, 200, 220, None, None, 0, 20, 40]).tracks
    spans = sorted((row > 0).nonzero()[:, 0].tolist() for row in tracks.presence)
    assert spans == [[0, 1, 2], [5, 6, 7]]


def test_measures_the_camera_behind_a_followed_object():
    camera = track([100] * 4, pan=6).tracks.camera
    assert torch.allclose(camera[1:, 0, 2], torch.tensor(6 / WIDTH), atol=0.003)


@pytest.mark.parametrize(
    ("lefts", "count"), [([50], 1), ([None], 0), ([None, None, 50, None, None], 0)]
)
def test_one_sighting_counts_only_in_a_very_short_clip(lefts, count):
    assert len(track(lefts).tracks) == count


def test_too_many_tracks_are_refused_as_they_begin(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRACKS", 1)
    with pytest.raises(InputError, match="more than 1 tracks begin in the video's first 0 s"):
        track([10] * 9, [100] * 9)


def test_too_many_frames_are_refused_before_any_is_read():
    frames = range(limits.MAX_FRAMES + 1)
    with pytest.raises(InputError, match=r"500,001 frames.*--fps"):
        Clip(frames, frames, (1, 1), str)


@pytest.mark.parametrize("option", [{"fps": 0}, {"threshold": 1}, {"max_gap": -1}])
def test_an_impossible_setting_is_named(option):
    with pytest.raises(InputError, match=next(iter(option)).upper()):
        DetectorTracker(detector=PaintDetector(), **option)
