from dataclasses import replace

import numpy as np

from mevis_ext.data.frames import LazyFrames
from mevis_ext.modeling import crops, marked_frames
from tests.support.moving_boxes import FRAMES, Thing, clip_from, tracks_of

TRACKS = tracks_of(
    Thing("", ((0.25, 0.25),), (0.1, 0.3)), Thing("", ((0.7, 0.7),), (0.2,), frames=range(4, 6))
)
CLIP = clip_from([np.full((100, 100, 3), frame, np.uint8) for frame in range(FRAMES)])


def test_crops_of_all_tracks_come_from_one_forward_pass():
    read = []
    clip = replace(CLIP, images=LazyFrames(lambda i: read.append(i) or CLIP.images[i], FRAMES))
    found = list(crops(clip, TRACKS, frames=3, margin=0))
    assert read == [4, 5, 6, 12, 18]
    assert [(each.row, each.pixels.max()) for each in found] == [
        (1, 4), (1, 5), (0, 6), (0, 12), (0, 18)
    ]  # fmt: skip
    assert abs(found[-1].pixels.shape[0] - 30) <= 1


def test_a_marked_frame_shows_only_the_tracks_that_are_in_it():
    first, fifth = marked_frames(CLIP, TRACKS, [5, 0])
    assert first[:40, :40].max() == fifth[60:, 60:].max() == 255
    assert first[60:, 60:].max() == 0
