"""A measured figure beside its target."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


class Skipped(Exception):
    """A benchmark cannot run here. The message says what it needs."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    target: float
    unit: str = "x"
    at_most: bool = False
    detail: str = ""

    @property
    def is_met(self) -> bool:
        return self.value <= self.target if self.at_most else self.value >= self.target

    def __str__(self) -> str:
        bound = f"{'at most' if self.at_most else 'at least'} {self.target:.4g}{self.unit}"
        line = f"{self.name}: {self.value:.{2 if self.value >= 1 else 3}f}{self.unit} ({bound})"
        return f"{'ok  ' if self.is_met else 'MISS'}  {line}  {self.detail}".rstrip()


def real_data() -> Path:
    folder = os.environ.get("MEVIS_REAL_DATA")
    if not folder:
        raise Skipped("set MEVIS_REAL_DATA to a folder of real clips (see docs/results.md)")
    return Path(folder)


def processor() -> str:
    from mevis_ext.modeling.encoders import runtime

    name, *_, instructions, _ = runtime._processor()
    precision = runtime._arithmetic()["INFERENCE_PRECISION_HINT"]
    return f"{name}, {instructions}, {precision}, {os.cpu_count()} cores"


def cpu_seconds(work: Callable[[], object]) -> float:
    """The time that this process's threads spend on `work`, whatever else the machine does."""
    start = time.process_time()
    work()
    return time.process_time() - start


def peak_megabytes() -> float:
    """Of this process alone. `getrusage` would count the peak of the process that started it."""
    status = Path("/proc/self/status")
    if not status.exists():
        raise Skipped("peak memory is read from Linux's /proc")
    return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1024


@contextmanager
def one_core() -> Iterator[None]:
    """As in a loader's worker. Idle threads would also count as CPU time."""
    import cv2
    import torch

    threads = cv2.getNumThreads(), torch.get_num_threads()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads[0])
        torch.set_num_threads(threads[1])
