"""SAM 3 and a model server through the launcher, as real processes."""

import json
import os
import re

from tests.support.runs import read_results, started
from tests.support.scripted_server import scripted_server, texts, verdict

KEY = "sk-a-key-for-these-tests"


def test_a_killed_run_resumes_in_two_processes_with_no_call_repeated(
    tiny_sam3, tiny_scenes, tmp_path, monkeypatch
):
    monkeypatch.setenv("MEVIS_VLM_API_KEY", KEY)
    answered, running = [], []

    def script(request):
        if len(answered) == 3 and running:
            os.killpg(running.pop().pid, 9)
            return 500
        answered.append(json.dumps(request))
        return verdict(re.findall(r"Candidate (\d+)", texts(request))[:1], reason="So it seems.")

    with scripted_server() as server:
        server.script, server.key = script, KEY
        options = {
            "MODEL.SAM3_TRACKER.MODEL": tiny_sam3,
            "MODEL.DEVICE": "cpu",
            "MODEL.VLM_SELECTOR.CONCURRENCY": 1,
            "MODEL.TRACKER.CACHE_DIR": tmp_path / "cache",
            "INPUT.MIN_SIZE_TEST": 0,
            "DATASETS.FOLDERS.tiny": tiny_scenes,
            "DATASETS.TEST": '("tiny",)',
            "OUTPUT_DIR": tmp_path / "run",
        }
        flags = ["--config-file", "zero_shot_sam3", "--eval-only"]
        keys = [*server.options, *(str(each) for pair in options.items() for each in pair)]
        with started([*flags, *keys], tmp_path / "first.log") as process:
            running.append(process)
            assert process.wait(600) == -9, (tmp_path / "first.log").read_text()
        with started([*flags, "--num-gpus", "2", *keys], tmp_path / "second.log") as process:
            assert process.wait(600) == 0, (tmp_path / "second.log").read_text()
    results = read_results(tmp_path / "run")
    assert len(set(answered)) == len(answered) <= 2 * len(results["sentences"])
    assert results["usage"]["calls"] == len(answered) - 3 and results["usage"]["fallbacks"] == 0
    assert sum(each["usage"]["calls"] for each in results["sentences"]) == len(answered) - 3
    assert "So it seems." in (tmp_path / "run/inference/tiny/report.html").read_text()
    files = (each.read_bytes() for each in tmp_path.rglob("*") if each.is_file())
    assert not any(KEY.encode() in each for each in files)
