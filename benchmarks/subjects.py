"""Does the default's reader find what people's sentences are about, and whether it is one thing?

`subjects.csv` is model-labelled. Its 200 sentences were drawn at random from those videos of MeViS
v1 `valid` whose ids begin with a to d. A subject is the head noun as it was typed, if there is one.
"""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, real_data
from mevis_ext import Predictor
from mevis_ext.language.query import Query


def measure() -> Iterator[Figure]:
    videos = json.loads((real_data() / "text/mevis_valid.json").read_bytes())["videos"]
    rows = list(csv.DictReader(Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines()))
    reader = Predictor().model.selector.reader
    texts = (videos[row["video"]]["expressions"][row["sentence"]]["exp"] for row in rows)
    right = sum(_is_right(reader.read(text), row) for text, row in zip(texts, rows, strict=True))
    yield Figure("subject and number", 100 * right / len(rows), 95, unit="%")


def _is_right(query: Query, row: dict[str, str]) -> bool:
    subject, *others = query.subjects
    head = subject.word.lower().rpartition(" ")[2] if subject.noun else ""
    number = "one" if subject.count == 1 else "several"
    return not others and head == row["subject"] and row["number"] in (number, "either")
