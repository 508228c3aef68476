import cv2
import numpy as np
import pytest
import torch

from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections
from mevis_ext.modeling.proposals.tiles import with_tiles
from mevis_ext.structures.boxes import iou


def detect(images):
    """Finds white boxes, but like a DETR no more than 20 in a picture."""
    found = []
    for image in images:
        stats = cv2.connectedComponentsWithStats((image[0] > 128).byte().numpy())[2][1:21, :4]
        boxes = np.c_[stats[:, :2], stats[:, :2] + stats[:, 2:]] / (image.shape[:0:-1] * 2)
        ones = torch.ones(len(boxes))
        features = torch.zeros(len(boxes), FEATURE_DIM)
        found.append(Detections(torch.tensor(boxes).float(), ones, ones[:, None], features))
    return found


def grid(count):
    corners = np.array([[0.02 + 0.1 * (i % 10), 0.03 + 0.16 * (i // 10)] for i in range(count)])
    return np.c_[corners, corners + np.array([0.04, 0.12])]


def found_among(truth, height=720):
    width, pixels = height * 16 // 9, np.zeros((height, height * 16 // 9, 3), np.uint8)
    for x0, y0, x1, y1 in (truth * [width, height, width, height]).astype(int):
        pixels[y0:y1, x0:x1] = 255
    shown = []

    def counted(images):
        shown.extend(images)
        return detect(images)

    (whole,) = detect([torch.from_numpy(pixels).permute(2, 0, 1)])
    found = with_tiles(whole, counted, lambda: pixels, (height, width), 8)
    return iou(truth[:, None], found.boxes.numpy()) > 0.7, len(shown)


def test_each_of_a_crowd_is_found_once():
    fits, _ = found_among(grid(60))
    assert (fits.sum(1) == 1).all() and fits.shape == (60, 60)


@pytest.mark.parametrize("others", [10, 20], ids=["seen_in_the_whole", "seen_only_in_tiles"])
@pytest.mark.parametrize("reach", [0.097, 0.11, 0.13])
@pytest.mark.parametrize("axes", [[0, 1, 2, 3], [1, 0, 3, 2]], ids=["upright", "lying"])
def test_a_thing_that_every_tile_cuts_off_is_found_once(others, reach, axes):
    across = np.array([0.84, 0.5 - reach, 0.88, 0.5 + reach])[axes]
    fits, _ = found_among(np.r_[grid(others), [across]])
    assert (fits.sum(1) == 1).all() and fits.shape == (others + 1, others + 1)


def test_a_tile_s_sliver_of_a_large_thing_is_no_thing():
    fits, _ = found_among(np.r_[grid(10), [[0.57, 0.3, 0.95, 0.9]]])
    assert (fits.sum(1) == 1).all() and fits.shape == (11, 11)


@pytest.mark.parametrize(("count", "height"), [(5, 720), (60, 180)])
def test_few_things_or_few_pixels_cost_no_tile(count, height):
    assert found_among(grid(count), height)[1] == 0
