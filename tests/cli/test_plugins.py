import json
import os
import re
import subprocess
import sys

import pytest
from PIL import Image

from mevis_ext.cli import main
from mevis_ext.common import plugins
from tests.support.color_stages import COLOR_STAGES, square_frames
from tests.support.runs import CHECKOUT, read_results, started, tiny_arguments


@pytest.fixture
def example(tmp_path):
    page = (CHECKOUT / "docs/architecture.md").read_text()
    path = tmp_path / "select.py"  # The name of a standard module, which it must not hide.
    path.write_text(re.search(r"## Adding a selector.*?```python\n(.*?)```", page, re.DOTALL)[1])
    return path


def test_the_manuals_selector_reads_pixels_in_mevis_segment(example, tmp_path):
    (tmp_path / "clip").mkdir()
    for number, pixels in enumerate(square_frames(3)):
        Image.fromarray(pixels).save(tmp_path / "clip" / f"{number}.png")
    # The stages come from an installed package's entry point.
    package = tmp_path / "site" / "colors-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: colors\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[mevis_ext.plugins]\ncolors = tests.support.color_stages\n"
    )
    options = ["MODEL.SELECTOR.NAME", "BrightestSelector", "MODEL.BRIGHTEST.CHANNEL", "2"]
    command = ["segment", tmp_path / "clip", "it", "--output", tmp_path / "out"]
    command += ["--plugin", example, "--opts", *COLOR_STAGES, *options]
    variables = {**os.environ, "PYTHONPATH": f"{CHECKOUT}{os.pathsep}{package.parent}"}
    run = subprocess.run(
        [sys.executable, "-m", "mevis_ext", *command], env=variables, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    (answer,) = json.loads((tmp_path / "out/clip/masks.json").read_text())["sentences"]
    assert [each["label"] for each in answer["objects"]] == ["blue"]
    assert "Comparing" in run.stderr


def test_the_manuals_selector_runs_in_two_processes(example, tiny_run, tiny_scenes, tmp_path):
    changes = {
        "MODEL.SELECTOR.NAME": "BrightestSelector",
        "MODEL.BRIGHTEST.CHANNEL": 1,
        "MODEL.WEIGHTS": tiny_run / "model_final.pth",
    }
    flags = ["--eval-only", "--num-gpus", "2", "--plugin", str(example)]
    arguments = tiny_arguments(tiny_scenes, tmp_path, *flags, changes=changes)
    with started(arguments, tmp_path / "console") as process:
        assert process.wait(600) == 0, (tmp_path / "console").read_text()
    assert read_results(tmp_path)["T-acc"] == 1
    assert (tmp_path / "log.txt.rank1").exists()


@pytest.mark.parametrize(
    "override", [["MODEL.SELECTOR.NAME", "this.Selector"], ["MODEL.ZZZ.KEY", "1"]]
)
def test_an_unknown_stage_or_key_suggests_a_plugin(override, tiny_scenes, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["train", *tiny_arguments(tiny_scenes, tmp_path, "--eval-only"), *override])
    assert "--plugin" in capsys.readouterr().err
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("code", "cause"), [(None, "No such file"), ("1 / 0", "ZeroDivision"), ("def", "SyntaxError")]
)
def test_a_broken_plugin_is_named_with_the_cause(code, cause, tmp_path, capsys):
    if code:
        (tmp_path / "mine.py").write_text(code)
    with pytest.raises(SystemExit):
        main(["check", "--dataset", "x", "--plugin", str(tmp_path / "mine.py")])
    assert re.search(f"mine.py.*{cause}", capsys.readouterr().err)
    assert not any("mine" in name for name in plugins.load_plugins())
