"""Data-loader workers that share the main process's memory and outlive a cluster's SIGTERM."""

import gc
import os
import signal
import sys
import threading
from typing import Any

import cv2
import torch
from detectron2.utils.env import seed_all_rng
from torch.utils.data import Dataset

from mevis_ext.common.errors import InputError


class ErrorsAsValues(Dataset):
    """Returns a sample's `InputError`. Raised in a worker, its message would gain a traceback."""

    def __init__(self, samples: Any) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Any:
        try:
            return self.samples[index]
        except InputError as error:
            return error


def worker_options(count: int, prefetch: int = 2) -> dict[str, Any]:
    """Keyword arguments for a `DataLoader` with `count` workers."""
    if count == 0:
        return {}
    return {
        "num_workers": count,
        "prefetch_factor": prefetch,
        "worker_init_fn": _start_worker,
        # Under `launch()` the default is to spawn, which would copy every annotation per worker.
        "multiprocessing_context": "fork" if sys.platform == "linux" else None,
    }


def _start_worker(worker_id: int) -> None:
    seed_all_rng(torch.initial_seed() % 2**31)
    gc.freeze()  # A collection writes to every object, which would un-share its page.
    cv2.setNumThreads(0)
    if sys.platform == "linux":
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        threading.Thread(target=_obey_parent_only, daemon=True).start()


def _obey_parent_only() -> None:
    # A cluster signals all of a job's processes. The trainer needs its workers until it has saved.
    while signal.sigwaitinfo({signal.SIGTERM}).si_pid != os.getppid():
        pass
    os._exit(0)
