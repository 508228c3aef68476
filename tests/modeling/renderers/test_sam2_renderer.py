from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.evaluation import region_similarity
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.renderers.sam2.propagation import Prompt, Propagator, encode
from mevis_ext.structures import MaskStore
from tests.support.moving_boxes import FRAMES, Thing, clip_from, texture, tracks_of

SIDE = 160


def build(*overrides):
    return Sam2Renderer(load_config("zero_shot", overrides))


@pytest.fixture(scope="module")
def renderer():
    return build("MODEL.SAM2_RENDERER.IMAGE_SIZE", 192)


def film(tracks):
    """Each track as a disc. Returns the clip, and the true masks [T, N, H, W]."""
    pictures = [texture(SIDE, SIDE) for _ in range(FRAMES)]
    masks = np.zeros((FRAMES, len(tracks), SIDE, SIDE), np.uint8)
    for row, frame in tracks.presence.nonzero().tolist():
        x0, y0, x1, y1 = (tracks.boxes[row, frame] * SIDE).int().tolist()
        cv2.circle(masks[frame, row], ((x0 + x1) // 2, (y0 + y1) // 2), (x1 - x0) // 2, 1, -1)
        pictures[frame][masks[frame, row] > 0] = [(255, 0, 0), (0, 0, 255)][row]
    return clip_from(pictures), masks > 0


def test_draws_objects_that_come_and_go_from_one_encoding_a_frame(renderer):
    tracks = tracks_of(
        Thing("", ((0.2, 0.25), (0.5, 0.25)), (0.3,), frames=range(9)),
        Thing("", ((0.7, 0.7), (0.5, 0.7)), (0.3,), frames=range(5, 12)),
    )
    clip, truth = film(tracks)
    presence = tracks.presence.clone()
    presence[0, [3, 4, 8]] = presence[1, 5] = 0  # The tracker misses them here; SAM 2 does not.
    encodings = []
    with renderer.model.module.vision_encoder.register_forward_hook(lambda *_: encodings.append(1)):
        masks = list(renderer.render(clip, replace(tracks, presence=presence, labels=None)))
    assert len(masks) == FRAMES
    for frame, (drawn, true) in enumerate(zip(masks, truth, strict=True)):
        assert min(map(region_similarity, drawn.numpy(), true)) > 0.8, frame
    assert len(encodings) == 13  # The twelve frames with an object, and one to see it gone.


def test_the_track_brings_back_a_mask_that_is_on_another_object(renderer):
    discs = tracks_of(Thing("", ((0.25, 0.25),), (0.3,)), Thing("", ((0.7, 0.7),), (0.3,)))
    clip, truth = film(discs)
    switching = replace(discs[0], boxes=torch.cat([discs.boxes[:1, :1], discs.boxes[1:, 1:]], 1))
    switching.presence[0, 1:] = 0.8
    masks = renderer.render(clip, switching)
    drawn = [next(masks)[0].numpy() for _ in range(5)]
    assert region_similarity(drawn[0], truth[0, 0]) > 0.8
    assert region_similarity(drawn[4], truth[4, 1]) > 0.8


@torch.no_grad()
def test_a_propagator_does_not_grow_with_the_video(renderer):
    model = renderer.model.module
    encoding = encode(model, clip_from([texture(SIDE, SIDE)]).images[0])
    propagator = Propagator(model, encoding, Prompt.of_box(torch.tensor([0.2, 0.2, 0.6, 0.6])))
    for _ in range(18):
        propagator.step(encoding)
    kept = propagator._session.output_dict_per_obj[0]["non_cond_frame_outputs"].values()
    assert len(kept) == 16
    assert sum("maskmem_features" in each for each in kept) == model.num_maskmem - 1


def test_its_weights_stay_out_of_checkpoints(renderer):
    assert not renderer.state_dict()


@pytest.mark.parametrize(("device", "size"), [("cpu", 512), ("cuda", 1024)])
def test_the_device_sets_the_image_size(device, size):
    cfg = load_config("zero_shot", ["MODEL.DEVICE", device])
    assert Sam2Renderer.from_config(cfg)["image_size"] == size


@pytest.mark.parametrize(("key", "value"), [("IMAGE_SIZE", 500), ("MEMORY_FRAMES", 7)])
def test_an_impossible_setting_is_named(key, value):
    with pytest.raises(InputError, match=key):
        build(f"MODEL.SAM2_RENDERER.{key}", value)


@pytest.fixture(scope="module")
def two_discs():
    discs = tracks_of(Thing("", ((0.25, 0.25),), (0.3,)), Thing("", ((0.7, 0.7),), (0.3,)))
    clip, truth = film(discs)
    discs.presence[:, 4:] = 0
    return replace(clip, images=clip.images[:4], times=clip.times[:4]), discs, truth


def test_points_start_an_object_and_correct_it_later(renderer, two_discs):
    clip, discs, truth = two_discs
    points = torch.zeros(1, FRAMES, 2, 3)
    points[0, 0, 0] = torch.tensor([0.25, 0.25, 1])
    points[0, 2] = torch.tensor([[0.7, 0.7, 1], [0.25, 0.25, -1]])
    clicked = discs[0].with_fields(points=points, presence=torch.zeros(1, FRAMES))
    drawn = [masks[0].numpy() for masks in renderer.render(clip, clicked)]
    assert min(map(region_similarity, drawn, truth[0, [0, 0, 1, 1]])) > 0.8


def test_a_mask_prompts_what_a_box_cannot_tell_apart(two_discs):
    clip, discs, truth = two_discs
    store = MaskStore((SIDE, SIDE))
    store.put(0, [0], torch.from_numpy(truth[0, 1:]) * 20.0 - 10)
    presence = torch.eye(1, FRAMES)
    both = discs[0].with_fields(masks=store, boxes=discs.boxes[:1] * 0 + 0.9, presence=presence)
    both.boxes[..., :2] = 0.1
    options = ["MODEL.SAM2_RENDERER.IMAGE_SIZE", 192, "MODEL.SAM2_RENDERER.PROMPT", "mask"]
    *_, last = build(*options).render(clip, both)
    assert region_similarity(last[0].numpy(), truth[3, 1]) > 0.8


def test_runs_an_edgetam_checkpoint(two_discs, tmp_path):
    from transformers import EdgeTamVideoConfig, EdgeTamVideoModel, TimmWrapperConfig

    options = {"in_chans": 3, "features_only": True, "out_indices": (0, 1, 2, 3)}
    backbone = TimmWrapperConfig(architecture="repvit_m1", model_args=options)
    config = EdgeTamVideoConfig(
        vision_config={"model_type": "edgetam_vision_model", "backbone_config": backbone}
    )
    EdgeTamVideoModel(config).save_pretrained(tmp_path)
    clip, discs, _ = two_discs
    renderer = Sam2Renderer(name=str(tmp_path), image_size=256)
    assert [masks.shape for masks in renderer.render(clip, discs)] == [(2, SIDE, SIDE)] * 4
