from types import SimpleNamespace

import pytest
import torch
from transformers.models.sam3_video.modeling_sam3_video import Sam3VideoSegmentationOutput

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.modeling.encoders import sam3
from mevis_ext.modeling.renderers import UpsampleRenderer
from mevis_ext.modeling.trackers import Sam3Tracker
from tests.support.moving_boxes import clip_from, texture

HEIGHT, WIDTH, FRAMES = 32, 64, 4
CLIP = clip_from([texture(HEIGHT, WIDTH)] * FRAMES)
# By phrase and SAM 3's own id, each square's left edge in each frame.
KNOWN = {
    "dog": {0: [0, 4, 8, 12], 1: [None, None, 40, 44]},
    "puppy": {0: [0, 4, 8, 12]},
    "animal": {0: [24, 24, 24, 24]},
}


def square(left):
    mask = torch.zeros(HEIGHT, WIDTH, dtype=torch.bool)
    mask[8:24, left or 0 : (left or 0) + 10] = left is not None
    return mask


@pytest.fixture
def tracker(tiny_sam3, tmp_path):
    options = ["MODEL.SAM3_TRACKER.MODEL", tiny_sam3, "MODEL.TRACKER.CACHE_DIR", tmp_path]
    return Sam3Tracker(load_config("zero_shot_sam3", options))


@pytest.fixture
def prompts(tracker):
    """The model gives known outputs, which pass through its real session and processor."""
    asked = []

    def propagate(session):
        asked.append(session.prompts[0])
        objects = KNOWN.get(asked[-1], {})
        session.obj_id_to_prompt_id = dict.fromkeys(objects, 0)
        for frame in range(session.num_frames):
            yield Sam3VideoSegmentationOutput(
                object_ids=list(objects),
                obj_id_to_mask={i: square(x[frame])[None] * 20.0 - 10 for i, x in objects.items()},
                obj_id_to_score=dict.fromkeys(objects, 0.9),
                obj_id_to_tracker_score=dict.fromkeys(objects, 0.9),
                suppressed_obj_ids=set(),
                frame_idx=frame,
            )

    tracker.phrases.model.module.propagate_in_video_iterator = propagate
    return asked


def test_known_outputs_become_ids_boxes_and_masks_merged_across_phrases(tracker, prompts):
    steps = []
    tracks = tracker.track(CLIP, ["the dog that runs", "Blur the small puppy"], steps.append)
    assert (prompts, sum(steps)) == (["dog", "puppy"], FRAMES)
    assert (tracks.ids.tolist(), tracks.labels) == ([0, 1], ["dog", "dog"])
    assert (tracks.class_names, tracks.class_scores.tolist()) == (
        ["dog", "puppy"],
        [[1, 1], [1, 0]],
    )
    assert (tracks.presence[1] > 0).tolist() == [False, False, True, True]
    assert (tracks.boxes[1, 3] * torch.tensor([WIDTH, HEIGHT] * 2)).tolist() == [44, 8, 54, 24]
    truth = torch.stack([torch.stack(list(map(square, x))) for x in KNOWN["dog"].values()], dim=1)
    assert torch.equal(torch.stack(list(UpsampleRenderer().render(CLIP, tracks))), truth)


def test_each_distinct_phrase_of_sixteen_sentences_is_tracked_once(tracker, prompts):
    nouns, ways = ("dog", "dogs", "brown puppy", "zebra"), ("left", "right", "up", "away")
    sentences = [f"the {noun} moving {way}" for noun in nouns for way in ways]
    assert "animal" in tracker.track(CLIP, sentences, lambda _: None).labels
    tracker.track(CLIP, ["the zebra", "the tiger", "two dogs"], lambda _: None)
    assert prompts == ["dog", "puppy", "zebra", "animal", "tiger"]


def test_nothing_found_gives_no_tracks(tracker, prompts):
    assert len(tracker.track(CLIP, ["the kettle"], lambda _: None)) == 0


def test_what_it_forgets_keeps_memory_flat_and_changes_no_mask(tiny_sam3, monkeypatch):
    model, forget, held = sam3.Sam3(str(tiny_sam3)), sam3._forget, []
    clip = clip_from([texture(HEIGHT, WIDTH + 30)[:, shift : shift + WIDTH] for shift in range(30)])

    def counted(session, *arguments):
        forget(session, *arguments)
        outputs = (x for own in session.output_dict_per_obj.values() for x in own.values())
        frames = [each for kind in outputs for each in kind.values()]
        held.append(sum("maskmem_features" in each for each in frames) / len(session.obj_ids))

    monkeypatch.setattr(sam3, "_forget", counted)
    forgetful = list(model.track(clip, "dog"))
    monkeypatch.setattr(sam3, "_forget", lambda *_: None)
    for short, whole in zip(forgetful, model.track(clip, "dog"), strict=True):
        assert short.ids == whole.ids and torch.equal(short.masks, whole.masks)
    assert forgetful[-1].masks.any() and 0 < max(held) <= 7  # Five recent, and two prompted.


def test_doubles_are_suppressed_without_the_hub_kernel():
    masks = torch.stack([square(0), square(2), square(30)])[None] * 2.0 - 1
    logits = torch.tensor([[2.0, 3.0, 1.0]])
    output = SimpleNamespace(
        pred_logits=logits, presence_logits=torch.tensor([[9.0]]), pred_masks=masks
    )
    sam3._suppress(output, 0.5, 0.1)
    assert (logits > 0).tolist() == [[False, True, True]]


def test_without_the_weights_the_message_says_how_to_get_them(tmp_path):
    with pytest.raises(InputError, match="accept the licence"):
        sam3.Sam3(str(tmp_path))
