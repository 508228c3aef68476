import shutil
from collections import Counter
from itertools import islice

import pytest

from mevis_ext.common.errors import InputError, TrainingError
from mevis_ext.config import load_config
from mevis_ext.data import build_test_loader, build_train_loader
from mevis_ext.data.datasets.catalog import register_config_datasets
from mevis_ext.data.loaders import MixingSampler
from mevis_ext.engine.data.clip_camera import build_clip_loader
from tests.support.runs import tiny_overrides


def config(scenes, changes=None):
    cfg = load_config("quickstart", tiny_overrides(scenes, "unused", changes))
    register_config_datasets(cfg)
    return cfg


@pytest.fixture
def damaged(tiny_scenes, tmp_path):
    shutil.copytree(tiny_scenes, tmp_path / "scenes")
    for frame in (tmp_path / "scenes/JPEGImages/scene7-0001").iterdir():
        frame.write_bytes(b"\xff\xd8 broken")
    return tmp_path / "scenes"


def test_sets_are_mixed_by_their_ratios_and_used_up_before_they_repeat():
    drawn = list(islice(MixingSampler([100, 4], [1, 3]), 2000))
    assert sum(index >= 100 for index in drawn) / 2000 == pytest.approx(0.75, abs=0.05)
    assert sorted([index for index in drawn if index < 100][:100]) == list(range(100))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_corrupt_clip_is_named_and_skipped_and_the_batch_is_still_full(damaged, caplog, workers):
    cfg = config(damaged, {"DATALOADER.NUM_WORKERS": workers, "DATALOADER.MAX_SKIPPED_CLIPS": 99})
    batches = list(islice(build_train_loader(cfg), 15))
    names = Counter(clip["video_name"] for batch in batches for clip in batch)
    assert names.total() == 30 and "scene7-0001" not in names
    assert "scene7-0001/0000" in caplog.text


def test_too_many_corrupt_clips_stop_the_loader(damaged):
    with pytest.raises(TrainingError, match=r"scene7-0001.*MAX_SKIPPED_CLIPS \(1\)"):
        list(islice(build_train_loader(config(damaged, {"DATALOADER.MAX_SKIPPED_CLIPS": 1})), 30))


def test_the_test_loader_gives_each_video_once_with_all_its_sentences(tiny_scenes):
    videos = [batch[0] for batch in build_test_loader(config(tiny_scenes), "tiny")]
    assert len({video["video_name"] for video in videos}) == len(videos) == 3
    for video in videos:
        assert len(video["sentences"]) == len(video["video"].sentences) > 1
        assert not isinstance(video["image"], list) and len(video["image"]) == 10


@pytest.mark.parametrize(
    "changes",
    [
        {"SOLVER.ACCUMULATION_STEPS": 3},
        {"DATASETS.TRAIN_RATIOS": "(1, 2)"},
        {"DATASETS.TRAIN": "()"},
    ],
)
def test_batches_that_cannot_be_made_name_the_key(tiny_scenes, changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        build_train_loader(config(tiny_scenes, changes))


def test_one_bad_frame_never_stops_a_run_however_often_it_is_met(tiny_scenes, tmp_path, caplog):
    shutil.copytree(tiny_scenes, tmp_path / "scenes")
    (tmp_path / "scenes/JPEGImages/scene7-0001/00000.jpg").write_bytes(b"")
    cfg = config(tmp_path / "scenes", {"DATALOADER.MAX_SKIPPED_CLIPS": 1})
    clips = [clip for batch in islice(build_clip_loader(cfg), 100) for clip in batch]
    own = [clip["frame_idx"] for clip in clips if clip["video_name"] == "scene7-0001"]
    assert len(own) > 20 and min(map(min, own)) == 1
    assert caplog.text.count("skipping a clip") == 1


def test_a_set_without_a_readable_clip_stops_the_loader(damaged):
    for frame in damaged.glob("JPEGImages/*/*"):
        frame.write_bytes(b"")
    with pytest.raises(TrainingError, match="No clip can be read"):
        next(iter(build_train_loader(config(damaged, {"DATALOADER.MAX_SKIPPED_CLIPS": 99}))))
