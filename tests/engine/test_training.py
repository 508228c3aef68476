import shutil

import pytest
import torch
from detectron2.evaluation import DatasetEvaluator

from mevis_ext.config import load_config
from mevis_ext.data import register_mevis_folder
from mevis_ext.engine.data.tracked_clips import build_tracked_loader
from mevis_ext.engine.optimizer import build_optimizer
from mevis_ext.engine.trainer import Trainer
from mevis_ext.modeling.build import load_model
from mevis_ext.modeling.checkpoint import Checkpoint
from tests.support.runs import read_metrics, read_pictures, read_results, train

NO_TEST = {"DATASETS.TEST": "()"}


def final_weights(output):
    return Checkpoint.load(output / "model_final.pth").model


def test_a_run_leaves_checkpoints_metrics_scores_and_masks(tiny_run):
    names = {path.name for path in tiny_run.iterdir()}
    assert {"model_0000001.pth", "model_best.pth", "model_final.pth", "config.yaml"} <= names
    assert any(name.startswith("events.out.tfevents") for name in names)
    assert "Mask2FormerModel" in (tiny_run / "log.txt").read_text()
    scores = [row["referring/J&F"] for row in read_metrics(tiny_run) if "referring/J&F" in row]
    assert len(scores) == 2 and scores[-1] == pytest.approx(100 * read_results(tiny_run)["J&F"])
    assert Checkpoint.load(tiny_run / "model_best.pth").best_score == max(scores)
    assert len(list(tiny_run.glob("inference/tiny/Annotations/scene7-0000/0/*.png"))) == 10


def test_a_checkpoint_is_plain_data_with_its_version_and_config(tiny_run):
    content = torch.load(tiny_run / "model_final.pth", weights_only=True)
    assert (content["format_version"], content["iteration"]) == (1, 3)
    assert "NUM_QUERIES: 6" in content["config"]


def test_evaluating_the_checkpoint_repeats_the_scores(tiny_run, tiny_scenes, tmp_path, capsys):
    train(
        tiny_scenes,
        tmp_path,
        "--eval-only",
        changes={"MODEL.WEIGHTS": tiny_run / "model_final.pth"},
    )
    assert read_results(tmp_path)["sentences"] == read_results(tiny_run)["sentences"]
    console = capsys.readouterr().out
    assert "J&F" in console and "Mask2FormerModel" not in console
    assert console.rstrip().endswith("report.html")


def test_the_same_seed_gives_the_same_run_even_with_pictures(tiny_run, tiny_scenes, tmp_path):
    train(tiny_scenes, tmp_path, VIS_PERIOD=1)
    assert [each.step for each in read_pictures(tmp_path)] == [0, 1, 2, 3]
    losses = [[row.get("total_loss") for row in read_metrics(run)] for run in (tiny_run, tmp_path)]
    assert losses[0] == losses[1] and any(losses[0])
    torch.testing.assert_close(final_weights(tmp_path), final_weights(tiny_run), atol=0, rtol=0)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_mixed_precision_trains_with_accumulation_and_checkpointing(tiny_scenes, tmp_path, dtype):
    changes = {
        "SOLVER.AMP.ENABLED": True,
        "SOLVER.AMP.DTYPE": dtype,
        "SOLVER.ACCUMULATION_STEPS": 2,
        "MODEL.ACTIVATION_CHECKPOINTING": True,
        "SOLVER.MAX_ITER": 2,
        "INPUT.MIN_SIZE_TRAIN": "(64,)",
        "INPUT.SAMPLING_FRAME_NUM": 2,
    }
    train(tiny_scenes, tmp_path, changes=changes | NO_TEST)
    assert 0 < read_metrics(tmp_path)[-1]["total_loss"] < 100
    assert bool(Checkpoint.load(tmp_path / "model_final.pth").trainer["scaler"]) == (
        dtype == "float16"
    )


def test_a_frozen_tracker_stays_as_it_is_while_the_selector_learns(tiny_run, tiny_scenes, tmp_path):
    changes = {
        "MODEL.WEIGHTS": tiny_run / "model_final.pth",
        "MODEL.TRACKER.FROZEN": True,
        "MODEL.TRACKER.CACHE_DIR": tmp_path / "tracks",
        "TEST.EVAL_PERIOD": 0,
        "VIS_PERIOD": 2,
    }
    train(tiny_scenes, tmp_path, changes=changes)
    assert [each.step for each in read_pictures(tmp_path)] == [1, 3]
    before, after = final_weights(tiny_run), final_weights(tmp_path)
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"selector"} and len(list((tmp_path / "tracks").iterdir())) == 3
    assert 0 <= read_results(tmp_path)["J&F"] <= 1


