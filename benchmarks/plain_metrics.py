"""J and F the plain way, on whole frames: the baseline for speed, and the tests' oracle."""

import math
from functools import cache

import cv2
import numpy as np


def plain_j(prediction: np.ndarray, truth: np.ndarray) -> float:
    union = np.count_nonzero(prediction | truth)
    return np.count_nonzero(prediction & truth) / union if union else 1.0


def plain_f(prediction: np.ndarray, truth: np.ndarray) -> float:
    """Dilates both boundaries with a disk."""
    predicted, true = _boundary(prediction), _boundary(truth)
    disk = _disk(math.ceil(0.008 * np.linalg.norm(truth.shape)))
    near_predicted, near_true = cv2.dilate(predicted, disk), cv2.dilate(true, disk)
    predicted_count, true_count = np.count_nonzero(predicted), np.count_nonzero(true)
    if not (predicted_count and true_count):
        return float(predicted_count == true_count)
    precision = np.count_nonzero(predicted & near_true) / predicted_count
    recall = np.count_nonzero(true & near_predicted) / true_count
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _boundary(mask: np.ndarray) -> np.ndarray:
    # With the edge repeated, only east counts in the last row, and south in the last column.
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    differs = (mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:])
    return np.ascontiguousarray(differs).view(np.uint8)


@cache
def _disk(radius: int) -> np.ndarray:
    rows, columns = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (rows**2 + columns**2 <= radius**2).astype(np.uint8)
