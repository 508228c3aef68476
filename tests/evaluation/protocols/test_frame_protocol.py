"""The protocol of JHMDB-Sentences and A2D-Sentences."""

import json
import shutil

import numpy as np
import pytest

from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.evaluation.results import protocol_of
from tests.support.benchmarks.box_predictions import process, started
from tests.support.benchmarks.frames import (
    JHMDB_LISTED,
    LENGTH,
    SAMPLES,
    box,
    write_a2d,
    write_guesses,
    write_jhmdb,
)
from tests.support.benchmarks.trees import save_grey
from tests.support.runs import read_results, train

METRICS = ("mIoU", "oIoU", "P@0.5", "P@0.6", "P@0.7", "P@0.8", "P@0.9", "mAP")
# What MTTR (commit 2cc35ab) gives for `guesses`: its ground truth, its metrics.py and COCOeval.
MTTR = {
    "jhmdb": (0.6348733, 0.6235585, 0.7142857, 0.5714286, 0.452381, 0.2619048, 1 / 6, 0.2257514),
    "a2d_test": (0.6019458, 0.5919283, 0.625, 0.625, 0.5, 0.25, 0.125, 0.1981082),
}


@pytest.fixture
def trees(empty_root):
    """Without their frames, which scoring does not need."""
    shutil.rmtree(write_a2d(empty_root) / "Release/clips320H")
    return write_jhmdb(empty_root, with_frames=False)


@pytest.mark.parametrize("dataset", MTTR)
def test_the_scores_are_mttrs(trees, evaluate, tmp_path, dataset):
    content = evaluate(write_guesses(tmp_path / "p", SAMPLES[dataset]), "--report", dataset=dataset)
    assert [content[metric] for metric in METRICS] == pytest.approx(MTTR[dataset], abs=1e-6)
    for metric in METRICS:
        low, high = content["intervals"][metric]
        assert low <= content[metric] <= high


def test_masks_without_confidences_get_no_map(trees, evaluate, tmp_path, capsys):
    guesses = write_guesses(tmp_path / "p", SAMPLES["a2d_test"])
    (guesses / "Bb_/confidences.json").unlink()
    content = evaluate(guesses, dataset="a2d_test")
    assert (content["mAP"], content["mIoU"]) == (None, pytest.approx(MTTR["a2d_test"][0]))
    assert "mAP is left out" in capsys.readouterr().out


def test_a_confidence_must_be_a_number(trees, refusal, tmp_path):
    guesses = write_guesses(tmp_path / "p", SAMPLES["a2d_test"])
    (guesses / "Bb_/confidences.json").write_text('{"0": NaN}')
    assert "must be a number" in refusal("evaluate", guesses, "--dataset", "a2d_test")


def test_a_missing_mask_counts_as_an_object_that_was_not_found(trees, evaluate, tmp_path):
    for video, sentence, number in SAMPLES["a2d_test"]:
        if video == "-Aa":
            save_grey(tmp_path / f"p/-Aa/{sentence}/{number:05d}.png", box(int(sentence), number))
    (tmp_path / "p/-Aa/confidences.json").write_text('{"0": 1, "1": 0.5}')
    content = evaluate(tmp_path / "p", "--missing-as-zero", dataset="a2d_test")
    assert (content["mIoU"], content["mAP"]) == pytest.approx((5 / 8, 63 / 101))


def test_without_the_list_every_frame_is_scored_and_it_says_so(trees, evaluate, tmp_path, capsys):
    (trees / "jhmdb_sentences_samples_metadata.json").unlink()
    for video in load_videos("jhmdb_test"):
        for number in range(1, LENGTH + 1):
            mask = box(0, number) if number > 3 else np.zeros_like(box(0, 1))
            save_grey(tmp_path / "p" / video.name / f"0/{number:05d}.png", mask)
    content = evaluate(tmp_path / "p", dataset="jhmdb_test")
    assert (content["protocol"], content["mIoU"]) == ("every_frame", 0.75)
    assert "not the published protocol" in capsys.readouterr().out


def test_only_the_listed_frames_are_saved_and_a_stopped_run_goes_on(empty_root, tmp_path):
    write_jhmdb(empty_root)
    first, second = load_videos("jhmdb_test")
    truth = np.array([[box(0, number) for number in range(1, LENGTH + 1)]])
    process(started("jhmdb_test", tmp_path / "run", "weights"), first, masks=truth)
    masks = sorted((tmp_path / "run").rglob("*.png"))
    assert tuple(int(each.stem) for each in masks) == JHMDB_LISTED

    resumed = started("jhmdb_test", tmp_path / "run", "weights")
    masks[1].rename(tmp_path / "aside.png")
    assert not resumed.restore(first)
    (tmp_path / "aside.png").rename(masks[1])
    assert resumed.restore(first) and not resumed.restore(second)
    process(resumed, second, masks=truth)
    assert resumed.evaluate()["referring"]["mIoU"] == 100


def test_each_set_has_its_headline():
    sets = ("mevis_val", "mevis_v2_val", "jhmdb_val", "a2d_test")
    assert [protocol_of(each).headline for each in sets] == ["J&F", "Final", "mIoU", "mIoU"]


def test_both_train_and_the_launchers_masks_score_as_it_said(empty_root, evaluate, tmp_path):
    write_a2d(empty_root), write_jhmdb(empty_root)
    changes = {
        "DATASETS.TRAIN": ("a2d_train", "jhmdb_fit"),
        "DATASETS.TRAIN_RATIOS": (1, 1),
        "DATASETS.TEST": ("a2d_test", "jhmdb_test"),
        "INPUT.MIN_SIZE_TRAIN": (48,),
        "INPUT.MIN_SIZE_TEST": 48,
        "SOLVER.MAX_ITER": 2,
        "TEST.EVAL_PERIOD": 0,
    }
    assert train(empty_root, tmp_path / "run", changes=changes) == 0
    for dataset in changes["DATASETS.TEST"]:
        results = read_results(tmp_path / "run", dataset)
        assert results == evaluate(tmp_path / "run/inference" / dataset, dataset=dataset)
        assert results["mAP"] is not None
        low, high = (100 * each for each in results["intervals"]["mIoU"])
        line = f"{dataset}: the 95% interval of mIoU is {low:.2f} to {high:.2f}."
        assert line in (tmp_path / "run/log.txt").read_text()
    stored = tmp_path / "run/inference/a2d_test/Annotations/-Aa/confidences.json"
    assert list(json.loads(stored.read_text())) == ["0", "1"]
