"""A table of videos and their sentences, as a spreadsheet or a script saves it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mevis_ext.common.checks import expect, naming, parse_json
from mevis_ext.common.errors import InputError
from mevis_ext.common.tables import column_name, csv_rows, read_table_text
from mevis_ext.common.text import without_control_codes
from mevis_ext.data.datasets.annotation_files import as_id
from mevis_ext.inference.predictor import checked_sentences

_COLUMNS = ("video", "sentence")


def read_sentence_table(path: str | Path) -> list[tuple[str, str]]:
    """CSV or JSON lines. Returns: each row's video and sentence."""
    path = Path(path).expanduser()
    text = read_table_text(path)
    rows = _json_rows(text, path) if text.lstrip()[:1] in "[{" else csv_rows(text, path, _COLUMNS)
    found = []
    for line, row in rows:
        with naming(f"{path}, row {line}", "."):
            cells = {column_name(key): value for key, value in expect(row, dict, "it").items()}
            video, sentence = as_id(cells.get("video"), "the video"), cells.get("sentence")
            if not any(map(str.isalnum, expect(sentence, str, "the sentence"))):
                raise InputError("the sentence is empty")
            found.append((without_control_codes(video), checked_sentences(str(sentence))[0]))
    if not found:
        raise InputError(f"{path} holds no sentence.")
    return found


def _json_rows(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    if text.lstrip().startswith("["):
        yield from enumerate(parse_json(text, path), 1)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip("\ufeff \t\xa0"):
            yield number, parse_json(line, f"{path}, row {number}")
