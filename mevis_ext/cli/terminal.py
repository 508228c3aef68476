"""Printing text and tables."""

import sys
from collections.abc import Sequence


def say(text: str) -> None:
    """Prints, also where the terminal's encoding lacks a letter of a name or a sentence."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


def print_table(rows: Sequence[Sequence[str]], headings: Sequence[str] = ()) -> None:
    from tabulate import tabulate

    columns = ["left"] + ["right"] * (len(rows[0]) - 1)
    say(tabulate(rows, headings, colalign=columns, disable_numparse=True))
