"""Measures of whole masks, bool [H, W]."""

import numpy as np


def mask_iou(first: np.ndarray, second: np.ndarray) -> float:
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)
