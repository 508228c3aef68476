import os
import signal
import subprocess
import sys

import pytest

from mevis_ext.common.files import atomic_folder, atomic_path, write_json

WRITER = """
import os, sys
from pathlib import Path
from mevis_ext.common.files import atomic_folder, atomic_path
with atomic_path("a.mp4") as file, atomic_folder(Path("labels")) as folder:
    file.write_text("half")
    (folder / "1.txt").write_text("half")
    os.kill(os.getpid(), int(sys.argv[1]))
"""


def killed_writer(folder, number):
    # Under nohup, a child would ignore SIGHUP.
    command = ["env", "--default-signal=HUP", sys.executable, "-c", WRITER, str(number)]
    done = subprocess.run(command, cwd=folder)
    assert done.returncode == -number


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_writer_that_is_told_to_end_leaves_nothing(tmp_path, number):
    killed_writer(tmp_path, number)
    assert not os.listdir(tmp_path)


def test_the_next_writer_removes_what_a_kill_left_but_not_a_running_ones(tmp_path):
    (tmp_path / ".mine.partial").touch()
    with atomic_path(tmp_path / "running") as running:
        running.write_text("whole")
        killed_writer(tmp_path, signal.SIGKILL)
        assert list(tmp_path.glob(".labels*/1.txt"))
        write_json(tmp_path / "other.json", 1)
    assert sorted(os.listdir(tmp_path)) == [".mine.partial", "other.json", "running"]


def test_a_folder_that_holds_only_what_a_kill_left_counts_as_empty(tmp_path):
    killed_writer(tmp_path, signal.SIGKILL)
    with atomic_folder(tmp_path) as folder:
        (folder / "new").touch()
    assert os.listdir(tmp_path) == ["new"]


def test_another_machines_partial_stays_for_a_day(tmp_path):
    killed_writer(tmp_path, signal.SIGKILL)
    for age, count in ((0, 5), (90_000, 1)):
        for lock in tmp_path.glob(".*-lock"):
            lock.write_text("elsewhere")
            os.utime(lock, (lock.stat().st_mtime - age,) * 2)
        write_json(tmp_path / f"{'é' * 120}.json", 1)
        assert len(os.listdir(tmp_path)) == count
