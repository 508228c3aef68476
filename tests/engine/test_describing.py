import json
import shutil

import pytest

from benchmarks.describer import facts, held_out_loss
from mevis_ext.cli import main
from mevis_ext.describer import task as describing
from mevis_ext.modeling.build import build_model, load_model
from tests.support.describer import SETS, shared_workbench
from tests.support.runs import read_results, started


@pytest.fixture
def bench(tmp_path_factory):
    return shared_workbench(tmp_path_factory.getbasetemp())


@pytest.mark.parametrize("source", SETS)
def test_loss_falls_and_rises_again_when_images_are_swapped(bench, source):
    cfg, model = load_model(bench.trained(source) / "model_final.pth")
    loss = held_out_loss(cfg, model)
    untrained = bench.config(source)
    assert loss < held_out_loss(untrained, build_model(untrained)) / 3
    assert held_out_loss(cfg, model, swap=True) > 1.1 * loss

    results = read_results(bench.trained(source), SETS[source][1])
    assert results["loss"] == pytest.approx(loss, rel=1e-4)
    assert results["CIDEr"] > 0
    assert all(each["sentence"].startswith("the ") for each in results["sentences"])
    assert (bench.trained(source) / "model_best.pth").exists()


def test_two_processes_train_on_mixed_formats_and_score_as_one_does(bench, tmp_path):
    # Most batches are of text alone, which gives the projector nothing to do.
    shutil.copytree(bench.pictures, tmp_path / "data")
    talk = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "the end"}]
    (tmp_path / "data" / "talk.json").write_text(json.dumps([talk]))
    changes = [
        *("DATASETS.CAPTIONS_DIR", tmp_path / "data", "DATASETS.TRAIN_RATIOS", (3, 1, 1, 1)),
        *("DATASETS.TRAIN", ["captions_talk", *(train for train, _ in SETS.values())]),
        *("DATASETS.TEST", [val for _, val in SETS.values()], "DATALOADER.NUM_WORKERS", 1),
        *("SOLVER.IMS_PER_BATCH", 2, "SOLVER.MAX_ITER", 12, "MODEL.DESCRIBER.MAX_NEW_TOKENS", 6),
    ]
    arguments = ["--num-gpus", "2", *bench.arguments("objects", tmp_path / "two", *changes)]
    with started(arguments, tmp_path / "log") as process:
        assert process.wait(600) == 0, (tmp_path / "log").read_text()

    one = ["OUTPUT_DIR", tmp_path / "one", "DATALOADER.NUM_WORKERS", 0]
    cfg, model = load_model(tmp_path / "two" / "model_final.pth", one)
    bench.config("objects")
    for name in cfg.DATASETS.TEST:
        describing.evaluate(cfg, model, name)
        alone, shared = (read_results(tmp_path / run, name) for run in ("one", "two"))
        assert shared["loss"] == pytest.approx(alone["loss"], rel=1e-4)
        assert shared["sentences"] == alone["sentences"]


def test_unreadable_test_image_stops_the_run_with_its_name(bench, tmp_path, capsys):
    shutil.copytree(bench.pictures, tmp_path / "data")
    name = json.loads((bench.pictures / "val.json").read_text())[-1]["image"]
    (tmp_path / "data" / "images" / name).write_text("not an image")
    changes = ["DATASETS.CAPTIONS_DIR", tmp_path / "data", "SOLVER.MAX_ITER", 2]
    with pytest.raises(SystemExit):
        main(["train", *bench.arguments("captions", tmp_path / "run", *changes)])
    assert f"{name}: it is not an image" in capsys.readouterr().err


def test_unknown_test_set_is_refused_before_training(bench, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["train", *bench.arguments("captions", tmp_path, "DATASETS.TEST", ["typo"])])
    assert "'typo'" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.pth"))


def test_benchmark_reads_three_facts_from_every_true_sentence(bench):
    videos = json.loads((bench.folder / "train" / "meta_expressions.json").read_text())["videos"]
    texts = [each["exp"] for video in videos.values() for each in video["expressions"].values()]
    assert {len(facts(text)) for text in texts} == {3}
    assert facts("the red square going upwards") == facts("the red square that slides up")
    assert facts("the red square going left") != facts("the red square going left to the right")
