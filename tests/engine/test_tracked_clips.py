import torch

from mevis_ext.data.datasets.video import video_of
from mevis_ext.engine.track_augmentation import cropped, mirrored, roughened
from mevis_ext.engine.tracked_clips import match_tracks
from mevis_ext.modeling.motion.compensation import steady_path
from mevis_ext.structures import Tracks
from tests.support.moving_boxes import Thing, clip_from, texture, tracks_of
from tests.support.records import make_record

BOX = (20, 15, 40, 45)


def make_tracks():
    boxes = torch.tensor([BOX, BOX, (60, 0, 80, 15)]) / torch.tensor([80, 60, 80, 60])
    camera = torch.eye(2, 3).repeat(2, 1, 1)
    presence = torch.tensor([[1.0, 0], [0, 1], [1, 1]])
    boxes = boxes[:, None].repeat(1, 2, 1)
    return Tracks((60, 80), torch.arange(2.0), camera, torch.arange(3), boxes, presence, boxes)


def test_each_piece_of_a_broken_track_follows_its_object(tmp_path):
    video = video_of(make_record(tmp_path, [{5: BOX}] * 2))
    assert match_tracks(make_tracks(), video) == [5, 5, None]


def test_augmented_tracks_tell_the_same_story():
    tracks = tracks_of(Thing("car", ((0.2, 0.3), (0.7, 0.3))), pan=0.01)
    clip = clip_from([texture(24, 24) + frame for frame in range(len(tracks.times))])
    flipped, images = mirrored(tracks, clip)
    (path,), (opposite,) = (steady_path(each)[0] for each in (tracks, flipped))
    assert torch.allclose(opposite[:, 0], 1 - path[:, 0], atol=1e-5)
    assert torch.equal(images.images[3], clip.images[3].flip(-1))
    for _ in range(20):
        part, frames = cropped(roughened(tracks), clip)
        first = round(6 * float(part.times[0]))
        assert 15 <= len(frames) == len(part.times) and torch.equal(
            frames.images[0], clip.images[first]
        )
        assert 0 < (part.boxes - tracks.boxes[:, first : first + len(frames)]).abs().max() < 0.03
