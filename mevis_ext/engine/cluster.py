"""Joining the group of processes that `torchrun` or SLURM's `srun` has started."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist
from detectron2.utils import comm

from mevis_ext.common.errors import InputError

# Processes wait for one another through whole evaluations. A dead one is noticed at once.
TIMEOUT = timedelta(days=7)


@dataclass(frozen=True)
class Membership:
    """This process's place among those that `launcher` started."""

    launcher: str
    rank: int
    size: int
    local_rank: int
    url: str = "env://"


def membership(variables: Mapping[str, str] = os.environ) -> Membership | None:
    """None for a process on its own, such as that of an `sbatch` script without `srun`."""
    if "RANK" in variables and int(variables.get("WORLD_SIZE", 1)) > 1:
        rank, size = int(variables["RANK"]), int(variables["WORLD_SIZE"])
        if not {"MASTER_ADDR", "MASTER_PORT"} <= variables.keys():
            raise InputError("RANK and WORLD_SIZE are set, but MASTER_ADDR or MASTER_PORT is not.")
        return Membership("torchrun", rank, size, int(variables.get("LOCAL_RANK", 0)))
    if "RANK" in variables or int(variables.get("SLURM_STEP_NUM_TASKS", 1)) < 2:
        return None
    host = variables.get("MASTER_ADDR") or first_host(variables["SLURM_STEP_NODELIST"])
    # Jobs that share a node must not share a port.
    job = int(variables["SLURM_JOB_ID"]) * 7 + int(variables.get("SLURM_STEP_ID", 0))
    port = variables.get("MASTER_PORT") or 15_000 + job % 14_000
    rank, size, local = (
        int(variables[f"SLURM_{x}"]) for x in ("PROCID", "STEP_NUM_TASKS", "LOCALID")
    )
    return Membership("srun", rank, size, local, f"tcp://{host}:{port}")


def first_host(nodes: str) -> str:
    """Of a list as SLURM writes it: "gpu[07-09,12],big1" begins with "gpu07"."""
    return re.sub(r"\[(\d+)[^]]*]", r"\1", nodes).split(",")[0]


def extend_gather_timeout() -> None:
    """Under NCCL, Detectron2 gathers over a group of its own, which waits only 30 minutes."""
    group = dist.new_group(backend="gloo", timeout=TIMEOUT)
    comm._get_global_gloo_group = lambda: group


@contextmanager
def process_group(
    member: Membership | None, device: str, shares_tensors: bool = True
) -> Iterator[None]:
    """Within the block, Detectron2's `comm` knows the group, and "cuda" is this process's GPU."""
    if member is None or dist.is_initialized():
        yield
        return
    if device == "cuda":  # SLURM may show each task only its own.
        torch.cuda.set_device(member.local_rank % torch.cuda.device_count())
    backend = "nccl" if device == "cuda" and shares_tensors else "gloo"
    dist.init_process_group(backend, member.url, TIMEOUT, member.size, member.rank)
    extend_gather_timeout()
    # Detectron2's local ranks come from this group. Version 0.6 has no function that sets it.
    machines = comm.all_gather(member.rank - member.local_rank)
    groups = [[r for r, x in enumerate(machines) if x == each] for each in sorted(set(machines))]
    comm._LOCAL_PROCESS_GROUP, _ = dist.new_subgroups_by_enumeration(groups)
    yield
    dist.destroy_process_group()
