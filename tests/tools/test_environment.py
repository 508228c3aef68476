"""`run`, with stand-ins for conda and pip that record how they are called."""

import fcntl
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.runs import CHECKOUT

CONDA = """#!/bin/sh
echo "conda $*" >> "$CALLS"
case "$*" in *=cuda*) exit 1;; esac
mkdir -p "$4/bin"
printf '#!/bin/sh\\necho "pip $*" >> "$CALLS"\\neval "$PIP_ENDS"\\n' > "$4/bin/python"
chmod +x "$4/bin/python"
"""


@pytest.fixture
def run(tmp_path):
    for checkout in ("one", "other checkout"):
        (tmp_path / checkout / "tools").mkdir(parents=True)
        for name in ("run", "setup.py", "environment.yml", "tools/environment.py"):
            shutil.copy(CHECKOUT / name, tmp_path / checkout / name)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/micromamba").write_text(CONDA)
    (tmp_path / "bin/micromamba").chmod(0o755)
    (tmp_path / "bin/python3").symlink_to(sys.executable)

    def run(checkout="one", before=(), **changes):
        """Returns: the process, and the tools that it called."""
        calls = tmp_path / "calls"
        calls.write_text("")
        variables = {
            "PATH": f"{tmp_path / 'bin'}:{os.defpath}",
            "HOME": str(tmp_path),
            "CALLS": str(calls),
            "MEVIS_BUILD": "cpu",
        }
        command = [*before, tmp_path / checkout / "run", "printenv", "PYTHONPATH"]
        done = subprocess.run(command, env=variables | changes, capture_output=True, text=True)
        return done, [line.split()[0] for line in calls.read_text().splitlines()]

    return run


def test_two_checkouts_share_one_set_up_and_run_their_own_code(run, tmp_path):
    for checkout, tools in (("one", ["conda", "pip"]), ("other checkout", [])):
        done, called = run(checkout)
        assert (done.stdout, called) == (f"{tmp_path / checkout}\n", tools)


def test_changed_dependencies_are_installed(run, tmp_path):
    run()
    setup, conda = tmp_path / "one/setup.py", tmp_path / "one/environment.yml"
    setup.write_text(setup.read_text().replace('"tqdm"', '"tqdm>=4"'))
    assert run()[1] == ["pip"]
    conda.write_text(conda.read_text() + "  - ffmpeg\n")
    assert run()[1] == ["conda", "pip"]


def test_a_checkout_that_needs_less_installs_nothing(run, tmp_path):
    run()
    setup = tmp_path / "other checkout/setup.py"
    setup.write_text(setup.read_text().replace('"tqdm",', ""))
    assert run("other checkout")[1] == run()[1] == []


@pytest.mark.parametrize("has_lock_file", [True, False])
def test_a_ready_environment_runs_from_a_read_only_folder(run, tmp_path, has_lock_file):
    run()
    folder = tmp_path / ".cache/mevis_ext/envs"
    if not has_lock_file:
        next(folder.glob("*.users")).unlink()
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    obeying_modes = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    done, called = run(before=obeying_modes if os.getuid() == 0 else [])
    folder.chmod(0o755)
    assert (done.returncode, done.stderr, called) == (0, "", [])


@pytest.mark.parametrize(
    ("ending", "redone"), [("exit 1", ["pip"]), ("kill -9 $PPID", ["conda", "pip"])]
)
def test_a_failed_or_killed_set_up_recovers(run, ending, redone):
    assert run(PIP_ENDS=ending)[0].returncode != 0
    done, called = run()
    assert (done.returncode, called) == (0, redone)


def test_an_environment_is_not_rebuilt_under_a_running_command(run, tmp_path):
    run()
    next(tmp_path.glob(".cache/mevis_ext/envs/*/.mevis-requirements")).unlink()
    with open(next(tmp_path.glob(".cache/mevis_ext/envs/*.users"))) as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        assert run()[1] == ["pip"]


def test_a_failed_cuda_build_falls_back_and_says_so_unless_it_was_asked_for(run, tmp_path):
    assert run(MEVIS_BUILD="cuda")[0].returncode == 1
    (tmp_path / "bin/nvidia-smi").symlink_to(shutil.which("true"))
    for tools in (["conda", "conda", "pip"], []):
        done, called = run(MEVIS_BUILD="")
        assert (done.returncode, called) == (0, tools) and "CPU build" in done.stderr
