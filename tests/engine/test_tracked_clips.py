import torch

from mevis_ext.data.datasets.video import video_of
from mevis_ext.engine.tracked_clips import match_tracks
from mevis_ext.structures import Tracks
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
