"""What the commands that work on a user's video show."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def say(text: str) -> None:
    """Prints, also where the terminal's encoding lacks a letter of a name or a sentence."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a `StageProgress`, which shows one stage."""
    from tqdm import tqdm

    bars: list[tqdm] = []

    def show(stage: str, done: int, total: int) -> None:
        if not bars:
            pause = 0.1 if sys.stderr.isatty() else 10  # A log file keeps every update.
            bars.append(tqdm(desc=stage, total=total, unit="frame", mininterval=pause))
        bars[0].update(done - bars[0].n)

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
