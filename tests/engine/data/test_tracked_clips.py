import gc
import os
import shutil
import weakref

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from mevis_ext.common.errors import TrainingError
from mevis_ext.config import load_config
from mevis_ext.data import register_mevis_folder
from mevis_ext.data.datasets import register_videos
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.engine.data.track_augmentation import cropped, jittered, mirrored
from mevis_ext.engine.data.tracked_clips import build_tracked_loader, match_tracks
from mevis_ext.modeling.build import build_model
from mevis_ext.modeling.motion.compensation import steady_path
from mevis_ext.modeling.motion.network import MotionModel
from mevis_ext.modeling.stages import Draft
from mevis_ext.structures import Tracks
from tests.support.benchmarks.trees import edit_json
from tests.support.edits import edited
from tests.support.moving_boxes import Thing, clip_from, texture, tracks_of
from tests.support.runs import tiny_overrides

BOX = (20, 15, 40, 45)


def make_tracks():
    boxes = torch.tensor([BOX, BOX, (60, 0, 80, 15)]) / torch.tensor([80, 60, 80, 60])
    camera = torch.eye(2, 3).repeat(2, 1, 1)
    presence = torch.tensor([[1.0, 0], [0, 1], [1, 1]])
    boxes = boxes[:, None].repeat(1, 2, 1)
    return Tracks((60, 80), torch.arange(2.0), camera, torch.arange(3), boxes, presence, boxes)


def test_each_piece_of_a_broken_track_follows_its_object():
    truth = np.array([[BOX, BOX]]) / (80, 60, 80, 60)
    assert match_tracks(make_tracks(), truth, np.array([True, True])) == [0, 0, None]
    truth[:, 1] = 0
    assert match_tracks(make_tracks(), truth, np.array([True, False])) == [0, None, None]


def frozen_loader(scenes, tmp_path, changes=None):
    register_mevis_folder("tiny", scenes)
    changes = {"MODEL.TRACKER.FROZEN": True, "SOLVER.IMS_PER_BATCH": 40, **(changes or {})}
    cfg = load_config("quickstart", tiny_overrides(scenes, tmp_path, changes))
    return build_tracked_loader(cfg, build_model(cfg))


def test_a_bad_frame_is_named_and_its_video_is_tracked_without_it(tiny_scenes, tmp_path, caplog):
    scenes = shutil.copytree(tiny_scenes, tmp_path / "scenes")
    Image.new("RGB", (50, 50)).save(scenes / "JPEGImages/scene7-0001/00000.jpg")
    (scenes / "JPEGImages/scene7-0001/00004.jpg").write_bytes(b"")
    batch = next(iter(frozen_loader(scenes, tmp_path)))
    times = {each["video_name"]: each["supervision"].tracks.times for each in batch}
    assert (6 * times["scene7-0001"]).round().tolist() == [1, 2, 3, 5, 6, 7, 8, 9]
    assert len(times["scene7-0000"]) == 10
    assert "00000.jpg: it is 50x50" in caplog.text and "00004.jpg" in caplog.text
    with pytest.raises(TrainingError, match=r"MAX_SKIPPED_CLIPS \(1\)"):
        frozen_loader(scenes, tmp_path, {"DATALOADER.MAX_SKIPPED_CLIPS": 1})


def test_a_missing_frame_costs_only_itself(tiny_scenes, tmp_path, caplog):
    scenes = shutil.copytree(tiny_scenes, tmp_path / "scenes")
    (scenes / "JPEGImages/scene7-0001/00004.jpg").unlink()
    batch = next(iter(frozen_loader(scenes, tmp_path)))
    assert {len(each["supervision"].tracks.times) for each in batch} == {9, 10}
    assert "00004.jpg" in caplog.text


