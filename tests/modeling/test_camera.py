import cv2
import numpy as np
import pytest
import torch

from mevis_ext.modeling.motion.camera import CameraEstimator, estimate_camera
from mevis_ext.modeling.motion.compensation import steady_path
from tests.support.moving_boxes import Thing, clip_from, texture, tracks_of


@pytest.mark.parametrize(("height", "width"), [(96, 96), (270, 480)])
def test_recovers_a_pan_and_a_zoom(height, width):
    first = texture(height, width)
    second = cv2.warpAffine(first, np.array([[1.03, 0, 4], [0, 1.03, -2]]), (width, height))
    camera = estimate_camera(clip_from([first, second]).images)
    expected = torch.tensor([[1.03, 0, 4 / width], [0, 1.03, -2 / height]])
    assert torch.equal(camera[0], torch.eye(2, 3))
    assert torch.allclose(camera[1], expected, atol=0.005)


def test_looks_past_an_object_that_fills_most_of_the_frame():
    first = texture(180, 320)
    second = first.copy()
    second[:, :220] = np.roll(first, 5, axis=1)[:, :220]
    estimator = CameraEstimator()
    boxes = torch.tensor([[0, 0, 0.7, 1], [0, 0, 1, 1]])  # The second is taken for background.
    motions = [estimator.step(image, boxes) for image in clip_from([first, second]).images]
    assert torch.allclose(motions[1], torch.eye(2, 3), atol=0.003)


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (64, 64)])
def test_a_blank_video_has_a_still_camera(size):
    camera = estimate_camera(clip_from([np.zeros((*size, 3), np.uint8)] * 2).images)
    assert torch.equal(camera[1], torch.eye(2, 3))


def test_holds_where_frames_are_too_far_apart_for_flow():
    scene = texture(180, 520)
    estimator = CameraEstimator()
    *_, motion = map(estimator.step, clip_from([scene[:, :320], scene[:, 190:510]]).images)
    assert torch.allclose(motion, torch.tensor([[1, 0, -190 / 320], [0, 1, 0]]), atol=0.01)
    assert (estimator.is_sound, estimator.cuts) == ([True, True], [False, False])


def test_says_where_it_knows_nothing_and_where_a_shot_begins():
    blank = np.zeros((180, 320, 3), np.uint8)
    estimator = CameraEstimator()
    for image in clip_from([blank, blank, texture(180, 320), texture(180, 320)]).images:
        estimator.step(image)
    assert estimator.is_sound == [True, False, False, True]
    assert estimator.cuts == [False, False, True, False]


def test_a_followed_runner_moves_though_it_stays_put_in_the_frame():
    centres, sizes = steady_path(tracks_of(Thing("person", ((0.5, 0.5),)), pan=0.01))
    assert torch.allclose(centres[0, -1] - centres[0, 0], torch.tensor([-0.18, 0]), atol=1e-5)
    assert torch.allclose(sizes, torch.tensor(0.15))
