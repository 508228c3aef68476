"""Fixtures around the small benchmark trees, for the conftest.py of the folders that use them."""

import json

import pytest

from mevis_ext.cli import main
from tests.support.benchmarks import trees


@pytest.fixture
def empty_root(tmp_path, monkeypatch):
    """DETECTRON2_DATASETS. The test runs in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


@pytest.fixture
def root(empty_root):
    """With every benchmark in its own layout."""
    return trees.write_all(empty_root)


@pytest.fixture
def evaluate(tmp_path):
    """Runs `mevis evaluate`, and returns its JSON."""

    def run(*arguments, dataset="mevis_val"):
        file = tmp_path / "scores.json"
        options = ["--dataset", dataset, "--json", file]
        assert main(["evaluate", *map(str, (*arguments, *options))]) == 0
        return json.loads(file.read_text()) if file.exists() else None

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command that must fail, and returns all that it printed."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        assert stopped.value.code == 1
        return "".join(capsys.readouterr())

    return run
