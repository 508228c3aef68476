import subprocess
import sys

import pytest

from mevis_ext import cli
from mevis_ext.config import quality
from tests.support.runs import CHECKOUT


@pytest.mark.parametrize("name", ["", *cli.COMMANDS])
def test_help_imports_neither_torch_nor_any_other_package(name):
    command = [sys.executable, "-S", "-X", "importtime", "-m", "mevis_ext", *name.split(), "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=CHECKOUT)
    assert all(each in done.stdout for each in name.split() or cli.COMMANDS)
    assert "mevis_ext.cli" in done.stderr and "torch" not in done.stderr


def test_the_quality_flag_offers_the_configs_levels(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["segment", "--help"])
    assert "--quality {" + ",".join(quality._LEVELS) + "}" in capsys.readouterr().out


def test_without_detectron2_the_command_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "detectron2", None)
    with pytest.raises(SystemExit, match="1"):
        cli.main(["train", "--config-file", "quickstart"])
    assert "conda install -c conda-forge detectron2" in capsys.readouterr().err
