"""The readers of JHMDB-Sentences and A2D-Sentences, and the RefCOCO sets' shared images."""

import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from mevis_ext.common.errors import FrameError, InputError
from mevis_ext.config import load_config
from mevis_ext.data.datasets.annotation_files import as_sentence
from mevis_ext.data.datasets.catalog import load_records, load_videos
from mevis_ext.data.frames import read_frame
from mevis_ext.data.loaders import build_mapper
from mevis_ext.evaluation.diagnosis.dataset_check import check_dataset
from mevis_ext.structures import rle
from tests.support.benchmarks.frames import LENGTH, box, picture, write_a2d, write_jhmdb
from tests.support.benchmarks.trees import edit_json


@pytest.fixture
def jhmdb(empty_root):
    return write_jhmdb(empty_root)


@pytest.fixture
def a2d(empty_root):
    return write_a2d(empty_root)


def names(dataset):
    return {video.name for video in load_videos(dataset)}


def test_a_jhmdb_clip_ends_with_its_last_mask(jhmdb):
    video = load_videos("jhmdb")[0]
    assert (video.fps, video.scored_frames, video.sentences[0].text) == (
        30,
        (0, 1, 10),
        "a red box",
    )
    assert [Path(video.file_names[i]).name for i in (0, -1)] == ["00001.png", "00012.png"]
    for number, mask in enumerate(pickle.loads(pickle.dumps(video)).objects[0].masks, 1):
        assert np.array_equal(rle.decode(mask), box(0, number))
    assert check_dataset("jhmdb_test", 1).problems == []


def test_jhmdbs_parts_share_no_clip_and_fit_and_val_no_source(jhmdb):
    train, test, fit, val = (names(f"jhmdb_{x}") for x in ("train", "test", "fit", "val"))
    assert [len(each) for each in (train, test, fit, val)] == [12, 2, 10, 2]
    assert (train | test, fit | val) == (names("jhmdb"), train)
    assert {x.split("]")[0] for x in fit}.isdisjoint(x.split("]")[0] for x in val)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_mat_file_may_hold_other_variables_first(jhmdb, compressed):
    content = {"other": np.random.rand(999), "part_mask": np.dstack([box(1, 3)] * LENGTH)}
    savemat(load_videos("jhmdb")[0].objects[0].masks.source, content, do_compression=compressed)
    assert np.array_equal(rle.decode(load_videos("jhmdb")[0].objects[0].masks[-1]), box(1, 3))


def test_jhmdbs_faults_are_named_together(jhmdb):
    first, second, *_ = (Path(x.objects[0].masks.source) for x in load_videos("jhmdb"))
    first.write_bytes(b"not a mat file")
    shutil.rmtree(second.parent)
    edit_json(jhmdb / "jhmdb_sentences_samples_metadata.json", lambda x: x.append([x[-1][0], "13"]))
    with pytest.raises(InputError, match=r"(?s)3 problems.*puppet_mask.mat.*no folder.*frame 13"):
        load_videos("jhmdb")


def test_tables_that_a_spreadsheet_saved_read_alike(jhmdb, a2d):
    def sentences():
        return [[(x.name, x.sentences) for x in load_videos(n)] for n in ("jhmdb_val", "a2d_test")]

    before = sentences()
    for path in (*jhmdb.rglob("*.txt"), *a2d.rglob("*.txt"), a2d / "Release/videoset.csv"):
        text = path.read_text().replace(",", ";").replace("; ", ", ").replace("\n", "\r\n\r\n")
        path.write_bytes(text.encode("utf-16"))
    assert sentences() == before


def test_numbers_with_a_point_and_control_codes_read_alike(a2d):
    def read():
        return [(x.name, x.frame_names, x.sentences) for x in load_videos("a2d_test")]

    clean = read()
    videoset, table = a2d / "Release/videoset.csv", a2d / "text_annotations/a2d_annotation.txt"
    for path in (videoset, table):
        path.write_text(re.sub(r",(\d+)(?=[,\n])", r",\1.0", path.read_text()))
    table.write_text(table.read_text().replace("a box", "\x1b[32ma box\x1b[0m\0"))
    assert read() == clean and as_sentence("\x1b[32mA box\x1b[0m\0") == "a box"


def test_a2d_keeps_the_sentences_that_mttr_keeps(a2d):
    found = {x.name: [each.id for each in x.sentences] for x in load_videos("a2d_test")}
    assert found == {"-Aa": ["0", "1"], "Bb_": ["0"]}
    assert [x["sentence"] for x in load_records("a2d_train")] == ["a red box", "a blue box"]


def test_a2ds_masks_lie_on_their_frames(a2d):
    (a2d / "Release/clips320H").rename(a2d / "Release/CLIPS320")
    video = pickle.loads(pickle.dumps(load_videos("a2d_test")[0]))
    assert (video.fps, video.annotated_frames, len(video.file_names)) == (25, (1, 5, 9), LENGTH)
    assert [t for t, mask in enumerate(video.objects[0].masks) if mask] == [1, 5]
    for frame in video.annotated_frames:
        assert np.array_equal(rle.decode(video.objects[1].masks[frame]), box(1, frame + 1))
        pixels = read_frame(video.file_names[frame]).astype(int)
        assert np.argmin([abs(pixels - picture(n + 1)).sum() for n in range(LENGTH)]) == frame


def test_the_mapper_trains_on_a2ds_annotated_frames_alone(a2d):
    mapped = build_mapper(load_config("a2d"), is_train=True)(load_records("a2d_train")[0])
    assert mapped["frame_idx"] == [1, 5, 9]


def test_a_damaged_a2d_video_is_named_once(a2d):
    assert check_dataset("a2d_test", 1).problems == []
    (a2d / "Release/clips320H/Bb_.mp4").write_bytes(b"no video")
    [problem] = check_dataset("a2d_test", 1).problems
    assert "Bb_.mp4" in problem
    with pytest.raises(FrameError, match=r"Bb_\.mp4"):
        read_frame(load_videos("a2d_test")[1].file_names[2])


@pytest.mark.parametrize("config", ["refcoco", "mixture"])
@pytest.mark.parametrize(("holder", "split"), [("refcoco+", "testB"), ("refcocog", "val")])
def test_no_config_trains_on_an_image_that_a_refcoco_set_holds_out(root, config, holder, split):
    for path in root.glob("coco/*/refs*.p"):
        refs = [ref for ref in pickle.loads(path.read_bytes()) if ref["split"] == "train"]
        if path.parent.name == holder:
            refs = [ref | {"split": split} if ref["image_id"] == 0 else ref for ref in refs]
        path.write_bytes(pickle.dumps(refs))
    trained = [names(x) for x in load_config(config).DATASETS.TRAIN if x.startswith("refcoco")]
    assert trained == [{"1"}] * 3