def test_a_resumed_run_takes_the_new_rate_and_no_longer_needs_its_first_weights(
    tiny_run, tiny_scenes, tmp_path
):
    shutil.copy(tiny_run / "model_0000001.pth", tmp_path)
    changes = {"SOLVER.BASE_LR": 1e-7, "SOLVER.MAX_ITER": 3, "MODEL.WEIGHTS": "deleted.pth"}
    train(tiny_scenes, tmp_path, "--resume", changes=changes | NO_TEST)
    assert 0 < read_metrics(tmp_path)[-1]["lr"] <= 1e-7


def test_a_pretrained_backbone_learns_more_slowly(tiny_run):
    cfg, model = load_model(tiny_run / "model_final.pth")
    model.tracker.has_pretrained_backbone = True
    rates = {p: g["lr"] for g in build_optimizer(cfg, model).param_groups for p in g["params"]}
    assert rates[next(model.tracker.pretrained_parameters())] == pytest.approx(1e-4)
    assert rates[model.tracker.key_head.weight] == pytest.approx(1e-3)


def test_the_swin_config_has_the_published_recipe():
    solver = load_config("mevis/swin_tiny").SOLVER
    assert (solver.BASE_LR, solver.WEIGHT_DECAY, solver.STEPS) == (5e-5, 0.05, (40000, 85000))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"DATASETS.TRAIN": '("mevis_train",)'}, "meta_expressions.json"),
        ({"DATASETS.TEST": '("mevis_vall",)'}, "no data set called 'mevis_vall'"),
        ({"SOLVER.MAXITER": 1}, "unknown config key SOLVER.MAXITER"),
        ({"MODEL.DEVICE": "cuda:99"}, "MODEL.DEVICE is 'cuda:99', but"),
        ({"MODEL.WEIGHTS": "absent.pth"}, "no checkpoint file 'absent.pth'"),
        ({"MODEL.WEIGHTS": __file__}, "not a mevis_ext checkpoint"),
    ],
)
def test_bad_input_gets_one_message(tiny_scenes, tmp_path, capsys, monkeypatch, changes, message):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    with pytest.raises(SystemExit, match="1"):
        train(tiny_scenes, tmp_path, changes=changes)
    errors = capsys.readouterr().err
    assert errors.count("error:") == 1 and message in errors


def test_weights_that_do_not_fit_are_refused(tiny_run, tiny_scenes, tmp_path, capsys):
    changes = {"MODEL.WEIGHTS": tiny_run / "model_final.pth", "MODEL.QUERY_TRACKER.NUM_QUERIES": 7}
    with pytest.raises(SystemExit, match="1"):
        train(tiny_scenes, tmp_path, "--eval-only", changes=changes)
    assert "[6, 32] in the file, [7, 32] in the model" in capsys.readouterr().err


def test_starting_afresh_does_not_overwrite_checkpoints(tiny_run, tiny_scenes, tmp_path, capsys):
    shutil.copy(tiny_run / "model_0000001.pth", tmp_path)
    with pytest.raises(SystemExit, match="1"):
        train(tiny_scenes, tmp_path)
    assert "--resume" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["model_0000001.pth"]


def test_the_users_own_evaluator_gets_every_video(tiny_run, tiny_scenes):
    class Counter(DatasetEvaluator):
        frames = ()

        def process(self, inputs, outputs):
            self.frames += (len(list(outputs[0].frames())) == len(inputs[0]["file_names"]),)

        def evaluate(self):
            return {"own": {"whole videos": sum(self.frames)}}

    register_mevis_folder("tiny", tiny_scenes)
    cfg, model = load_model(tiny_run / "model_final.pth")
    assert Trainer.test(cfg, model, evaluators=Counter()) == {"own": {"whole videos": 3}}


def test_cached_tracks_come_with_their_frames_from_a_worker(tiny_run, tiny_scenes):
    register_mevis_folder("tiny", tiny_scenes)
    options = ["MODEL.TRACKER.FROZEN", True, "DATALOADER.NUM_WORKERS", 1]
    batch = next(iter(build_tracked_loader(*load_model(tiny_run / "model_final.pth", options))))
    supervision = batch[0]["supervision"]
    assert len(list(supervision.clip.images)) == len(supervision.tracks.times)
