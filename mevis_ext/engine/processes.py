"""Running a function in several processes, which live and die together."""

import logging
import multiprocessing
import os
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from detectron2.engine import launch
from detectron2.utils import comm

from mevis_ext.common import stopping
from mevis_ext.common.errors import InputError, TrainingError, explanation
from mevis_ext.common.plugins import load_plugins
from mevis_ext.engine.cluster import (
    TIMEOUT,
    Membership,
    extend_gather_timeout,
    membership,
    process_group,
)

_LOST_PEER = "another process of this run has stopped, or does not answer. See its log."


@dataclass(frozen=True)
class Cluster:
    """Detectron2's launch flags. On the CPU, `per_machine` counts processes rather than GPUs."""

    per_machine: int = 1
    machines: int = 1
    machine_rank: int = 0
    url: str = "auto"

    @property
    def size(self) -> int:
        return self.per_machine * self.machines


def run_in_processes(
    work: Callable[[], Any], cluster: Cluster, device: str, shares_tensors: bool = True
) -> Any:
    """Returns what `work` does if there is one process. With more, it must be picklable."""
    member = membership()
    _check(cluster, device, member)
    if member:
        with process_group(member, device, shares_tensors):
            return work()
    if cluster.size == 1:
        results = []
        launch(lambda: results.append(work()), 1)
        return results[0]
    url = f"tcp://127.0.0.1:{_free_port()}" if cluster.url == "auto" else cluster.url
    faults = multiprocessing.get_context("spawn").SimpleQueue()
    guarded = _Guarded(work, faults, list(load_plugins()))
    previous_handler = signal.signal(signal.SIGTERM, _pass_on_sigterm)
    logging.getLogger("torch.multiprocessing.spawn").setLevel(logging.ERROR)
    try:
        if device == "cpu":  # Detectron2 0.6's launch() insists on CUDA.
            mp.spawn(_gloo_process, (guarded, cluster, url), nprocs=cluster.per_machine)
        else:
            launch(
                guarded,
                cluster.per_machine,
                cluster.machines,
                cluster.machine_rank,
                url,
                timeout=TIMEOUT,
            )
    except mp.ProcessExitedException as ended:
        if ended.exit_code in (stopping.EXIT_CODE, -signal.SIGTERM):
            raise stopping.Stopped from None
        if ended.signal_name or faults.empty():
            cause = ended.signal_name or f"exit code {ended.exit_code}"
            hint = " The system does that when memory runs out." if cause == "SIGKILL" else ""
            raise TrainingError(
                f"process {ended.error_index} died ({cause}), so the others were stopped.{hint}"
            ) from None
        raise TrainingError(faults.get()) from None
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return None


def _check(cluster: Cluster, device: str, member: Membership | None) -> None:
    if min(cluster.per_machine, cluster.machines) < 1:
        raise InputError("--num-gpus and --num-machines must be at least 1, on the CPU too.")
    if not 0 <= cluster.machine_rank < cluster.machines:
        raise InputError(f"--machine-rank must be from 0 to {cluster.machines - 1}.")
    if cluster.machines > 1 and cluster.url == "auto":
        raise InputError("several machines need a --dist-url, such as tcp://FIRST_MACHINE:29500.")
    if member and cluster.size > 1:
        raise InputError(
            f"{member.launcher} has started {member.size} processes already. Leave out "
            "--num-gpus and --num-machines, or start the command without it."
        )
    if (member or cluster.size > 1) and device not in ("cpu", "cuda"):
        raise InputError(f"several processes need MODEL.DEVICE cpu or cuda, not {device!r}.")
    if device == "cuda" and cluster.per_machine > (found := torch.cuda.device_count()):
        raise InputError(f"--num-gpus is {cluster.per_machine}, but this machine has {found}.")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _pass_on_sigterm(*_: Any) -> None:
    for child in multiprocessing.active_children():
        child.terminate()


@dataclass(frozen=True)
class _Guarded:
    """Hands a process's fault to the launcher, which shows only the first."""

    work: Callable[[], Any]
    faults: Any
    plugins: list[str]

    def __call__(self) -> None:
        # A process gets SIGINT when its launcher dies, but a shell's background jobs ignore that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            extend_gather_timeout()
            load_plugins(self.plugins)
            self.work()
        except stopping.Stopped:
            raise SystemExit(stopping.EXIT_CODE) from None
        except Exception as error:
            message = explanation(error)
            if isinstance(error, dist.DistError) or (not message and "gloo" in str(error).lower()):
                message = f"{_LOST_PEER} ({str(error).splitlines()[0]})"
            if message is None:
                raise
            self.faults.put(message)
            raise SystemExit(1) from None
        dist.destroy_process_group()


def _gloo_process(local_rank: int, work: Callable[[], None], cluster: Cluster, url: str) -> None:
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, torch.get_num_threads() // cluster.per_machine))
    first = cluster.machine_rank * cluster.per_machine
    dist.init_process_group("gloo", url, TIMEOUT, world_size=cluster.size, rank=first + local_rank)
    # Detectron2's local ranks come from this group. Version 0.6 has no function that sets it.
    comm._LOCAL_PROCESS_GROUP, _ = dist.new_subgroups(cluster.per_machine)
    work()
