"""The rule pipeline beside the release at c0e68de: whole commands, by the clock."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from benchmarks.figures import Figure, Skipped, processor, real_data

CHECKOUT = Path(__file__).parent.parent
RULES = "zero_shot_rules"
_RELEASE = "c0e68de"
_FIRST, _SECOND = "the girl on the swing", "the person who is swinging"


@dataclass(frozen=True)
class Tree:
    """A version of the project, with a config. Each command starts with empty result caches."""

    root: Path
    config: str
    scratch: Path

    def run(self, *arguments: object, cache: Path | None = None) -> float:
        variables = os.environ | {
            "PYTHONPATH": str(self.root),
            "DETECTRON2_DATASETS": str(real_data().resolve()),
            "MEVIS_CACHE": str(cache or tempfile.mkdtemp(dir=self.scratch)),
        }
        command = [sys.executable, "-m", "mevis_ext", *map(str, arguments)]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=self.root, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return time.perf_counter() - start

    def evaluate(self, name: str) -> tuple[float, float]:
        """Returns: seconds, and J&F."""
        output = Path(tempfile.mkdtemp(dir=self.scratch))
        options = ["DATASETS.TEST", f"('{name}',)", "OUTPUT_DIR", output, "MODEL.DEVICE", "cpu"]
        options += ["DATASETS.FOLDERS.dense", real_data().resolve() / "mevis/dense"]
        seconds = self.run("train", "--config-file", self.config, "--eval-only", *options)
        return seconds, 100 * json.loads(next(output.rglob("results.json")).read_text())["J&F"]

    def segment(self, sentence: str, *options: object, cache: Path | None = None) -> float:
        clip = real_data().resolve() / "mevis/dense/JPEGImages/swing"
        options += ("--folder-fps", 24, "--output", self.scratch, "--config-file", self.config)
        options += ("--opts", "MODEL.DEVICE", "cpu")
        return self.run("segment", clip, sentence, *options, cache=cache)


def released(scratch: Path) -> Tree:
    archive = subprocess.run(["git", "archive", _RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        raise Skipped(f"it needs a git checkout that holds {_RELEASE}")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(scratch / "release", filter="data")
    return Tree(scratch / "release", "zero_shot", scratch)


def measure() -> Iterator[Figure]:
    real_data()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        old, new = released(scratch), Tree(CHECKOUT, RULES, scratch)
        new.segment(_FIRST, "--end", 0.5)  # Downloads and converts the models.
        for name, floor, least in (("dense", 4, 82.1), ("mevis_val", 2, 81.5)):
            (before, old_score), (now, score) = old.evaluate(name), new.evaluate(name)
            detail = f"{now:.0f} s against {before:.0f} s, on {processor()}"
            yield Figure(f"{name}, against the release", before / now, floor, detail=detail)
            yield Figure(f"{name}, J&F", score, least, unit="", detail=f"was {old_score:.1f}")
        before = old.segment(_FIRST)
        first, second = (new.segment(each, cache=scratch / "kept") for each in (_FIRST, _SECOND))
        yield Figure(
            "a second sentence, as a share of the release's first",
            second / before,
            0.1,
            unit="",
            at_most=True,
            detail=f"{second:.1f} s against {before:.1f} s; our own first took {first:.1f} s",
        )
