from dataclasses import replace

import pytest
import torch
from detectron2.data import transforms as T

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.modeling.build import build_model, load_model
from mevis_ext.modeling.track_cache import TrackCache
from mevis_ext.structures import Clip
from tests.support.records import make_mapper, make_record

BOX, OTHER = (10, 20, 30, 40), (50, 5, 70, 15)


@pytest.fixture(scope="module")
def model(tiny_run):
    return load_model(tiny_run / "model_final.pth", ["MODEL.DEVICE", "cpu"])[1]


@pytest.fixture
def batch(tmp_path):
    """Clips of different sizes and lengths, with two targets, one and none."""
    clips = []
    for index, boxes in enumerate([[{1: BOX, 2: OTHER}, {1: BOX}, {}], [{1: BOX}], [{}, {}]]):
        (tmp_path / str(index)).mkdir()
        mapper = make_mapper([T.Resize((70 + 9 * index, 100))], sampling_frame_num=len(boxes))
        clips.append(mapper(make_record(tmp_path / str(index), boxes)))
    return clips


def noise_clip(length=5, digest="same"):
    images = torch.randint(256, (length, 3, 64, 96), generator=torch.Generator().manual_seed(0))
    return Clip(list(images.byte()), [t / 6 for t in range(length)], (45, 71), lambda: digest)


def gradients(model, batch):
    torch.manual_seed(0)
    model.train().zero_grad()
    losses = model(batch)
    sum(losses.values()).backward()
    assert all(loss.dtype == torch.float32 and loss.isfinite() for loss in losses.values())
    return [parameter.grad for parameter in model.parameters() if parameter.requires_grad]


@pytest.mark.parametrize("clips", [slice(None), slice(2, None)], ids=["mixed", "no target"])
def test_any_batch_gives_every_weight_a_finite_gradient(model, batch, clips):
    assert all(
        each is not None and each.isfinite().all() for each in gradients(model, batch[clips])
    )


def test_activation_checkpointing_changes_no_gradient(model, batch, monkeypatch):
    plain = gradients(model, batch[:1])
    monkeypatch.setattr(model.tracker, "activation_checkpointing", True)
    torch.testing.assert_close(gradients(model, batch[:1]), plain, atol=2e-3, rtol=2e-2)


def test_the_window_changes_no_track(model, monkeypatch):
    whole = model.eval().track(noise_clip(), [])
    monkeypatch.setattr(model.tracker, "window", 2)
    windowed = model.track(noise_clip(), [])
    assert len(whole) > 0 and torch.equal(whole.ids, windowed.ids)
    torch.testing.assert_close(whole.presence, windowed.presence, atol=1e-4, rtol=0)


def test_a_sentence_gets_the_same_answer_alone_as_among_others(model):
    together = model.eval().segment(noise_clip(), ["a much longer sentence than that", "red"])
    alone = model.segment(noise_clip(), ["red"])
    torch.testing.assert_close(together.selections[1].scores, alone.selections[0].scores)
    assert [frame.sentences[1].shape for frame in together.frames()] == [(45, 71)] * 5


@pytest.mark.parametrize(
    ("keep_best", "has_target", "count"),
    [("auto", True, 1), ("auto", False, 0), ("never", True, 0), ("always", False, 1)],
)
def test_the_best_track_is_kept_only_where_there_must_be_a_target(
    model, monkeypatch, keep_best, has_target, count
):
    monkeypatch.setattr(model.selector, "threshold", 1.1)
    monkeypatch.setattr(model, "keep_best", keep_best)
    assert len(model.eval().segment(noise_clip(), ["it"], has_target).selections[0].chosen) == count


def test_a_video_without_objects_gives_empty_masks(model, monkeypatch):
    monkeypatch.setattr(model.tracker, "object_threshold", 9)
    prediction = model.eval().segment(noise_clip(1), ["it"], has_target=True)
    assert [frame.sentences[0].any() for frame in prediction.frames()] == [False]


def test_the_cache_follows_content_weights_and_settings(model, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "cache", TrackCache(tmp_path))
    runs, track = [], model.tracker.track
    monkeypatch.setattr(model.tracker, "track", lambda *a: runs.append(1) or track(*a))
    clip = noise_clip(2)
    first, second = model.eval().track(clip, ["one"]), model.track(clip, ["another"])
    assert len(runs) == 1 and torch.equal(first.boxes, second.boxes)
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    model.track(clip, [])
    model.track(replace(clip, digest=lambda: "other"), [])
    monkeypatch.setattr(model.tracker, "max_tracks", 3)
    model.track(clip, [])
    bias = model.tracker.key_head.bias
    bias.grad = torch.ones_like(bias)
    torch.optim.AdamW([bias], fused=True).step()
    model.track(clip, [])
    assert len(runs) == 5


@pytest.mark.parametrize(
    ("config", "overrides", "message"),
    [
        ("quickstart", ["MODEL.SELECTOR.NAME", "RuleSelector"], "RuleSelector needs .*labels"),
        ("zero_shot", ["MODEL.RENDERER.NAME", "UpsampleRenderer"], "needs tracks with masks"),
        ("quickstart", ["MODEL.TRACKER.NAME", "Tracer"], "one of: .*QueryTracker"),
        ("quickstart", ["MODEL.QUERY_TRACKER.BACKBONE", "/no/such/model"], "/no/such/model"),
    ],
)
def test_a_model_that_cannot_work_is_refused(config, overrides, message):
    with pytest.raises(InputError, match=message):
        build_model(load_config(config, overrides))


def test_a_selector_that_learns_is_shown_the_frames_of_its_tracks(model, batch, monkeypatch):
    shown = []
    monkeypatch.setattr(model.selector, "losses", lambda clips: shown.extend(clips) or {})
    model.train()(batch[:1])
    assert shown[0].clip.times == shown[0].tracks.times.tolist()
    assert torch.equal(torch.stack(shown[0].clip.images), torch.stack(batch[0]["image"]))


def test_what_a_tracker_provides_may_depend_on_its_settings(model, monkeypatch):
    monkeypatch.setattr(model.tracker, "provides", frozenset())
    with pytest.raises(InputError, match="needs tracks with masks"):
        type(model)(tracker=model.tracker, selector=model.selector, renderer=model.renderer)
