"""Builds the project's environment when it is missing or stale, then runs a command in it.

This runs on whatever Python the machine has, so it uses the standard library only.
"""

from __future__ import annotations

import ast
import contextlib
import fcntl
import hashlib
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
USAGE = """usage: ./run COMMAND [ARGUMENT ...]

  ./run tools/train_net.py --config-file configs/quickstart.yaml
  ./run mevis segment clip.mp4 "the car turning left" --output out
  ./run pytest

MEVIS_ENVS names the folder that holds the environments.
MEVIS_BUILD=cpu or cuda overrides the choice of build."""

BUILD_STAMP, PIP_STAMP = ".mevis-build", ".mevis-requirements"
# What the solver is told where CUDA is asked for without a driver, as on a login node.
ASSUMED_CUDA = "12.9"

# The package itself is not installed: PYTHONPATH decides which checkout this runs.
MEVIS_COMMAND = '#!/bin/sh\nexec "$(dirname "$0")/python" -P -m mevis_ext "$@"\n'


class SetupError(Exception):
    """The environment could not be built."""


def say(message: str) -> None:
    print(f"run: {message}", file=sys.stderr, flush=True)


def succeeds(command: list[str], **variables: str) -> bool:
    """Runs a set-up step, and shows its log only if it fails."""
    with tempfile.TemporaryFile() as log:
        step = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, **variables},
        )
        with step:
            for minutes in itertools.count(1):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    step.wait(60)
                    break
                say(f"still at it, after {minutes} min")
        if step.returncode:
            log.seek(0)
            sys.stderr.write(log.read().decode(errors="replace"))
    return step.returncode == 0


def conda_specs(build: str) -> list[str]:
    listed = (CHECKOUT / "environment.yml").read_text().split("\ndependencies:")[1]
    specs = re.findall(r"^\s*-\s*(\S+)", listed, flags=re.MULTILINE)
    return [spec.replace("=cpu*", f"={build}*") for spec in specs]


