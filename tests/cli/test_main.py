import subprocess
import sys

import pytest

from mevis_ext import cli


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mevis_ext", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in cli.COMMANDS)
    assert "mevis_ext.cli" in done.stderr and "torch" not in done.stderr


def test_without_detectron2_the_command_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "detectron2", None)
    with pytest.raises(SystemExit, match="1"):
        cli.main(["train", "--config-file", "quickstart"])
    assert "conda install -c conda-forge detectron2" in capsys.readouterr().err
