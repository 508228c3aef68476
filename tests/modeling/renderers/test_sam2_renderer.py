"""From tracks, points and masks to the masks of their objects."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.evaluation import region_similarity
from mevis_ext.modeling.renderers import Sam2Renderer, UpsampleRenderer, in_view
from mevis_ext.structures import MaskStore
from mevis_ext.structures.boxes import box_of
from tests.support.discs import SIDE, build, draw, film
from tests.support.moving_boxes import FRAMES, Thing, clip_from, texture, tracks_of


def test_draws_objects_that_come_and_go(renderer):
    tracks = tracks_of(
        Thing("", ((0.2, 0.25), (0.5, 0.25)), (0.3,), frames=range(9)),
        Thing("", ((0.7, 0.7), (0.5, 0.7)), (0.3,), frames=range(5, 12)),
    )
    clip, truth = film(tracks)
    presence = tracks.presence.clone()
    presence[0, [3, 4, 8]] = presence[1, 5] = 0  # The tracker misses them here; SAM 2 does not.
    masks = list(renderer.render(clip, replace(tracks, presence=presence, labels=None)))
    assert len(masks) == FRAMES
    for frame, (drawn, true) in enumerate(zip(masks, truth, strict=True)):
        assert min(map(region_similarity, drawn.numpy(), true)) > 0.8, frame


def test_a_subclass_that_has_its_own_render_is_obeyed():
    class Everything(UpsampleRenderer):
        def render(self, clip, tracks):
            return iter(torch.ones(len(clip), len(tracks), *clip.size, dtype=torch.bool))

    tracks = tracks_of(Thing("", ((0.5, 0.5),)))
    assert next(in_view.draw(Everything(), film(tracks)[0], tracks, tracks))[0].all()


@pytest.mark.parametrize(("fps", "end"), [(24, 10), (6, FRAMES)])
def test_a_cut_stops_a_mask_unless_it_may_be_a_swing_between_sparse_frames(renderer, fps, end):
    disc = tracks_of(Thing("", ((0.5, 0.5),), (0.3,)))
    clip, _ = film(disc, fps)
    disc.presence[0, 10:] = 0
    masks = draw(renderer, clip, disc.with_fields(cuts=torch.arange(FRAMES) == 10))
    assert masks.any((1, 2, 3)).tolist() == [frame < end for frame in range(FRAMES)]


def test_a_mask_does_not_go_on_with_one_that_was_seen_beside_it(renderer):
    place = ((0.3, 0.5),)
    seen = tracks_of(
        Thing("ball", place, (0.3,)), Thing("ball", ((0.75, 0.5),), (0.3,), frames=range(4))
    )
    clip, _ = film(seen)
    # From frame 10 on, the tracker has the second in the first's place.
    seen.presence[0, 10:], seen.presence[1, 10:], seen.boxes[1, 10:] = 0, 1, seen.boxes[0, 10:]
    scene = seen.with_fields(class_scores=torch.ones(2, 1), class_names=["ball"])
    drawn = [bool(each) for each in renderer.draw(clip, scene[0], scene)]
    assert drawn == [frame < 10 for frame in range(FRAMES)]


def test_the_track_brings_back_a_mask_that_is_on_another_object(renderer):
    discs = tracks_of(Thing("", ((0.25, 0.25),), (0.3,)), Thing("", ((0.7, 0.7),), (0.3,)))
    clip, truth = film(discs)
    switching = replace(discs[0], boxes=torch.cat([discs.boxes[:1, :1], discs.boxes[1:, 1:]], 1))
    switching.presence[0, 1:] = 0.8
    masks = renderer.render(clip, switching)
    drawn = [next(masks)[0].numpy() for _ in range(5)]
    assert region_similarity(drawn[0], truth[0, 0]) > 0.8
    assert region_similarity(drawn[4], truth[4, 1]) > 0.8


def test_an_objects_mask_is_the_same_whatever_else_is_chosen(renderer, two_discs):
    clip, discs, _ = two_discs
    assert np.array_equal(draw(renderer, clip, discs)[:, 1:], draw(renderer, clip, discs[1]))


def test_a_small_object_in_a_large_frame_is_drawn_finely(renderer):
    picture, truth = texture(720, 1280), np.zeros((720, 1280), np.uint8)
    cv2.fillPoly(truth, [np.array([[600, 300], [640, 310], [615, 322], [610, 345]])], 1)
    picture[truth > 0] = (255, 0, 0)
    tracks = tracks_of(Thing("", ((0.5, 0.5),)))
    tracks.boxes[:] = torch.from_numpy(box_of(truth > 0))
    clip = clip_from([picture])
    assert region_similarity(draw(renderer, clip, tracks)[0, 0], truth > 0) > 0.85


def test_a_crowd_shares_its_windows(renderer, calls):
    places = [(0.1 + 0.2 * x, 0.3 + 0.4 * y) for x in range(5) for y in range(2)]
    tracks = tracks_of(*(Thing("", (each,), (0.15,)) for each in places))
    picture = texture(SIDE, SIDE)
    for x, y in places:
        cv2.circle(picture, (int(x * SIDE), int(y * SIDE)), 12, (255, 0, 200), -1)
    masks = draw(renderer, clip_from([picture]), tracks)[0]
    assert all(
        mask[int(y * SIDE), int(x * SIDE)] for mask, (x, y) in zip(masks, places, strict=True)
    )
    assert calls.count(("encode", 1)) == 1


@pytest.mark.parametrize(
    ("device", "quality", "expected"),
    [
        ("cpu", "fast", (320, 2.5, True)),
        ("cpu", "balanced", (448, 2.5, True)),
        ("cpu", "best", (672, 0, False)),
        ("cuda", "balanced", (1024, 2.5, True)),
    ],
)
def test_the_device_and_the_quality_set_the_size_and_the_rate(device, quality, expected):
    cfg = load_config("zero_shot", ["MODEL.DEVICE", device, "MODEL.QUALITY", quality])
    arguments = Sam2Renderer.from_config(cfg)
    assert (arguments["image_size"], arguments["fps"], arguments["int8"]) == expected


@pytest.mark.parametrize(
    ("key", "value"), [("IMAGE_SIZE", 500), ("MEMORY_FRAMES", 7), ("FPS", -1.0)]
)
def test_an_impossible_setting_is_named(key, value):
    with pytest.raises(InputError, match=key):
        build(f"MODEL.SAM2_RENDERER.{key}", value)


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
    *_, last = build("MODEL.SAM2_RENDERER.PROMPT", "mask").render(clip, both)
    assert region_similarity(last[0].numpy(), truth[3, 1]) > 0.8