def test_a_video_without_a_usable_mask_is_left_out_and_counts_once(tiny_scenes, tmp_path, caplog):
    scenes = shutil.copytree(tiny_scenes, tmp_path / "scenes")
    for frame in scenes.glob("JPEGImages/scene7-0001/*"):
        Image.open(frame).resize((64, 64)).save(frame)
    # One frame has no mask to disagree with.
    edit_json(scenes / "mask_dict.json", lambda x: [m.__setitem__(3, None) for m in x.values()])
    batch = next(iter(frozen_loader(scenes, tmp_path, {"DATALOADER.MAX_SKIPPED_CLIPS": 1})))
    assert {each["video_name"] for each in batch} == {"scene7-0000", "scene7-0002"}
    assert caplog.text.count("it is 96x96, but the frame is 64x64") == 1


def test_masks_of_another_size_are_never_learnt_from(tiny_scenes, tmp_path, caplog):
    scenes = shutil.copytree(tiny_scenes, tmp_path / "scenes")
    for frame in scenes.glob("JPEGImages/*/*"):
        Image.open(frame).resize((64, 64)).save(frame)
    with pytest.raises(TrainingError, match="no frame of 'tiny' can be read"):
        frozen_loader(scenes, tmp_path, {"DATALOADER.MAX_SKIPPED_CLIPS": 99})
    assert "it is 96x96, but the frame is 64x64" in caplog.text


def test_annotations_are_read_once_and_their_masks_let_go(tiny_scenes, tmp_path):
    objects = []

    def load():
        videos = load_mevis(tiny_scenes)
        objects.append(weakref.ref(videos[0].objects[0]))
        return videos

    register_videos("counted", load)
    loader = frozen_loader(tiny_scenes, tmp_path, {"DATASETS.TRAIN": '("counted",)'})
    gc.collect()
    assert [each() for each in objects] == [None]
    assert any(each["supervision"].sentences for each in next(iter(loader)))


def test_augmented_tracks_tell_the_same_story():
    tracks = tracks_of(Thing("car", ((0.2, 0.3), (0.7, 0.3))), pan=0.01)
    clip = clip_from([texture(24, 24) + frame for frame in range(len(tracks.times))])
    flipped, images = mirrored(tracks, clip)
    (path,), (opposite,) = (steady_path(each)[0] for each in (tracks, flipped))
    assert torch.allclose(opposite[:, 0], 1 - path[:, 0], atol=1e-5)
    assert torch.equal(images.images[3], clip.images[3].flip(-1))
    for _ in range(20):
        part, frames = cropped(jittered(tracks), clip)
        first = round(6 * float(part.times[0]))
        assert 15 <= len(frames) == len(part.times) and torch.equal(
            frames.images[0], clip.images[first]
        )
        assert 0 < (part.boxes - tracks.boxes[:, first : first + len(frames)]).abs().max() < 0.03


def test_priors_follow_the_evidences_weights_and_code_and_stay_fresh_while_used(
    tiny_scenes, tmp_path
):
    register_mevis_folder("tiny", tiny_scenes)
    weights, cache = tmp_path / "motion.safetensors", tmp_path / "cache"
    changes = {"MODEL.SELECTOR.NAME": "CorrectingSelector", "MODEL.MOTION_MODEL.WEIGHTS": weights}
    changes |= {"MODEL.TRACKER.FROZEN": True, "MODEL.TRACKER.CACHE_DIR": cache}
    cfg = load_config("quickstart", tiny_overrides(tiny_scenes, tmp_path, changes))
    save_file(state := load_file(MotionModel.shipped), weights)
    model = build_model(cfg).eval()
    model.draft = lambda clip, tracks, sentences: [  # Without the frames, which take minutes.
        Draft(tracks, each, *model.selector.first.select(tracks, [each])) for each in sentences
    ]
    build_tracked_loader(cfg, model)
    before = set(cache.glob("*.safetensors"))
    save_file({name: 2 * each for name, each in state.items()}, weights)
    loader = build_tracked_loader(cfg, model)
    priors = set(cache.glob("*.safetensors")) - before
    assert len(priors) == 3
    with edited("selectors/ranking/features.py"):
        build_tracked_loader(cfg, model)
    assert len(set(cache.glob("*.safetensors")) - before - priors) == 3
    for path in priors:
        os.utime(path, (0, 0))
    next(iter(loader))
    assert any(path.stat().st_mtime for path in priors)
