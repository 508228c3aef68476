from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from transformers.models.sam3_video import modeling_sam3_video
from transformers.models.sam3_video.modeling_sam3_video import Sam3VideoSegmentationOutput

from mevis_ext.common.errors import InputError, explanation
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


def test_the_others_keep_their_masks_in_the_frame_in_which_hot_start_drops_one(tiny_sam3):
    model, propagated = sam3.Sam3(str(tiny_sam3)), {}
    module = model.module
    associate, build = module._associate_det_trk, module.build_outputs
    propagate, outputs = module.run_tracker_propagation, {}
    module.assoc_iou_thresh = 1.1  # Every detection starts a track.
    assert (module.hotstart_delay, module.hotstart_unmatch_thresh) == (15, 8)

    def first_is_never_detected(*arguments, **named):
        new, _, matches, _, empty = associate(*arguments, **named)
        return new, [0] * (0 in propagated), matches, {}, empty

    def propagate_and_note(inference_session, **named):
        masks, scores = propagate(inference_session=inference_session, **named)
        propagated.clear()
        propagated.update(zip(inference_session.obj_ids, range(len(masks)), strict=True))
        return masks, scores

    def build_and_compare(**named):
        built, masks = build(**named), named["tracker_low_res_masks_global"]
        outputs[len(outputs)] = {
            i: torch.equal(built[i][0], masks[x]) for i, x in propagated.items()
        }
        return built

    module._associate_det_trk, module.build_outputs = first_is_never_detected, build_and_compare
    module.run_tracker_propagation = propagate_and_note
    found = list(model.track(clip_from([texture(HEIGHT, WIDTH)] * 18), "dog"))
    assert len(outputs[8]) > 1 and 0 in outputs[8] and 0 not in outputs[9]
    assert all(outputs[8].values()) and not any(0 in each.ids for each in found)


def test_a_phrase_of_more_tokens_than_the_model_has_positions_is_cut(tiny_sam3):
    model = sam3.Sam3(str(tiny_sam3))
    long, longer = (next(model.track(CLIP, "dog " * count)).masks for count in (12, 30))
    assert long.any() and torch.equal(long, longer)


def test_no_kernel_is_fetched_and_holes_and_specks_are_mended_here(tiny_sam3, monkeypatch):
    monkeypatch.setattr(modeling_sam3_video, "_load_cv_utils_kernel_once", pytest.fail)
    assert len(list(sam3.Sam3(str(tiny_sam3)).track(CLIP, "dog"))) == FRAMES
    flawed = square(4)
    flawed[12:14, 8:10], flawed[2, 50] = False, True
    assert torch.equal(sam3._cleaned(flawed[None] * 2.0 - 1, 16)[0] > 0, square(4))


def test_the_advice_on_memory_is_sam_3s_own(tiny_sam3):
    model = sam3.Sam3(str(tiny_sam3))
    model.module.run_detection = Mock(side_effect=torch.OutOfMemoryError("CUDA out of memory"))
    with pytest.raises(InputError) as raised:
        next(model.track(CLIP, "dog"))
    assert "Free the GPU" in explanation(raised.value)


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
