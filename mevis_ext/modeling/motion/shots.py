"""Cuts, as PySceneDetect finds them."""

import cv2
from torch import Tensor

_SIZE = (256, 144)


def is_cut(before: Tensor, after: Tensor) -> bool:
    """Whether both the picture and its histogram change. Frames are uint8 RGB [3, H, W]."""
    from scenedetect import FrameTimecode  # Few frames get this far.
    from scenedetect.detectors import ContentDetector, HistogramDetector

    frames = [
        cv2.resize(each.flip(0).permute(1, 2, 0).cpu().numpy(), _SIZE, interpolation=cv2.INTER_AREA)
        for each in (before, after)
    ]
    detectors = ContentDetector(min_scene_len=0), HistogramDetector(min_scene_len=0)
    return all(
        [each.process_frame(FrameTimecode(at, 25.0), frame) for at, frame in enumerate(frames)][1]
        for each in detectors
    )
