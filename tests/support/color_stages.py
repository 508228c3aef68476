"""Stages that follow a red and a blue square, so that the right masks are known exactly."""

import numpy as np
import torch

from mevis_ext.modeling import (
    RENDERER_REGISTRY,
    SELECTOR_REGISTRY,
    TRACKER_REGISTRY,
    Renderer,
    Selection,
    Selector,
    Tracker,
)
from mevis_ext.structures import Tracks

_CHANNELS = {"red": 0, "blue": 2}
IDS = {"red": 7, "blue": 3}
COLOR_STAGES = [
    *("MODEL.TRACKER.NAME", "ColorTracker"),
    *("MODEL.SELECTOR.NAME", "ColorSelector"),
    *("MODEL.RENDERER.NAME", "BoxRenderer"),
    *("INPUT.MIN_SIZE_TEST", "0"),
]


def square_masks(number, size=(91, 121)):
    """The red square moves right. The blue one stands still, and is missing from frame 0."""
    red, blue = np.zeros((2, *size), bool)
    red[40:60, 4 * number : 4 * number + 20] = True
    blue[64:84, 90:110] = number > 0
    return {"red": red, "blue": blue}


def square_frames(count, size=(91, 121)):
    frames = np.full((count, *size, 3), 40, np.uint8)
    for number, frame in enumerate(frames):
        for color, mask in square_masks(number, size).items():
            frame[mask, _CHANNELS[color]] = 240
    return list(frames)


@TRACKER_REGISTRY.register()
class ColorTracker(Tracker):
    embedding_dim = 1

    def __init__(self, cfg):
        super().__init__()
        self.calls = 0

    def settings(self, sentences):
        return {}

    def boxes_in(self, image):
        boxes = torch.zeros(2, 4)
        for row, channel in enumerate(_CHANNELS.values()):
            points = (image[channel] > 140).nonzero().flip(1)
            if len(points):
                corners = torch.cat([points.amin(0), points.amax(0) + 1])
                boxes[row] = corners / torch.tensor(image.shape[:0:-1] * 2)
        return boxes

    def track(self, clip, sentences, progress):
        self.calls += 1
        boxes = torch.zeros(2, len(clip), 4)
        for frame, image in enumerate(clip.images):
            boxes[:, frame] = self.boxes_in(image)
            progress(1)
        return Tracks(
            image_size=clip.size,
            times=torch.tensor(clip.times),
            camera=torch.eye(2, 3).repeat(len(clip), 1, 1),
            ids=torch.tensor(list(IDS.values())),
            boxes=boxes,
            presence=boxes.any(2).float(),
            embeddings=torch.zeros(2, len(clip), 1),
            labels=list(IDS),
        )


@SELECTOR_REGISTRY.register()
class ColorSelector(Selector):
    def __init__(self, cfg, embedding_dim):
        super().__init__()

    def select(self, tracks, sentences):
        return [self._select(tracks.labels, sentence.split()) for sentence in sentences]

    def _select(self, labels, words):
        chosen = tuple(row for row, label in enumerate(labels) if label in words)
        return Selection(
            torch.tensor([0.9 if label in words else 0.1 for label in labels]),
            chosen,
            tuple(f"It is {labels[row]}." for row in chosen),
            tuple(word for word in words if word not in labels),
        )


@RENDERER_REGISTRY.register()
class BoxRenderer(Renderer):
    def __init__(self, cfg):
        super().__init__()
        self.frames_drawn = 0

    def render(self, clip, tracks):
        pixels = (tracks.boxes * torch.tensor(clip.size[::-1] * 2)).round().int()
        for boxes in pixels.unbind(1):
            masks = torch.zeros(len(boxes), *clip.size, dtype=torch.bool)
            for mask, (x0, y0, x1, y1) in zip(masks, boxes, strict=True):
                mask[y0:y1, x0:x1] = True
            self.frames_drawn += 1
            yield masks
