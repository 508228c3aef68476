"""`mevis evaluate` as a table of several runs."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from mevis_ext.cli import main
from mevis_ext.data.datasets.catalog import load_videos
from tests.support.benchmarks.trees import edit_json, save_json, write_predictions

RELEASED = Path(__file__).parents[1] / "format_1/results.json"


@pytest.fixture
def seeds(tmp_path, monkeypatch):
    """Three OUTPUT_DIRs, with a J&F of 10, 20 and 60."""
    monkeypatch.chdir(tmp_path)
    for name, score in {"a": 0.1, "b": 0.2, "c": 0.6}.items():
        content = json.loads(RELEASED.read_text()) | {"dataset": "mine", "J&F": score}
        save_json(tmp_path / name / "inference/mine/results.json", content)


@pytest.fixture
def table(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main(["evaluate", *map(str, arguments)]) == 0
        return capsys.readouterr().out.splitlines()

    return run


def test_a_row_has_the_mean_and_the_spread_of_its_runs(seeds, table):
    runs = "a", "b/inference/mine", "c/inference/mine/results.json"
    one, three = csv.DictReader(table("c", "--row", "ours", *runs, "--table", "csv"))
    keys = ("Model", "Runs", "J&F", "J&F std")
    assert [one[key] for key in keys] == ["c", "1", "60.00", ""]
    assert [three[key] for key in keys] == ["ours", "3", "30.00", "26.46"]


@pytest.mark.parametrize(
    ("style", "name", "line"),
    [
        ("markdown", "a|b_<i>\n*", r"| a\|b\_\<i\> \* | 2 | 15.00 ± 7.07 |"),
        (
            "latex",
            r"[5%] a_b & \c",
            r"{[}5\%{]} a\_b \& \textbackslash{}c & 2 & 15.00 $\pm$ 7.07 &",
        ),
        ("csv", '=A1,"x"', '"\'=A1,""x""",2,15.00,7.07,'),
    ],
)
def test_names_stay_text(seeds, table, style, name, line):
    lines = table("--row", name, "a", "b", "--table", style)
    assert any(" ".join(each.split()).startswith(line) for each in lines)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x: x.update(dataset="other"), "scored on other, not on mine"),
        (lambda x: x.update(protocol="merged"), "protocol 'merged'"),
        (lambda x: x["sentences"].pop(), "only a has video"),
        (lambda x: x["sentences"][0].update(text="other words"), "different sentences"),
        (lambda x: x["sentences"][0].update(frames={"00002": 1}), "different sentences or frames"),
        (lambda x: x.update(version=99), "a newer version"),
        (lambda x: x.update(J="high"), "J must be a number"),
    ],
)
def test_runs_that_do_not_compare_are_refused(seeds, refusal, change, said):
    edit_json(Path("b/inference/mine/results.json"), change)
    assert said in refusal("evaluate", "a", "b", "c")


def test_a_run_counts_once_and_on_one_set(seeds, refusal, table):
    for again in ("./a", "a/inference/mine"):
        assert "twice" in refusal("evaluate", "--row", "ours", "a", again)
    shutil.copytree("a/inference/mine", "a/inference/second")
    assert "--dataset names" in refusal("evaluate", "a", "b", "c")
    assert len(table("a", "b", "c", "--dataset", "mine")) == 5


def test_predictions_stand_beside_saved_scores(root, evaluate, table, tmp_path):
    videos = load_videos("mevis_val")
    evaluate(write_predictions(tmp_path / "empty", videos, lambda mask, *_: mask & False))
    write_predictions(tmp_path / "true", videos)
    lines = table("true", "empty", "scores.json", "--dataset", "mevis_val", "--table", "csv")
    true, empty, saved = csv.DictReader(lines)
    assert (true["J&F"], empty["T-acc"]) == ("100.00", "0.00")
    assert saved == empty | {"Model": "scores.json"}
