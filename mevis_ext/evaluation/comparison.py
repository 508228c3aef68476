"""Several runs side by side, with the mean and spread over seeds, as a paper's table."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from tabulate import tabulate

from mevis_ext.common.checks import expect, naming
from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.annotation_files import read_json
from mevis_ext.evaluation.io.run_folder import RESULTS, SUBSET_SUFFIX
from mevis_ext.evaluation.protocols.summary import PROTOCOLS
from mevis_ext.evaluation.results import FORMAT_VERSION

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # At a row's start, they would be options of \\.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@dataclass(frozen=True)
class ScoredRun:
    """One evaluation's totals, and what they were measured on.

    Attributes:
        source, file: What the user named, and the scores or predictions that this led to.
        sentences: Each one's video, id, text, number of targets and scored frames.
        values: By metric, from 0 to 1.
        missing: How many masks were missing, and scored 0.
    """

    source: str
    file: Path
    dataset: str
    protocol: str
    sentences: frozenset[str]
    values: dict[str, float]
    missing: int

    @classmethod
    def of(cls, content: dict[str, Any], source: str, file: Path) -> "ScoredRun":
        """Args: content: That of a results.json."""
        with naming(f"{source} is not an evaluation's {RESULTS}", "."):
            if expect(content.get("version"), int, '"version"') > FORMAT_VERSION:
                raise InputError("a newer version of mevis_ext wrote it")
            entries = expect(content.get("sentences"), list, '"sentences"')
            metrics = expect(content.get("intervals"), dict, '"intervals"')
            return cls(
                source,
                file.expanduser().resolve(),
                expect(content.get("dataset"), str, '"dataset"'),
                expect(content.get("protocol"), str, '"protocol"'),
                frozenset(_sentence(expect(each, dict, "a sentence")) for each in entries),
                {x: expect(content[x], float, x) for x in metrics if content.get(x) is not None},
                sum(expect(x.get("missing_frames"), int, '"missing_frames"') for x in entries),
            )


def _sentence(entry: dict[str, Any]) -> str:
    said = "video {video!r}, sentence {id} ({text!r}, targets: {targets})".format_map(
        {key: entry.get(key) for key in ("video", "id", "text", "targets")}
    )
    frames = ", ".join(expect(entry.get("frames", {}), dict, '"frames"'))
    return f"{said} in frames {frames}" if frames else said


def saved_run(path: str, dataset: str | None) -> ScoredRun | None:
    """From a results.json, its folder or a run's OUTPUT_DIR. None if `path` is none of these."""
    place = Path(path).expanduser()
    if place.is_file():
        content = read_json(place) if place.suffix.lower() == ".json" else {}
        return ScoredRun.of(content, path, place) if "protocol" in content else None
    if (place / RESULTS).is_file():
        return ScoredRun.of(read_json(place / RESULTS), path, place / RESULTS)
    if not (place / "inference").is_dir():
        return None
    found = {
        file.parent.name: file
        for file in sorted(place.glob(f"inference/*/{RESULTS}"))
        if not file.parent.name.endswith(SUBSET_SUFFIX)
    }
    chosen = [file for name, file in found.items() if not dataset or name == Path(dataset).name]
    if len(chosen) != 1:
        wanted = f"none for {dataset}" if dataset else "a table is of one, which --dataset names"
        has = f"scores for {', '.join(found)}, but {wanted}" if found else "no finished scores"
        raise InputError(f"{path} has {has}.")
    return ScoredRun.of(read_json(chosen[0]), path, chosen[0])


def check_comparable(runs: Sequence[ScoredRun], dataset: str | None, protocol: str | None) -> None:
    """Args: dataset, protocol: What the user asked for, if anything."""
    first = runs[0]
    for run in runs:
        # A folder's path may be spelt in many ways.
        if Path(run.dataset).name != Path(dataset or first.dataset).name:
            raise InputError(
                f"{run.source} was scored on {run.dataset}, not on {dataset or first.dataset}."
            )
        if run.protocol != (protocol or first.protocol):
            raise InputError(
                f"{run.source} was scored by the protocol {run.protocol!r}, not by "
                f"{protocol or first.protocol!r}. Name its folder of masks to score it anew."
            )
        if odd := run.sentences ^ first.sentences:
            owner = run if min(odd) in run.sentences else first
            raise InputError(
                f"{first.source} and {run.source} were scored on different sentences or frames: "
                f"only {owner.source} has {min(odd):.300}."
            )


def format_table(rows: Mapping[str, Sequence[ScoredRun]], style: str) -> str:
    """In percent. The spread is the sample standard deviation over a row's runs.

    Args:
        style: "markdown", "csv" or "latex".
    """
    runs = [run for seeds in rows.values() for run in seeds]
    metrics = list(dict.fromkeys(metric for run in runs for metric in run.values))
    if protocol := PROTOCOLS.get(runs[0].protocol):
        metrics.sort(key=lambda metric: metric != protocol.headline)
    lines = [
        (" ".join(name.split()), str(len(seeds)), [_mean_and_spread(seeds, x) for x in metrics])
        for name, seeds in rows.items()
    ]
    if style == "csv":
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        headings = (heading for metric in metrics for heading in (metric, f"{metric} std"))
        writer.writerow(["Model", "Runs", *map(_for_csv, headings)])
        for name, count, cells in lines:
            writer.writerow([_for_csv(name), count, *(each for cell in cells for each in cell)])
        return text.getvalue().rstrip("\n")
    escape, sign, form = {
        "markdown": (_for_markdown, " \N{PLUS-MINUS SIGN} ", "pipe"),
        "latex": (_for_latex, r" $\pm$ ", "latex_raw"),
    }[style]
    return tabulate(
        [
            [escape(name), count, *(sign.join(filter(None, cell)) or "--" for cell in cells)]
            for name, count, cells in lines
        ],
        ["Model", "Runs", *map(escape, metrics)],
        tablefmt=form,
        colalign=["left"] + ["right"] * (len(metrics) + 1),
        disable_numparse=True,
    )


def _mean_and_spread(runs: Sequence[ScoredRun], metric: str) -> tuple[str, str]:
    """Nothing unless every run has the metric, and no spread for a single run."""
    if any(metric not in run.values for run in runs):
        return "", ""
    values = [100 * run.values[metric] for run in runs]
    return f"{fmean(values):.2f}", f"{stdev(values):.2f}" if len(values) > 1 else ""


def _for_csv(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$]|&(?=#?\w+;)", r"\\\g<0>", text)


def _for_latex(text: str) -> str:
    return text.translate(_LATEX)
