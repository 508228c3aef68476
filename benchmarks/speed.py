"""The untrained pipelines beside the release at c0e68de: whole commands, by the clock."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from benchmarks.figures import Figure, Skipped, processor, real_data

CHECKOUT = Path(__file__).parent.parent
RULES = "zero_shot_rules"
_RELEASE = "c0e68de"
_FIRST, _SECOND = "the girl on the swing", "the person who is swinging"
_UNKNOWN = "the shoes"  # Not a class of the detector. A plural is searched for to the end.


@dataclass(frozen=True)
class Tree:
    """A version of the project, with a config. Each command starts with empty result caches."""

    root: Path
    config: str
    scratch: Path
    peaks: list[float] = field(default_factory=list)  # Of each command's memory, in GB.

    def run(self, *arguments: object, cache: Path | None = None) -> float:
        variables = os.environ | {
            "PYTHONPATH": str(self.root),
            "DETECTRON2_DATASETS": str(real_data().resolve()),
            "MEVIS_CACHE": str(cache or tempfile.mkdtemp(dir=self.scratch)),
        }
        command = [sys.executable, "-m", "mevis_ext", *map(str, arguments)]
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=self.root, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            output = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(output.decode())
        self.peaks.append(usage.ru_maxrss / 2**20)
        return time.perf_counter() - start

    def evaluate(self, name: str) -> tuple[float, float]:
        """Returns: seconds, and J&F."""
        output = Path(tempfile.mkdtemp(dir=self.scratch))
        options = ["DATASETS.TEST", f"('{name}',)", "OUTPUT_DIR", output, "MODEL.DEVICE", "cpu"]
        options += ["DATASETS.FOLDERS.dense", real_data().resolve() / "mevis/dense"]
        seconds = self.run("train", "--config-file", self.config, "--eval-only", *options)
        return seconds, 100 * json.loads(next(output.rglob("results.json")).read_text())["J&F"]

    def segment(
        self, sentence: str, *options: object, video: str = "swing", cache: Path | None = None
    ) -> float:
        clip = real_data().resolve() / "mevis/dense/JPEGImages" / video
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
            if name == "dense":
                yield from _default_figures(Tree(CHECKOUT, "zero_shot", scratch), before)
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


def _default_figures(tree: Tree, before: float) -> Iterator[Figure]:
    """Args: before: the release's seconds on the dense clips."""
    tree.segment(_UNKNOWN, "--end", 0.05)  # Downloads and converts the models.
    tree.peaks.clear()
    now, score = tree.evaluate("dense")
    detail = f"{now:.0f} s, J&F {score:.1f}"
    yield Figure("the default on dense, against the release", before / now, 3, detail=detail)
    videos = os.listdir(real_data() / "mevis/dense/JPEGImages")
    wide = sum(tree.segment(_UNKNOWN, video=each) for each in videos)
    name = "the wide search, as a multiple of the release's time"
    yield Figure(name, wide / before, 2, at_most=True, detail=f"{wide:.0f} s")
    yield Figure("the default's peak memory", max(tree.peaks), 5, unit=" GB", at_most=True)
