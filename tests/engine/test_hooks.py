import json
import re
import shutil
from dataclasses import replace

import pytest
import torch
from detectron2.modeling import META_ARCH_REGISTRY

from mevis_ext.cli import main
from mevis_ext.common import plugins
from mevis_ext.config import load_config
from mevis_ext.data.datasets import register_mevis_folder, register_videos
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.engine.hooks import PeriodicCheckpointer
from mevis_ext.engine.pictures import _selection_of
from mevis_ext.engine.tasks import TASK_REGISTRY, ReferringSegmenterTask, Task
from mevis_ext.modeling import Selection
from mevis_ext.modeling.checkpoint import Checkpoint, CheckpointFolder
from mevis_ext.modeling.selectors.correcting import prior_of
from tests.support.benchmarks.trees import edit_json
from tests.support.runs import CHECKOUT, damage, read_metrics, read_results, train


@META_ARCH_REGISTRY.register()
class Counter(torch.nn.Linear):
    """A plug-in's model, which trains in no time."""

    def __init__(self, cfg):
        super().__init__(100, 100)

    def forward(self, batch):
        return {"loss": super().forward(batch).square().mean()}


@TASK_REGISTRY.register()
class CounterTask(Task):
    scores = iter(())

    def build_train_loader(self, cfg):
        return (torch.ones(100) for _ in range(100))

    def evaluate(self, cfg, model, name):
        return {"own": {"score": next(self.scores)}}

    def evaluate_subset(self, cfg, model, name, videos):
        return self.evaluate(cfg, model, name)

    def best_metrics(self, name):
        return ["own/score"]


@pytest.fixture
def count(tmp_path, monkeypatch):
    def run(steps, scores, **changes):
        monkeypatch.setattr(CounterTask, "scores", iter(scores))
        options = {
            "MODEL.META_ARCHITECTURE": "Counter",
            "OUTPUT_DIR": tmp_path,
            "DATASETS.TEST": "('a',)",
            "SOLVER.MAX_ITER": steps,
            "SOLVER.STEPS": "(2,)",
            "SOLVER.CHECKPOINT_PERIOD": 2,
            "TEST.EVAL_PERIOD": 2,
        } | {key.replace("__", "."): value for key, value in changes.items()}
        arguments = [str(part) for pair in options.items() for part in pair]
        assert main(["train", "--config-file", "base", "--resume", *arguments]) == 0
        assert next(CounterTask.scores, None) is None
        return {path.stem: Checkpoint.load(path) for path in tmp_path.glob("*.pth")}

    return run


def test_damaged_checkpoints_do_not_count_among_those_that_are_kept(tmp_path):
    folder = CheckpointFolder(tmp_path)
    checkpoint = Checkpoint(load_config("base"), {"weight": torch.zeros(500)}, 0, {})
    for step in (0, 1, 2, 50, 60):
        path = folder.save(replace(checkpoint, iteration=step))
        if step > 1:
            damage(path)
    folder.save(replace(checkpoint, iteration=3), keep=2)
    assert [int(path.stem[6:]) for path in folder.paths()] == [1, 2, 3, 50, 60]


@pytest.mark.parametrize("steps", [1, 2])
def test_a_shortened_run_ends_with_a_final_checkpoint(count, tmp_path, steps):
    count(3, [5, 1])
    (tmp_path / "model_final.pth").unlink()
    assert count(steps, [5])["model_final"].iteration == 1


def test_a_lengthened_run_has_no_final_checkpoint_until_it_ends(count, tmp_path, monkeypatch):
    count(3, [5, 1])
    seen = []
    monkeypatch.setattr(
        PeriodicCheckpointer,
        "before_step",
        lambda _: seen.append((tmp_path / "model_final.pth").exists()),
    )
    saved = count(4, [2])
    assert seen == [False]
    assert (saved["model_0000002"].iteration, saved["model_final"].iteration) == (2, 3)
    assert saved["model_best"].best_score == 5


@pytest.mark.parametrize(
    ("change", "scores"),
    [
        ({"DATASETS__TEST": "('b',)"}, [10]),
        ({"DATASETS__FOLDERS__a": "elsewhere"}, [10]),
        ({"TEST__PERIODIC_VIDEOS": 1}, [10, 99]),
    ],
)
def test_a_best_score_is_not_compared_with_another_sets(count, change, scores):
    count(3, [90, 1])
    saved = count(4, scores, **change)
    assert (saved["model_best"].iteration, saved["model_best"].best_score) == (3, 10)
    assert saved["model_best_0000001"].best_score == 90


