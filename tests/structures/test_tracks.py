import pickle
from dataclasses import replace

import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.structures import MaskStore, Timeline, Tracks
from tests.support.moving_boxes import FRAMES, Thing, tracks_of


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


def test_a_single_value_cut_from_a_larger_tensor_is_saved(tmp_path):
    row = torch.rand(1, 1, 7)
    camera, ids = torch.eye(2, 3)[None], torch.tensor([3])
    one = Tracks((2, 3), torch.zeros(1), camera, ids, row[..., :4], row[..., 4], row[..., 5:])
    one.save(tmp_path / "tracks")
    assert torch.equal(Tracks.load(tmp_path / "tracks").presence, row[..., 4])


def test_what_is_known_of_the_camera_stays_with_the_video(tracks, tmp_path):
    marks = {"camera_is_sound": torch.tensor([True, False]), "cuts": torch.tensor([False, True])}
    Tracks.cat([tracks.with_fields(**marks)[0], tracks[1]]).save(tmp_path / "tracks")
    loaded = Tracks.load(tmp_path / "tracks")
    assert all(torch.equal(getattr(loaded, name), each) for name, each in marks.items())


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "junk").write_bytes(b"junk")
    with pytest.raises(InputError, match="junk"):
        Tracks.load(tmp_path / "junk")


def things(*labels):
    return tracks_of(*(Thing(label, ((0.5, 0.5),)) for label in labels))


def test_named_fields_follow_indexing_devices_and_files(tmp_path):
    speed = torch.rand(3, FRAMES)
    tracks = things("a", "b", "c").with_fields(speed=speed, twin=speed, note=["x", None, "z"])
    tracks[[2, 1]].save(tmp_path / "tracks")
    loaded = Tracks.load(tmp_path / "tracks")
    assert torch.equal(loaded.speed, speed[[2, 1]])
    assert (loaded.note, loaded.labels) == (["z", None], ["c", "b"])
    assert tracks.to("meta").speed.is_meta
    assert tracks.has("speed") and not tracks.has("weight")


@pytest.mark.parametrize("field", [{"speed": [1]}, {"save": [1, 2]}, {"a.b": [1, 2]}])
def test_a_field_of_the_wrong_length_or_name_is_refused(field):
    with pytest.raises(ValueError, match=next(iter(field))):
        things("a", "b").with_fields(**field)


def test_joined_tracks_keep_their_masks_classes_and_fields():
    store = MaskStore((4, 4))
    store.put(2, [0], torch.full((1, 4, 4), 5.0))
    first = things("cat", "cat").with_fields(class_scores=torch.ones(2, 1), class_names=["cat"])
    second = things("dog").with_fields(
        masks=store,
        speed=torch.ones(1),
        class_scores=torch.tensor([[0.75, 0.25]]),
        class_names=["dog", "cat"],
    )
    joined = Tracks.cat([first, second])
    assert (joined.ids.tolist(), joined.speed.tolist()) == ([0, 1, 2], [0, 0, 1])
    assert joined.class_names == ["cat", "dog"]
    assert joined.class_scores.tolist() == [[1, 0], [1, 0], [0.25, 0.75]]
    assert (joined.masks.get(2, [0, 1, 2]) > 0).flatten(1).all(1).tolist() == [False, False, True]


def test_tracks_of_other_frames_cannot_be_joined():
    with pytest.raises(ValueError, match="same frames"):
        Tracks.cat([things("a"), things("b").with_fields(times=torch.arange(FRAMES) * 1.0)])


def test_damage_anywhere_in_a_file_is_noticed(tmp_path):
    tracks_of(Thing("car", ((0.5, 0.5),))).save(path := tmp_path / "tracks")
    whole = path.read_bytes()
    for damaged in (whole[:-9] + b"\x07" + whole[-8:], whole.replace(b"car", b"cat")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            Tracks.load(path)


BY_FRAME = ("boxes", "presence", "embeddings", "observed")


def passers_by():
    """The same tracks as tensors, and as timelines."""
    spans = range(3), range(5, 9), range(FRAMES)
    dense = tracks_of(*(Thing("a", ((0.2, 0.5), (0.8, 0.5)), frames=each) for each in spans))
    dense = dense.with_fields(observed=dense.presence > 0)
    lines = {name: Timeline.of(dense.times, getattr(dense, name)) for name in BY_FRAME}
    return dense, dense.with_fields(**lines)


def reloaded(tracks, folder):
    tracks.save(folder / "tracks")
    return Tracks.load(folder / "tracks")


@pytest.mark.parametrize(
    "change",
    [
        lambda tracks, _: tracks[[2, 0, 2]].to("cpu"),
        lambda tracks, _: tracks[:0],
        lambda tracks, _: Tracks.cat([tracks[1], things("b"), tracks[:0], tracks]),
        lambda tracks, _: replace(tracks, labels=None),
        lambda tracks, _: pickle.loads(pickle.dumps(tracks)),
        reloaded,
    ],
    ids=["indexed", "emptied", "joined", "replaced", "pickled", "saved"],
)
def test_timelines_behave_as_the_tensors_that_they_stand_for(change, tmp_path):
    dense, lines = (change(each, tmp_path) for each in passers_by())
    for row in range(len(dense)):
        assert torch.equal(lines.frames_of(row), dense.presence[row].nonzero()[:, 0])
        assert torch.equal(lines.at("boxes", row, [0, 6]), dense.boxes[row, [0, 6]])
    assert torch.equal(lines.fields["observed"], dense.observed)
    assert all(torch.equal(getattr(lines, name), getattr(dense, name)) for name in BY_FRAME)


def test_what_is_written_to_a_timelines_tensor_stays():
    _, tracks = passers_by()
    tracks.presence[2, 2:] = 0
    assert tracks[2].frames_of(0).tolist() == [0, 1]


def test_gradients_reach_every_frame_through_a_join_with_timelines():
    dense, lines = passers_by()
    learned = torch.zeros_like(dense.embeddings, requires_grad=True)
    Tracks.cat([lines, replace(dense, embeddings=learned)])[3:].embeddings.sum().backward()
    assert (learned.grad == 1).all()


@pytest.mark.parametrize("value", [0.5, torch.nan, torch.inf])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_value_that_is_no_number_is_found_where_the_track_is_absent_too(value, is_sparse):
    times, boxes = torch.arange(9.0), torch.zeros(1, 9, 4)
    boxes[0, 4, 2] = value
    boxes = Timeline.of(times, boxes) if is_sparse else boxes
    camera, absent = torch.eye(2, 3).expand(9, 2, 3), torch.zeros(1, 9)
    tracks = Tracks((4, 4), times, camera, torch.tensor([0]), boxes, absent, absent[..., None])
    assert tracks.is_finite("boxes") == (value == 0.5)
