"""Runs that the release at c0e68de began: they give its answers, and resume, more than once."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.figures import Figure, real_data
from benchmarks.speed import CHECKOUT, Tree, released
from mevis_ext.common.files import write_json


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        old = released(Path(folder))
        clip = _one_clip(old.scratch / "clip")
        for config in ("quickstart", "mevis/frozen_tracks"):
            then = _train(replace(old, config=config), clip, 20)
            new = Tree(CHECKOUT, config, old.scratch)
            now = _train(new, clip, 20, "--eval-only")
            for steps in (21, 22):
                _train(new, clip, steps, "--resume")
            gap = 100 * max(abs(a - b) for a, b in zip(then, now, strict=True))
            detail = f"J&F {100 * sum(then) / len(then):.1f} then; it resumed twice"
            yield Figure(f"{config}, a sentence's greatest change in J&F", gap, 2, "", True, detail)


def _one_clip(folder: Path) -> Path:
    source = real_data() / "mevis/valid_u"
    listing = json.loads((source / "meta_expressions.json").read_text())["videos"]
    write_json(folder / "meta_expressions.json", {"videos": {"car-shadow": listing["car-shadow"]}})
    shutil.copy(source / "mask_dict.json", folder)
    (folder / "JPEGImages").symlink_to((source / "JPEGImages").resolve())
    return folder


def _train(tree: Tree, clip: Path, steps: int, *flags: str) -> list[float]:
    output = tree.scratch / "runs" / tree.config
    options = ["OUTPUT_DIR", output, "SOLVER.MAX_ITER", steps, "SOLVER.WARMUP_ITERS", 2]
    options += [
        "DATASETS.FOLDERS.one",
        clip,
        "DATASETS.TRAIN",
        "('one',)",
        "DATASETS.TEST",
        "('one',)",
    ]
    options += [
        "MODEL.QUERY_TRACKER.OBJECT_THRESHOLD",
        0.05,
    ]  # So that a short run draws something.
    tree.run("train", "--config-file", tree.config, *flags, *options, cache=tree.scratch / "cache")
    results = json.loads((output / "inference/one/results.json").read_text())
    return [each["J&F"] for each in results["sentences"]]
