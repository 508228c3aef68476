import os
import subprocess
import sys

from tests.support.runs import CHECKOUT, read_results, tiny_arguments


def test_what_was_fetched_trains_without_a_network(tiny_scenes, tmp_path):
    changes = {"MODEL.QUERY_TRACKER.BACKBONE": "microsoft/resnet-50", "SOLVER.MAX_ITER": 1}
    arguments = tiny_arguments(tiny_scenes, tmp_path / "run", changes=changes)

    def mevis(command, offline):
        env = {**os.environ, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": offline}
        line = [sys.executable, "-m", "mevis_ext", command, *arguments]
        return subprocess.run(line, env=env, cwd=CHECKOUT, capture_output=True, text=True)

    before = mevis("train", offline="1")
    assert before.returncode == 1 and "Traceback" not in before.stderr
    for done in (mevis("fetch", offline="0"), mevis("train", offline="1")):
        assert done.returncode == 0, done.stderr
    assert read_results(tmp_path / "run")
