from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.evaluation import region_similarity
from mevis_ext.modeling import Selection
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.encoders.sam2 import Frame, History, Prompt
from mevis_ext.modeling.prediction import VideoPrediction
from mevis_ext.modeling.renderers import Sam2Renderer, UpsampleRenderer, in_view
from mevis_ext.structures import MaskStore
from mevis_ext.structures.boxes import box_of
from tests.support.moving_boxes import FPS, FRAMES, Thing, clip_from, texture, tracks_of

SIDE = 160


def build(*overrides):
    small = ["MODEL.SAM2_RENDERER.IMAGE_SIZE", 192, "MODEL.TRACKER.CACHE", False]
    return Sam2Renderer(load_config("zero_shot_rules", [*small, *overrides]))


@pytest.fixture(scope="module")
def renderer():
    return build()


@pytest.fixture
def calls(monkeypatch):
    """The name and batch size of each graph that runs."""
    seen, run = [], PublicModel.run

    def counted(model, graph, *inputs, **options):
        seen.append((graph.__name__, len(inputs[0])))
        return run(model, graph, *inputs, **options)

    monkeypatch.setattr(PublicModel, "run", counted)
    return seen


def draw(renderer, clip, tracks):
    return torch.stack(list(renderer.render(clip, tracks))).numpy()


