"""An evaluation loses nothing, and two never mix."""

import errno
import itertools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from detectron2.utils.events import EventStorage

from mevis_ext.common.errors import InputError
from mevis_ext.config import load_config
from mevis_ext.data import loaders
from mevis_ext.data.datasets.catalog import load_videos
from mevis_ext.engine import referring
from mevis_ext.evaluation import evaluator as evaluator_module
from mevis_ext.evaluation.io.run_folder import RunFolder
from mevis_ext.modeling.build import build_model
from tests.support.benchmarks.box_predictions import prediction, process, started
from tests.support.color_stages import COLOR_STAGES
from tests.support.edits import edited

WRONG = [(1,), (1,), (0,), (0,)]


@pytest.fixture(params=["folder", "link"])
def folder(request, tmp_path):
    (tmp_path / "out").mkdir()
    if request.param == "link":
        (tmp_path / "disk").mkdir()
        (tmp_path / "out/Annotations").symlink_to(tmp_path / "disk")
    return tmp_path / "out"


def shown(folder):
    files = [*folder.glob("[!.]*.*"), *(folder / "Annotations").glob("[!.]*/**/*.png")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def finish(evaluator, dataset="mevis_val", **options):
    for video in load_videos(dataset):
        if not evaluator.restore(video):
            process(evaluator, video, **options)
    return evaluator.evaluate()


@pytest.mark.parametrize("dataset", ["mevis_val", "mevis_test"])
def test_a_finished_run_stays_until_an_interrupted_one_is_whole(root, folder, tmp_path, dataset):
    finish(started(dataset, folder), dataset)
    before, video, was_link = shown(folder), load_videos(dataset)[0], (tmp_path / "disk").exists()
    process(started(dataset, folder, "weights"), video, chosen=WRONG)
    assert shown(folder) == before

    resumed = started(dataset, folder, "weights")
    assert resumed.restore(video)
    finish(resumed, dataset, chosen=WRONG)
    finish(started(dataset, tmp_path / "fresh"), dataset, chosen=WRONG)
    undated = {"submission.zip": None}
    assert shown(folder) | undated == shown(tmp_path / "fresh") | undated != before | undated
    assert (folder / "Annotations").is_symlink() == was_link
    assert [x.name for x in (*folder.glob(".*"), *folder.glob("Annotations/.*"))] == [".run"]


def test_a_full_disk_costs_no_finished_file(root, folder, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    finish(started("mevis_val", folder))
    before = shown(folder)
    monkeypatch.setattr(evaluator_module, "write_report", fail)
    with pytest.raises(OSError, match="No space"):
        finish(started("mevis_val", folder), chosen=WRONG)
    assert shown(folder) == before


def written(folder, run):
    """A run whose files all hold its name, up to its last step."""
    out = RunFolder(folder)
    masks = out.begin(None)
    for path in (masks / "a/0.png", masks / run / "0.png", out.work / "results.json"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(run)
    (out.work / "report.html").write_text(run)
    return out


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit], ids=["Ctrl-C", "kill"])
def test_a_stop_at_any_rename_loses_and_mixes_nothing(folder, monkeypatch, stop):
    def stopping(move, step):
        def moved(*paths):
            move(*paths)
            if next(calls) == step:
                raise stop

        return moved

    for step in itertools.count():
        written(folder, "old").publish()
        new, calls = written(folder, "new"), itertools.count()
        with monkeypatch.context() as patch:
            for name in ("rename", "replace"):
                patch.setattr(os, name, stopping(getattr(os, name), step))
            try:
                new.publish()
                break
            except stop:
                pass
        assert "results.json" in shown(folder) and len(set(shown(folder).values())) == 1
        if stop is SystemExit:
            RunFolder(folder).begin(None)
        assert list(shown(folder).values()) == [b"new"] * 4
    assert step > 4


def elsewhere(work, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def test_a_second_evaluation_is_refused_until_the_first_ends(root, tmp_path):
    first = started("mevis_val", tmp_path / "out")
    process(first, load_videos("mevis_val")[0])
    with pytest.raises(InputError, match="another run is writing"):
        elsewhere(started, "mevis_val", tmp_path / "out")
    assert len(shown(tmp_path / "out")) == 12
    assert finish(first)["referring"]["J&F"] == 100
    elsewhere(started, "mevis_val", tmp_path / "out")


def test_an_evaluator_that_was_abandoned_for_another_writes_no_more(root, tmp_path):
    first, second = (started("mevis_val", tmp_path / "out") for _ in range(2))
    with pytest.raises(InputError, match="does not hold"):
        process(first, load_videos("mevis_val")[0], chosen=WRONG)
    assert finish(second)["referring"]["J&F"] == 100


def test_an_evaluation_goes_on_only_while_its_answers_would_be_the_same(root, monkeypatch):
    def videos_run():
        """The last video stops it."""
        seen = []

        def forward(inputs):
            seen.append(video := inputs[0]["video"])
            if video.name == last.name:
                raise KeyboardInterrupt
            return [prediction(video)]

        monkeypatch.setattr(model, "forward", forward)
        with pytest.raises(KeyboardInterrupt):
            referring.evaluate(cfg, model, "mevis_val")
        return len(seen)

    cfg = load_config("zero_shot", ["OUTPUT_DIR", "run", *COLOR_STAGES])
    model = build_model(cfg)
    _, last = loaders.build_test_loader(cfg, "mevis_val").videos
    assert [videos_run(), videos_run()] == [2, 1]
    with edited("support/color_stages.py"):
        assert [videos_run(), videos_run()] == [2, 1]
        has_target = loaders.always_has_target
        monkeypatch.setattr(loaders, "always_has_target", lambda *x: not has_target(*x))
        assert videos_run() == 2


def test_a_training_waits_for_the_folder(root, tmp_path, monkeypatch):
    other = elsewhere(started, "mevis_val", tmp_path / "out")
    monkeypatch.setattr(evaluator_module.time, "sleep", lambda _: finish(other))
    with EventStorage():
        periodic = started("mevis_val", tmp_path / "out")
    assert json.loads(shown(tmp_path / "out")["results.json"])["J&F"] == 1
    assert finish(periodic, chosen=WRONG)["referring"]["J&F"] < 50


@pytest.mark.parametrize("dataset", ["mevis_val", "mevis_test"])
def test_a_subset_neither_replaces_nor_passes_for_the_whole(root, monkeypatch, refusal, dataset):
    def model(inputs):
        return [prediction(inputs[0]["video"])]

    monkeypatch.setattr(referring, "fingerprint", lambda *_: "")
    cfg, whole = load_config("quickstart", ["OUTPUT_DIR", "run"]), Path("run/inference", dataset)
    referring.evaluate(cfg, model, dataset)
    before = shown(whole)
    referring.evaluate(cfg, model, dataset, videos=1)
    part = shown(whole.with_suffix(".subset"))
    assert shown(whole) == before and "submission.zip" not in part
    assert {Path(name).parts[1] for name in part if name.endswith(".png")} == {"classic-car"}
    if dataset == "mevis_val":
        assert "a subset of 1" in refusal("evaluate", whole, f"{whole}.subset")
    shutil.rmtree(whole)
    assert "holds no prediction" in refusal("evaluate", "run", "--dataset", dataset)
