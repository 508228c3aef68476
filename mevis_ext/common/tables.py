"""Tables and lists in text files, as a spreadsheet, a script or an editor saves them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.common.text import read_text, without_control_codes

DELIMITERS = ",;\t|"


def read_table_text(path: Path) -> str:
    """The file's text, with one kind of line end."""
    # Not `splitlines`, which also breaks at characters that Latin-1 text may hold.
    text = re.sub(r"\r*\n|\r", "\n", read_text(path))
    if text.startswith("PK\x03"):
        raise InputError(f"{path} is a spreadsheet. Save it as CSV.")
    return without_control_codes(text)


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    lines = (line.strip().strip("\ufeff") for line in read_table_text(path).split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def column_name(cell: str) -> str:
    """One spelling for "Video ID", "video_id" and "video_ids"."""
    return "_".join(cell.lower().split()).removesuffix("s")


def csv_rows(text: str, path: Path, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, with the number of its line.

    Args:
        columns: Those that the header must name. The last holds a sentence.
    """
    # The header tells the delimiter, where `csv.Sniffer` would be misled by commas in sentences.
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
        except csv.Error as error:
            raise InputError(f"{path} is not a table: {error}.") from None
        # A title may stand above the header.
        if rows := list(
            dropwhile(lambda row: not set(columns) <= set(map(column_name, row[1])), rows)
        ):
            break
    else:
        named = f"{', '.join(columns[:-1])} and {columns[-1]}"
        raise InputError(f"a row of {path} must name the columns {named}.")
    header = [column_name(cell) for cell in rows[0][1]]
    for line, row in rows[1:]:
        if text.count('"') % 2 and any("\n" in cell.strip() for cell in row):
            raise InputError(f"{path} has a quote that is never closed, before row {line}.")
        last = len(header) - 1
        while len(row) > len(header) and not row[-1].strip():
            row.pop()
        if len(row) > len(header) and header[last] != columns[-1]:
            raise InputError(f"{path}, row {line} has too many cells. Put its sentence in quotes.")
        # A last column may hold commas that whoever typed it did not quote.
        yield line, dict(zip(header, [*row[:last], f"{delimiter} ".join(row[last:])], strict=False))
