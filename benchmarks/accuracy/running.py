"""Having a checkout answer the sets, and scoring its answers with this one's code."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.accuracy.answers import Answers
from benchmarks.accuracy.report import SetFigures, VideoFigures
from benchmarks.accuracy.sets import Case, ClipSet
from benchmarks.figures import processor
from mevis_ext.common.cache import digest
from mevis_ext.common.errors import InputError

CHECKOUT = Path(__file__).resolve().parents[2]
OUTPUT = Path("output/accuracy")


@dataclass(frozen=True)
class Run:
    """
    Attributes:
        data: The folder of the sets.
        output: It gets each set's figures, and in `answers/` each video's masks.
    """

    data: Path
    output: Path
    checkout: Path = CHECKOUT
    config: str = "zero_shot"
    opts: Sequence[str] = ()
    plugins: Sequence[str] = ()
    draws_candidates: bool = True

    def measure(
        self, sets: Mapping[ClipSet, Sequence[str]], minutes: float = math.inf
    ) -> Iterator[SetFigures]:
        """Answers the videos that have no saved answer yet, and scores all that have one.

        Args:
            sets: With the names of the videos to take from each, or none for all.
            minutes: No video is started after so long.
        """
        if not (self.checkout / "mevis_ext/__init__.py").is_file():
            raise InputError(f"{self.checkout} is not a checkout of this project.")
        every = {each: each.cases(self.data) for each in sets}
        taken = {each: _named(every[each], names, each) for each, names in sets.items()}
        machine, commit = f"{processor()}, {torch.get_num_threads()} threads", self._commit()
        folder = self._answer(taken, minutes, machine)
        for clips, cases in taken.items():
            paths = [(case, folder / self._file(clips, case)) for case in cases]
            videos = {case.name: _score(case, path) for case, path in paths if path.exists()}
            if not videos:
                print(f"{clips.name}: no video has been answered", file=sys.stderr)
                continue
            config, count = " ".join([self.config, *self.opts]), len(every[clips])
            figures = SetFigures(clips.name, clips.metric, commit, config, machine, count, videos)
            figures.save(self.output)
            yield figures

    def _answer(self, sets: Mapping[ClipSet, Sequence[Case]], minutes: float, machine: str) -> Path:
        """Returns: the folder of the answers."""
        listed = [
            {
                "name": clips.name,
                "folder": str(self.data / clips.name),
                "has_points": clips.has_points,
                "videos": {
                    each.name: {"sentences": each.sentences, "file": self._file(clips, each)}
                    for each in cases
                },
            }
            for clips, cases in sets.items()
        ]
        with TemporaryDirectory() as scratch:
            job = vars(self) | {"sets": listed, "minutes": minutes, "scratch": scratch}
            job_file = Path(scratch, "job.json")
            job_file.write_text(json.dumps(job | {"processor": machine}, default=str))
            command = [sys.executable, "-P", Path(__file__).with_name("answering.py"), job_file]
            variables = os.environ | {"PYTHONPATH": str(self.checkout.resolve())}
            if subprocess.run(list(map(str, command)), env=variables).returncode:
                raise InputError("answering stopped. The same command goes on from there.")
            return Path(Path(scratch, "folder").read_text("utf-8"))

    def _file(self, clips: ClipSet, case: Case) -> str:
        question = digest(str((self.data / clips.name).resolve()), case.sentences)
        return f"{clips.name}/{case.name}.{question[:8]}.json"

    def _commit(self) -> str:
        """With "-dirty" after it, if files have changed since."""
        command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
        found = subprocess.run(command, cwd=self.checkout, capture_output=True, text=True)
        return found.stdout.strip() or "an unknown commit"


def _named(cases: list[Case], names: Sequence[str], clips: ClipSet) -> list[Case]:
    if unknown := set(names) - {each.name for each in cases}:
        raise InputError(f"{clips.name} has no video {min(unknown)!r}.")
    return [each for each in cases if not names or each.name in names]


def _score(case: Case, path: Path) -> VideoFigures:
    answers = Answers.load(path)
    scored = case.score(answers)
    rows = [
        row | {"never": row["nothing" if is_refused else "score"]}
        for row, is_refused in zip(scored.values(), answers.refused, strict=True)
    ]
    columns = {key: [round(row[key], 4) for row in rows] for key in rows[0]}
    tracks = answers.candidates
    return VideoFigures(
        ids=list(scored),
        checksums=answers.checksums(),
        columns=columns,
        cpu=round(answers.cpu, 2),
        clock=round(answers.clock, 2),
        candidates=None if tracks is None else len(tracks),
        doubled=None if tracks is None else answers.doubled(),
    )