def test_a_best_score_is_not_compared_once_its_set_has_changed(count, monkeypatch):
    count(3, [90, 1])
    monkeypatch.setattr(CounterTask, "digest_test_set", lambda *_: "grown")
    assert count(4, [10])["model_best"].best_score == 10


def test_a_test_sets_digest_follows_its_sentences_and_not_its_place(tiny_scenes, tmp_path):
    def digest_of(folder):
        register_mevis_folder("changing", folder)
        return ReferringSegmenterTask().digest_test_set("changing")

    copy = shutil.copytree(tiny_scenes, tmp_path / "copy")
    assert digest_of(copy) == digest_of(tiny_scenes)
    edit_json(copy / "meta_expressions.json", lambda content: content["videos"].popitem())
    assert digest_of(copy) != digest_of(tiny_scenes)


def test_a_score_that_is_no_number_is_never_the_best(count):
    assert count(3, [float("nan"), 1])["model_best"].best_score == 1


def test_a_subset_chooses_the_best_and_the_last_evaluation_is_whole(tiny_scenes, tmp_path, capsys):
    train(tiny_scenes, tmp_path, TEST__PERIODIC_VIDEOS=1)
    rows = read_metrics(tmp_path)
    scores = [row["subset/referring/J&F"] for row in rows if "subset/referring/J&F" in row]
    assert len(scores) == 2 and sum("referring/J&F" in row for row in rows) == 1
    assert Checkpoint.load(tmp_path / "model_best.pth").best_score == max(scores)
    assert [read_results(tmp_path, x)["video_count"] for x in ("tiny.subset", "tiny")] == [1, 3]
    assert re.search(r"step 4/4 .* IoU .*% waiting for data", capsys.readouterr().out)


def test_the_log_has_the_gradients_norm_and_all_waiting_for_data(tiny_run):
    *_, row = (row for row in read_metrics(tiny_run) if "total_loss" in row)
    assert row["grad_norm"] > 1  # Before clipping, which is to 1.
    assert 0 < row["data_share"] < 1 and row["data_seconds"] > row["data_time"]


def test_a_picture_of_a_correction_starts_from_the_stored_choice():
    selection = Selection(torch.tensor([0.2, 0.9, 0.6]), (1,))
    recovered = _selection_of(prior_of(selection))
    assert recovered.chosen == (1,) and torch.allclose(recovered.scores, selection.scores)


def test_frozen_training_parses_each_set_once(tiny_run, tiny_scenes, tmp_path):
    parsed = []
    for name in ("once_train", "once_val"):
        register_videos(name, lambda name=name: parsed.append(name) or load_mevis(tiny_scenes))
    changes = {"DATASETS.TRAIN": "('once_train',)", "DATASETS.TEST": "('once_val',)"}
    changes |= {"MODEL.TRACKER.FROZEN": True, "MODEL.WEIGHTS": tiny_run / "model_final.pth"}
    train(tiny_scenes, tmp_path, changes=changes)
    assert parsed == ["once_val", "once_train"]


def test_the_manuals_plugin_adds_a_loss_a_hook_and_a_writer(
    tiny_run, tiny_scenes, tmp_path, monkeypatch
):
    monkeypatch.setattr(plugins, "_loaded", {})
    page = (CHECKOUT / "docs/training.md").read_text()
    plugin = tmp_path / "sparse.py"
    plugin.write_text(re.search(r"## Adding a loss.*?```python\n(.*?)```", page, re.DOTALL)[1])
    start = shutil.copy(tiny_run / "model_final.pth", tmp_path / "start.pth")
    changes = {"MODEL.SELECTOR.NAME": "SparseSelector", "MODEL.WEIGHTS": start}
    changes |= {"SOLVER.MAX_ITER": 1, "DATASETS.TEST": "()"}
    train(tiny_scenes, tmp_path, "--plugin", str(plugin), changes=changes)
    row = json.loads((tmp_path / "unsmoothed.json").read_text())
    assert row["loss_sparsity"] > 0 and 0 < row["near_zero"] < 1
    parts = sum(value for key, value in row.items() if key.startswith("loss_"))
    assert row["total_loss"] == pytest.approx(parts)
