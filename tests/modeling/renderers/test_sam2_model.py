"""Our loop around SAM 2 and EdgeTAM, in either runtime."""

from dataclasses import replace

import numpy as np
import torch

from mevis_ext.evaluation import region_similarity
from mevis_ext.modeling.encoders.sam2 import Frame, History, Prompt
from mevis_ext.modeling.renderers import Sam2Renderer
from tests.support.discs import SIDE, build, draw, film
from tests.support.moving_boxes import Thing, clip_from, texture, tracks_of


def test_a_history_does_not_grow_with_the_video(renderer):
    model = renderer.model
    frame = Frame(model, clip_from([texture(SIDE, SIDE)]).images[0])
    history = History(model.prompt(frame, Prompt.of_box(np.array([0.2, 0.2, 0.6, 0.6]))))
    for _ in range(18):
        history = history.then(*model.propagate([frame], [history]))
    assert (history.steps, len(history.recent)) == (18, 15)


@torch.no_grad()
def test_our_loop_gives_the_masks_of_a_transformers_session(two_discs):
    from transformers import Sam2VideoInferenceSession

    clip, discs, _ = two_discs
    model, box = build("MODEL.RUNTIME", "pytorch").model, discs.boxes[0, 0].numpy()
    model.module.num_maskmem = model.memory_frames + 1
    session, prompt = Sam2VideoInferenceSession(dtype=torch.float32), Prompt.of_box(box)
    points = prompt.points[None, None]
    inputs = {"point_coords": points[..., :2] * 192, "point_labels": points[..., 2].int()}
    session.add_point_inputs(session.obj_id_to_idx(0), 0, inputs)
    session.obj_with_new_inputs = [0]
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    history = None
    for image in clip.images:
        frame = Frame(model, image)
        if history:
            history = history.then(*model.propagate([frame], [history]))
        else:
            history = History(model.prompt(frame, prompt))
        pixels = torch.nn.functional.interpolate(image[None] / 255, 192, mode="bilinear")
        theirs = model.module(session, frame=(pixels[0] - mean) / std).pred_masks[0, 0]
        assert region_similarity(history.latest.patch.logits > 0, theirs.numpy() > 0) > 0.995


def test_the_runtime_draws_what_pytorch_draws(renderer, two_discs):
    clip, discs, _ = two_discs
    plain = draw(build("MODEL.RUNTIME", "pytorch"), clip, discs)
    assert (
        region_similarity(*(x.reshape(-1, SIDE) for x in (draw(renderer, clip, discs), plain)))
        > 0.97
    )


def test_unconverted_as_on_a_gpu_objects_go_in_batches_and_features_are_kept(calls):
    discs = tracks_of(*(Thing("", ((0.2, y), (0.9, y)), (0.2,)) for y in (0.25, 0.7)))
    clip, _ = film(discs)
    clip = replace(clip, images=clip.images[:4], times=clip.times[:4])
    plain = build("MODEL.RUNTIME", "pytorch", "MODEL.SAM2_RENDERER.IMAGE_SIZE", 128)
    discs.presence[:, 1:] = 0.6  # So that both start in the first frame.
    first = draw(plain, clip, discs)
    assert ("attend", 2) in calls
    assert sum(size for name, size in calls if name == "encode") == 2 * len(clip)
    calls.clear()
    assert np.array_equal(draw(plain, clip, discs), first)
    assert "encode" not in dict(calls)


def test_its_weights_stay_out_of_checkpoints(renderer):
    assert not renderer.state_dict()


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