def film(tracks, fps=FPS):
    """Each track as a disc. Returns the clip, and the true masks [T, N, H, W]."""
    pictures = [texture(SIDE, SIDE) for _ in range(FRAMES)]
    masks = np.zeros((FRAMES, len(tracks), SIDE, SIDE), np.uint8)
    for row, frame in tracks.presence.nonzero().tolist():
        x0, y0, x1, y1 = (tracks.boxes[row, frame] * SIDE).int().tolist()
        cv2.circle(masks[frame, row], ((x0 + x1) // 2, (y0 + y1) // 2), (x1 - x0) // 2, 1, -1)
        pictures[frame][masks[frame, row] > 0] = [(255, 0, 0), (0, 0, 255)][row]
    return clip_from(pictures, fps), masks > 0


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


def test_a_frame_holds_masks_only_of_the_tracks_in_view(tmp_path):
    spans = range(2), range(16, FRAMES)
    tracks = tracks_of(*(Thing("", ((0.5, 0.5),), (0.3,), frames=each) for each in spans))
    clip, _ = film(tracks)
    tracks = tracks.with_fields(cuts=torch.arange(FRAMES) == 2)
    cached = build("MODEL.TRACKER.CACHE", True, "MODEL.TRACKER.CACHE_DIR", tmp_path)
    for _ in ("drawn", "cached"):
        assert (
            list(map(list, cached.draw(clip, tracks, tracks))) == [[0]] * 2 + [[]] * 14 + [[1]] * 3
        )


def test_sam_2_doubts_a_tangle_of_lines_and_the_cache_remembers_that(tmp_path):
    tracks = tracks_of(*(Thing("", ((x, x),), (0.3,)) for x in (0.25, 0.75)))
    picture = film(tracks[0])[0].original(0).copy()
    random = np.random.default_rng(0)
    for start, end in random.integers(SIDE // 2, SIDE, (8, 2, 2)):
        cv2.line(picture, start, end, random.integers(256, size=3).tolist(), 2)
    clip = clip_from([picture] * FRAMES)
    cached = build("MODEL.TRACKER.CACHE", True, "MODEL.TRACKER.CACHE_DIR", tmp_path)
    fresh, again = ([x.unsure for x in cached.draw(clip, tracks, tracks)] for _ in range(2))
    assert fresh == again and set().union(*fresh) == {1}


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


@pytest.mark.parametrize(("quality", "most"), [("balanced", 0.7), ("best", 1.0)])
def test_between_sparse_frames_flow_carries_what_keeps_its_shape(quality, most, calls):
    disc = tracks_of(Thing("", ((0.3, 0.5), (0.6, 0.5)), (0.3,)))
    clip, truth = film(disc)
    masks = draw(build("MODEL.QUALITY", quality, "MODEL.SAM2_RENDERER.INT8", False), clip, disc)
    assert min(map(region_similarity, masks[:, 0], truth[:, 0])) > 0.85
    share = sum(name == "attend" for name, _ in calls) / (FRAMES - 1)
    assert most - 0.3 < share <= most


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


def test_an_objects_mask_is_the_same_whatever_else_is_chosen(renderer, two_discs):
    clip, discs, _ = two_discs
    assert np.array_equal(draw(renderer, clip, discs)[:, 1:], draw(renderer, clip, discs[1]))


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


def dense(*things):
    tracks = tracks_of(*things)
    clip, truth = film(tracks)
    return replace(clip, times=[frame / 24 for frame in range(FRAMES)]), tracks, truth


def test_flow_fills_the_frames_between_keyframes(renderer, calls):
    clip, tracks, truth = dense(Thing("", ((0.2, 0.3), (0.8, 0.6)), (0.3,)))
    assert min(map(region_similarity, draw(renderer, clip, tracks)[:, 0], truth[:, 0])) > 0.85
    assert calls.count(("encode", 1)) == len(clip.keyframes(renderer.fps)) < FRAMES / 3


@pytest.mark.parametrize(
    "thing",
    [
        Thing("", ((0.2, 0.5), (0.8, 0.2), (0.2, 0.8), (0.7, 0.7)), (0.25,)),
        Thing("", ((0.4, 0.5),), (0.3,), frames=range(3, 11)),
        Thing("", ((0.4, 0.5),), (0.3,), frames=range(2, 5)),
    ],
    ids=["darts about", "comes and goes", "is only between keyframes"],
)
def test_more_keyframes_are_taken_where_flow_cannot_know(renderer, thing):
    clip, tracks, truth = dense(thing)
    assert min(map(region_similarity, draw(renderer, clip, tracks)[:, 0], truth[:, 0])) > 0.75


def test_frames_drawn_alone_have_the_masks_of_a_whole_run(renderer, tmp_path, calls):
    zigzag = (0.2, 0.3), (0.8, 0.3), (0.2, 0.35), (0.8, 0.3), (0.2, 0.3)
    clip, discs, _ = dense(
        Thing("", zigzag, (0.3,)), Thing("", ((0.5, 0.75),), (0.3,), frames=range(6, FRAMES))
    )
    choices = [Selection(torch.ones(2), (row,)) for row in range(2)]

    def masks(renderer, only=()):
        calls.clear()
        frames = VideoPrediction(clip, discs, choices, renderer).frames(only)
        return np.array([frame.sentences for frame in frames])

    whole = masks(renderer)
    steps = calls.count(("attend", 1))
    cached = build("MODEL.TRACKER.CACHE", True, "MODEL.TRACKER.CACHE_DIR", tmp_path)
    for only in [0, 3], [7, 13], [FRAMES - 1]:
        assert np.array_equal(masks(renderer, only), whole[only])
        assert calls.count(("attend", 1)) < steps
    for only in [13], [13], [3], []:  # The cache must not take a part for the whole.
        assert np.array_equal(masks(cached, only), whole[only] if only else whole)


def test_cached_masks_are_the_fresh_ones_and_need_no_model(renderer, tmp_path, calls):
    clip, discs, _ = dense(*(Thing("", ((x, x), (0.5, x)), (0.3,)) for x in (0.25, 0.7)))
    fresh = draw(renderer, clip, discs)
    options = ["MODEL.TRACKER.CACHE", True, "MODEL.TRACKER.CACHE_DIR", tmp_path]
    assert np.array_equal(draw(build(*options), clip, discs[0]), fresh[:, :1])
    calls.clear()
    assert np.array_equal(draw(build(*options), clip, discs), fresh)
    assert calls
    calls.clear()
    assert np.array_equal(draw(build(*options), clip, discs[[1, 0]]), fresh[:, ::-1])
    assert not calls
    for entry in tmp_path.glob("*/*.entry"):
        entry.write_bytes(b"damage" + entry.read_bytes()[6:])
    assert np.array_equal(draw(build(*options), clip, discs), fresh)


def test_an_excerpt_reuses_the_steps_of_its_video(tmp_path, calls):
    tracks = tracks_of(Thing("", ((0.25, 0.25), (0.5, 0.25)), (0.3,)))
    clip, _ = film(tracks)
    cached = build("MODEL.TRACKER.CACHE", True, "MODEL.TRACKER.CACHE_DIR", tmp_path)
    whole = draw(cached, clip, tracks)
    calls.clear()
    excerpt = replace(clip, images=clip.images[:11], times=clip.times[:11])
    assert np.array_equal(draw(cached, excerpt, tracks), whole[:11])
    assert not calls


def test_its_weights_stay_out_of_checkpoints(renderer):
    assert not renderer.state_dict()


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
    *_, last = build("MODEL.SAM2_RENDERER.PROMPT", "mask").render(clip, both)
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
