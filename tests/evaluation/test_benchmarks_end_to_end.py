"""Each benchmark, in its own layout, through training, inference and scoring."""

from pathlib import Path

import pytest
from detectron2.data import DatasetCatalog

from mevis_ext.cli import main
from mevis_ext.config import load_config
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.modeling import ReferringSegmenter
from tests.support.benchmarks.trees import write_predictions
from tests.support.runs import read_metrics, read_results, tiny_arguments

SCORED = ("mevis_v2_train", "ref_ytvos_train", "ref_davis_val", "revos_val", "refcocog_val")


@pytest.mark.parametrize("dataset", ["mevis_val", "refcoco_val", "refcoco+_val", *SCORED])
def test_the_truth_as_the_prediction_scores_exactly_100(root, evaluate, tmp_path, dataset):
    content = evaluate(write_predictions(tmp_path / "p", load_videos(dataset)), dataset=dataset)
    assert (content["J"], content["F"], content["J&F"], content["T-acc"]) == (1, 1, 1, 1)


def test_a_mixture_trains_and_every_benchmark_is_then_scored(root, evaluate, tmp_path, monkeypatch):
    seen = set()
    forward = ReferringSegmenter.forward

    def watch(model, inputs):
        if model.training:
            seen.update(Path(each["file_names"][0]).relative_to(root).parts[0] for each in inputs)
        return forward(model, inputs)

    monkeypatch.setattr(ReferringSegmenter, "forward", watch)
    train = ("mevis_v2_train", "ref_ytvos_train", "ref_davis_train", "revos_train", "refcoco_train")
    changes = {
        "DATASETS.TRAIN": train,
        "DATASETS.TRAIN_RATIOS": (1, 1, 1, 1, 1),
        "DATASETS.TEST": (*SCORED, "ref_ytvos_val"),
        "SOLVER.IMS_PER_BATCH": 6,
        "INPUT.SAMPLING_FRAME_NUM": 2,
        "INPUT.MIN_SIZE_TRAIN": (48,),
        "INPUT.MIN_SIZE_TEST": 48,
        "TEST.EVAL_PERIOD": 0,
    }
    run = tmp_path / "run"
    assert main(["train", *tiny_arguments(root / "mevis/train", run, changes=changes)]) == 0

    assert seen == {"mevis_v2", "ref-youtube-vos", "ref-davis", "ReVOS", "coco"}
    assert any(line.get("total_loss", 0) > 0 for line in read_metrics(run))
    for dataset in SCORED:
        assert read_results(run, dataset) == evaluate(run / "inference" / dataset, dataset=dataset)
    assert (run / "inference" / "ref_ytvos_val" / "submission.zip").exists()


@pytest.mark.parametrize(
    "name",
    ["mevis/v2", "ref_youtube_vos", "ref_davis", "revos", "refcoco", "mixture", "a2d", "jhmdb"],
)
def test_each_benchmarks_config_names_registered_sets(name):
    datasets = load_config(name).DATASETS
    assert all(each in DatasetCatalog for each in (*datasets.TRAIN, *datasets.TEST))
    assert len(datasets.TRAIN_RATIOS) in (0, len(datasets.TRAIN))