def pip_requirements() -> list[str]:
    lists = {
        node.targets[0].id: node.value
        for node in ast.parse((CHECKOUT / "setup.py").read_text()).body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    groups = [ast.literal_eval(lists["INSTALL_REQUIRES"])]
    groups += ast.literal_eval(lists["EXTRAS_REQUIRE"]).values()
    return sorted({requirement for group in groups for requirement in group})


def wanted_build() -> str:
    build = os.environ.get("MEVIS_BUILD")
    if build not in (None, "", "cpu", "cuda"):
        raise SetupError(f"MEVIS_BUILD is {build!r}; it must be cpu or cuda.")
    return build or ("cuda" if has_nvidia_driver() else "cpu")


def has_nvidia_driver() -> bool:
    if Path("/proc/driver/nvidia/version").exists():
        return True
    smi = shutil.which("nvidia-smi")
    return smi is not None and subprocess.run([smi, "-L"], capture_output=True).returncode == 0


def prefix_for(build: str) -> Path:
    """Checkouts with the same conda packages share a folder."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("MEVIS_ENVS") or cache / "mevis_ext" / "envs")
    digest = hashlib.sha256(" ".join(conda_specs(build)).encode()).hexdigest()[:10]
    return folder.expanduser().resolve() / f"{build}-{digest}"


def create_with_conda(prefix: Path, specs: list[str]) -> bool:
    shutil.rmtree(prefix, ignore_errors=True)
    for name in ("micromamba", "mamba", "conda"):
        program = shutil.which(name)
        if program:
            options = ["--yes", "--prefix", str(prefix), "--override-channels", "-c", "conda-forge"]
            return succeeds([program, "create", *options, *specs])
    say("found no micromamba, mamba or conda; using py-rattler")
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
        script = str(CHECKOUT / "tools" / "rattler_install.py")
        return succeeds([*pip, "py-rattler>=0.15"]) and succeeds(
            [sys.executable, script, str(prefix), *specs], PYTHONPATH=folder
        )


def install_conda_packages(prefix: Path, build: str) -> str:
    """Returns the build that was installed."""
    say(f"[1/2] installing Detectron2 ({build} build) into {prefix}; this takes a few minutes")
    if build == "cuda" and not has_nvidia_driver():
        os.environ.setdefault("CONDA_OVERRIDE_CUDA", ASSUMED_CUDA)
    if create_with_conda(prefix, conda_specs(build)):
        return build
    if build == "cuda" and not os.environ.get("MEVIS_BUILD"):
        say("the CUDA build could not be installed; falling back to the CPU build")
        return install_conda_packages(prefix, "cpu")
    raise SetupError("the conda-forge packages could not be installed; the cause is above.")


def install_pip_packages(prefix: Path, requirements: list[str]) -> None:
    say("[2/2] installing the packages of setup.py")
    pip = [str(prefix / "bin" / "python"), "-I", "-m", "pip", "install"]
    if not succeeds([*pip, "--no-warn-script-location", *requirements]):
        raise SetupError("pip could not install the packages of setup.py; the cause is above.")
    command = prefix / "bin" / "mevis"
    command.write_text(MEVIS_COMMAND)
    command.chmod(0o755)


def read_stamp(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def set_up(prefix: Path, build: str, requirements: list[str], is_in_use: bool) -> None:
    # A killed pip can leave half a package that passes for a whole one. So its stamp is absent
    # while it runs, and without that everything is rebuilt, though never under a running command.
    pip_stamp = prefix / PIP_STAMP
    previous = read_stamp(pip_stamp)
    if not (pip_stamp.exists() or is_in_use):
        (prefix / BUILD_STAMP).write_text(install_conda_packages(prefix, build))
    pip_stamp.unlink(missing_ok=True)
    try:
        install_pip_packages(prefix, requirements)
    except SetupError:
        pip_stamp.write_text(previous)  # A pip that fails in good order leaves packages whole.
        raise
    pip_stamp.write_text("\n".join(requirements))
    say("the environment is ready")


def ensure_environment() -> Path:
    build, requirements = wanted_build(), pip_requirements()
    prefix = prefix_for(build)

    def is_ready() -> bool:
        return set(requirements) <= set(read_stamp(prefix / PIP_STAMP).splitlines())

    if not is_ready():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{prefix}.lock", "w") as lock, open(f"{prefix}.users", "a") as users:
            if not try_lock(lock.fileno()):
                say("waiting for another set-up to finish")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_ready():
                set_up(prefix, build, requirements, is_in_use=not try_lock(users.fileno()))
    # The command holds this for as long as it runs. Some network disks have no such locks,
    # and a read-only one may lack the file.
    with contextlib.suppress(OSError):
        in_use = os.open(f"{prefix}.users", os.O_RDONLY | os.O_CREAT, 0o666)
        fcntl.flock(in_use, fcntl.LOCK_SH)
        os.set_inheritable(in_use, True)
    if read_stamp(prefix / BUILD_STAMP) != build:
        say(f"using the CPU build, as the CUDA one failed to install; delete {prefix} to retry")
    return prefix


def execute(prefix: Path, command: list[str]) -> None:
    variables = {**os.environ, "CONDA_PREFIX": str(prefix), "PYTHONNOUSERSITE": "1"}
    variables.pop("PYTHONHOME", None)
    for name, first in (("PATH", prefix / "bin"), ("PYTHONPATH", CHECKOUT)):
        variables[name] = os.pathsep.join(filter(None, [str(first), variables.get(name)]))
    if command[0].endswith(".py"):
        command = ["python", *command]
    try:
        os.execvpe(command[0], command, variables)
    except FileNotFoundError:
        raise SetupError(f"there is no command {command[0]!r} in the environment.") from None


def main(command: list[str]) -> int:
    if not command or command[0] in ("-h", "--help"):
        print(USAGE)
        return 0 if command else 2
    try:
        execute(ensure_environment(), command)
    except (SetupError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        say("interrupted; the next run starts the set-up again")
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
