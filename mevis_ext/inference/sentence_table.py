"""A table of videos and their sentences, as a spreadsheet or a script saves it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from mevis_ext.common.checks import expect, naming, parse_json
from mevis_ext.common.errors import InputError
from mevis_ext.common.text import read_text
from mevis_ext.data.datasets.annotation_files import as_id
from mevis_ext.inference.predictor import checked_sentences

_COLUMNS = ("video", "sentence")
_DELIMITERS = ",;\t|"
Rows = Iterator[tuple[int, Any]]


def read_sentence_table(path: str | Path) -> list[tuple[str, str]]:
    """CSV or JSON lines. Returns: each row's video and sentence."""
    path = Path(path).expanduser()
    text = re.sub(r"\r\n?", "\n", read_text(path))
    if text.startswith("PK\x03"):
        raise InputError(f"{path} is a spreadsheet. Save it as CSV.")
    found = []
    for line, row in (_json_rows if text.lstrip()[:1] in "[{" else _csv_rows)(text, path):
        with naming(f"{path}, row {line}", "."):
            cells = {_header(key): value for key, value in expect(row, dict, "it").items()}
            video, sentence = as_id(cells.get("video"), "the video"), cells.get("sentence")
            if not any(map(str.isalnum, expect(sentence, str, "the sentence"))):
                raise InputError("the sentence is empty")
            found.append((video, checked_sentences(str(sentence))[0]))
    if not found:
        raise InputError(f"{path} holds no sentence.")
    return found


def _header(cell: str) -> str:
    return cell.strip().lower().removesuffix("s")


def _json_rows(text: str, path: Path) -> Rows:
    if text.lstrip().startswith("["):
        yield from enumerate(parse_json(text, path), 1)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip("\ufeff \t\xa0\x1a"):
            yield number, parse_json(line, f"{path}, row {number}")


def _csv_rows(text: str, path: Path) -> Rows:
    # The header tells the delimiter, where `csv.Sniffer` would be misled by commas in sentences.
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}.") from None
        # A title may stand above the header.
        if rows := list(
            dropwhile(lambda row: not set(_COLUMNS) <= set(map(_header, row[1])), rows)
        ):
            break
    else:
        raise InputError(f"a row of {path} must name the columns video and sentence.")
    header = [_header(cell) for cell in rows[0][1]]
    for line, row in rows[1:]:
        if text.count('"') % 2 and any("\n" in cell.strip() for cell in row):
            raise InputError(f"{path} has a quote that is never closed, before row {line}.")
        last = len(header) - 1
        while len(row) > len(header) and not row[-1].strip():
            row.pop()
        if len(row) > len(header) and header[last] != "sentence":
            raise InputError(f"{path}, row {line} has too many cells. Put its sentence in quotes.")
        # A last column may hold commas that whoever typed it did not quote.
        yield line, dict(zip(header, [*row[:last], f"{delimiter} ".join(row[last:])], strict=False))
