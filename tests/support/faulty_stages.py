"""A tracker of the coloured squares that makes the mistake which the sentence names."""

import torch

from mevis_ext.modeling import TRACKER_REGISTRY
from mevis_ext.structures import Tracks
from tests.support.color_stages import COLOR_STAGES, ColorTracker

FAULTY_STAGES = [*COLOR_STAGES, "MODEL.TRACKER.NAME", "FaultyTracker"]


@TRACKER_REGISTRY.register()
class FaultyTracker(ColorTracker):
    def track(self, clip, sentences, progress):
        tracks, words = super().track(clip, sentences, progress), sentences[0].split()
        red, blue = tracks.boxes
        if "unseen" in words:
            return tracks[[1]]
        if "lost" in words:
            red[2:] = 0
        if "swapped" in words:
            red[2:], blue[2:] = blue[2:].clone(), red[2:].clone()
        if "wide" in words:
            red[:, 2] += (red[:, 2] - red[:, 0]) / 2
        if "twice" in words:
            return Tracks.cat(
                [tracks, tracks[[0]].with_fields(ids=torch.tensor([9]), labels=["x"])]
            )
        return tracks
