import numpy as np
import pytest
import torch

from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import no_progress
from mevis_ext.config import load_config
from mevis_ext.modeling.motion.features import trajectory_features
from mevis_ext.modeling.trackers import QueryTracker
from mevis_ext.modeling.trackers.association.queries import QueryLinker
from mevis_ext.modeling.trackers.mask2former.features import mask_boxes
from mevis_ext.modeling.trackers.mask2former.losses import (
    QueryCriterion,
    QueryOutputs,
    matched_ious,
)
from mevis_ext.modeling.trackers.mask2former.tracks import distractors
from mevis_ext.structures import Tracks
from tests.support.moving_boxes import clip_from, texture

STILL = np.eye(2, 3)


def boxes_at(*xs):
    return np.array([[x - 0.05, 0.45, x + 0.05, 0.55] for x in xs])


def test_look_alikes_keep_their_identity_when_one_hides_the_other():
    linker, key = QueryLinker((100, 100), 0.5), np.array([1.0, 0])
    for step in range(9):
        xs = [0.1 + 0.1 * step, 0.9 - 0.1 * step][: 1 if step == 4 else 2]
        order = np.argsort(xs)
        ids = linker.step(STILL, boxes_at(*xs)[order], np.tile(key, (len(xs), 1)), np.ones(len(xs)))
        assert ids.tolist() == order.tolist()


def test_a_sure_newcomer_starts_a_track_and_a_doubtful_one_does_not():
    linker, keys = QueryLinker((100, 100), 0.5), np.eye(3)
    linker.step(STILL, boxes_at(0.1), keys[:1], np.ones(1))
    assert linker.step(STILL, boxes_at(0.6, 0.9), keys[1:], np.array([0.9, 0.3])).tolist() == [
        1,
        -1,
    ]


def test_a_box_is_tight_and_ignores_a_stray_pixel():
    logits = torch.full((40, 80), -5.0)
    logits[10:30, 20:40] = logits[0, 79] = 5
    assert mask_boxes(logits).tolist() == pytest.approx([0.25, 0.25, 0.5, 0.75], abs=0.01)


def test_the_right_queries_are_matched_and_cost_almost_nothing():
    truth = torch.zeros(2, 2, 32, 32, dtype=torch.bool)
    truth[:, 0, :16], truth[0, 1, 16:] = True, True
    masks = torch.full((2, 3, 32, 32), -30.0)
    masks[:, 2][truth[:, 0]], masks[:, 0][truth[:, 1]] = 30, 30
    keys = torch.eye(3).expand(2, 3, 3)
    losses, matches = QueryCriterion(points=500)(
        QueryOutputs(masks.amax((2, 3))[None], [masks], keys, keys), truth, mask_count=3
    )
    assert matches.tolist() == [[2, 0], [2, -1]]
    assert sum(losses.values()) < 0.3
    masks[1, 2, 8:] = -30
    halved = QueryOutputs(masks.amax((2, 3))[None], [masks[..., ::4, ::4]], keys, keys)
    assert matched_ious(halved, matches, truth).tolist() == [1, 1, 0.5]


def test_distractors_are_other_things_and_follow_them_from_frame_to_frame():
    masks = torch.full((5, 8, 8), -9.0)
    masks[0, :4], masks[1, :3], masks[2, 5:, :3], masks[3, 5:, 5:] = 9, 9, 9, 9
    scores, keys = torch.tensor([0.0, 3, -2, -1, 4]), torch.eye(5)  # 1 doubles 0; 4 has no mask.
    order = torch.tensor([[0, 1, 2, 3, 4], [3, 2, 0, 4, 1]])
    proposals = QueryOutputs(scores[order][None], [masks[order]], keys[order], keys[order])
    found = distractors(proposals, torch.tensor([[0], [2]]), count=3)
    assert found.tolist() == [[3, 2, -1], [0, 1, -1]]


def moving_track(frames, pan=0.0):
    """An object that crosses 3% of the frame each frame, filmed by a camera that pans."""
    frames = torch.tensor(frames)
    x = 0.2 + (0.03 - pan) * frames
    camera = torch.eye(2, 3).repeat(len(frames), 1, 1)
    camera[1:, 0, 2] = -pan * frames.diff()
    boxes = torch.stack([x, x * 0 + 0.4, x + 0.1, x * 0 + 0.5], dim=1)[None]
    ones = torch.ones(1, len(frames))
    return Tracks((100, 100), frames / 6, camera, torch.tensor([0]), boxes, ones, ones[..., None])


@pytest.mark.parametrize("track", [moving_track([0, 7, 19]), moving_track(range(20), pan=0.03)])
def test_velocity_depends_neither_on_the_sampling_nor_on_the_camera(track):
    velocity = trajectory_features(track, [1])[0, :2]
    assert velocity.tolist() == pytest.approx([np.arcsinh(4 * 0.03 * 6), 0], abs=1e-3)


def test_outputs_that_are_not_numbers_never_pass_for_an_empty_scene():
    tracker = QueryTracker(load_config("quickstart")).eval()
    torch.nn.init.constant_(tracker.class_head.bias, torch.nan)
    with pytest.raises(InputError, match="NaN"), torch.no_grad():
        tracker.track(clip_from([texture(64, 64)]), [], no_progress)
