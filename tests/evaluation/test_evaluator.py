import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.catalog import load_videos
from tests.support.benchmarks.box_predictions import process, started
from tests.support.benchmarks.trees import save

WRONG = [(1,), (1,), (0,), (0,)]


@pytest.fixture
def videos(root):
    return load_videos("mevis_val")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run" / "inference" / "mevis_val"


def test_the_truth_scores_exactly_100(videos, folder):
    evaluator = started("mevis_val", folder)
    for video in videos:
        process(evaluator, video)
    perfect = dict.fromkeys(["J", "F", "J&F", "N-acc", "T-acc"], 100)
    assert evaluator.evaluate() == {"referring": perfect}


def test_the_saved_masks_score_as_the_evaluator_said(videos, folder, evaluate):
    evaluator = started("mevis_val", folder)
    for video in [*videos, videos[0]]:  # A sampler may repeat a video to fill its last batch.
        process(evaluator, video, chosen=WRONG)
    totals = evaluator.evaluate()["referring"]
    content = json.loads((folder / "results.json").read_text())
    assert totals["J&F"] == 100 * content["J&F"] < 50
    assert evaluate(folder) == content


def test_an_interrupted_run_goes_on_to_the_same_results(videos, folder, tmp_path):
    whole = started("mevis_val", tmp_path / "whole")
    for video in videos:
        process(whole, video, chosen=WRONG)
    process(started("mevis_val", folder, "weights"), videos[0], chosen=WRONG)

    resumed = started("mevis_val", folder, "weights")
    assert [resumed.restore(video) for video in videos] == [True, False]
    process(resumed, videos[1], chosen=WRONG)
    assert resumed.evaluate() == whole.evaluate()
    assert (folder / "report.html").read_bytes() == (tmp_path / "whole/report.html").read_bytes()
    assert not started("mevis_val", folder, "weights").restore(videos[0])


@pytest.mark.parametrize("score", [float("nan"), float("inf")])
def test_scores_that_are_no_numbers_are_an_error(videos, folder, score):
    with pytest.raises(InputError, match="outputs for video 'cat' are NaN"):
        process(started("mevis_val", folder), videos[0], chosen=[()] * 4, score=score)


@pytest.mark.parametrize(("first", "second"), [("weights", "others"), ("", "")])
def test_masks_from_other_weights_are_cleared(videos, folder, first, second):
    process(started("mevis_val", folder, first), videos[0])
    assert not started("mevis_val", folder, second).restore(videos[0])
    assert not list(folder.rglob("*.png"))


def test_a_video_that_changed_is_run_again(root, videos, folder):
    video = videos[0]
    process(started("mevis_val", folder, "weights"), video)
    resumed = started("mevis_val", folder, "weights")
    reworded = (replace(video.sentences[0], text="other words"), *video.sentences[1:])
    assert not resumed.restore(replace(video, sentences=reworded))
    assert not resumed.restore(replace(video, objects=videos[1].objects))
    assert resumed.restore(video)
    mask = folder / "Annotations" / "cat" / "2" / "00010.png"
    mask.rename(folder / "aside.png")
    assert not resumed.restore(video)
    (folder / "aside.png").rename(mask)
    save(root / "mevis/valid_u/JPEGImages/cat/00010.jpg", np.zeros((48, 64, 3), np.uint8))
    assert not resumed.restore(video)


def test_masks_that_no_evaluation_wrote_are_left_alone(root):
    with pytest.raises(InputError, match="no evaluation wrote"):
        started("mevis_val", root / "ref-davis" / "DAVIS")
    assert (root / "ref-davis/DAVIS/Annotations/480p/cat/00005.png").exists()


def test_a_name_in_a_users_own_record_cannot_leave_the_folder(videos, folder):
    evaluator = started("mevis_val", folder)
    with pytest.raises(InputError, match="outside its folder"):
        evaluator.process([{"video": replace(videos[0], name="../../cat")}], [None])


def test_a_set_without_masks_gives_a_complete_submission_or_none(root, folder):
    first, second = load_videos("ref_ytvos_val")
    evaluator = started("ref_ytvos_val", folder)
    process(evaluator, first)
    with pytest.raises(InputError, match="'classic-car' is missing"):
        evaluator.evaluate()
    process(evaluator, second)
    assert evaluator.evaluate() == {}
    with zipfile.ZipFile(folder / "submission.zip") as archive:
        assert len(archive.namelist()) == 12
        assert "Annotations/cat/1/00020.png" in archive.namelist()
