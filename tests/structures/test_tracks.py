import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.structures import MaskStore, Tracks


@pytest.fixture
def tracks():
    masks = MaskStore((2, 3))
    masks.put(1, [9, 4], torch.stack([torch.full((2, 3), 2.0), torch.full((2, 3), 99.0)]))
    return Tracks(
        image_size=(20, 30),
        times=torch.tensor([0, 0.5]),
        camera=torch.eye(2, 3).expand(2, 2, 3),
        ids=torch.tensor([4, 9, 11]),
        boxes=torch.rand(3, 2, 4),
        presence=torch.rand(3, 2),
        embeddings=torch.rand(3, 2, 5),
        labels=["cat", "dog", "é"],
        masks=masks,
    )


@pytest.mark.parametrize("index", [1, -2, slice(1, 2), [1], torch.tensor([False, True, False])])
def test_tracks_index_like_instances(tracks, index):
    chosen = tracks[index]
    assert (chosen.ids.tolist(), chosen.labels) == ([9], ["dog"])
    assert torch.equal(chosen.boxes, tracks.boxes[1:2])


def test_tracks_move_between_devices(tracks):
    assert {tracks.to("meta").boxes.device.type, tracks.to("meta").camera.device.type} == {"meta"}


@pytest.mark.parametrize("index", [slice(None), []])
def test_saved_tracks_come_back_whole(tracks, tmp_path, index):
    tracks[index].save(tmp_path / "tracks")
    loaded = Tracks.load(tmp_path / "tracks")
    assert (loaded.labels, loaded.image_size) == (tracks[index].labels, (20, 30))
    assert torch.equal(loaded.embeddings, tracks[index].embeddings)
    assert loaded.masks.get(1, [4, 9, 11])[:, 0, 0].tolist() == pytest.approx([16, 2, -16], abs=0.1)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "junk").write_bytes(b"junk")
    with pytest.raises(InputError, match="junk"):
        Tracks.load(tmp_path / "junk")
