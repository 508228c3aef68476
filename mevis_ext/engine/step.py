"""One optimiser step: accumulated, perhaps in mixed precision, and checked in all processes."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from detectron2.utils import comm
from detectron2.utils.events import get_event_storage
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from mevis_ext.common.errors import TrainingError


@dataclass(frozen=True)
class _Outcome:
    losses: dict[str, float]
    names: list[str]
    data_time: float


class StepRunner:
    """Stands in for Detectron2's `SimpleTrainer`, whose mixed precision is for CUDA alone."""

    def __init__(
        self,
        model: nn.Module,
        data_loader: Iterable[Any],
        optimizer: torch.optim.Optimizer,
        *,
        device: torch.device,
        sample_names: Callable[[Any], Sequence[str]],
        passes: int = 1,
        amp_dtype: torch.dtype | None = None,
        max_norm: float = math.inf,
    ) -> None:
        """Args: passes: The batches whose gradients add up to one step."""
        self.model, self.data_loader, self.optimizer = model.train(), data_loader, optimizer
        self.device, self.sample_names = device, sample_names
        self.passes, self.amp_dtype, self.max_norm = passes, amp_dtype, max_norm
        self.scaler = torch.amp.GradScaler(device.type, enabled=amp_dtype is torch.float16)
        self.iter = 0
        self.last_batch: Any = None
        self._batches: Iterator[Any] | None = None
        self._waited = self._spent = 0.0

    def run_step(self) -> None:
        start = time.perf_counter()
        self.optimizer.zero_grad()
        outcome = self._accumulate()
        self.scaler.unscale_(self.optimizer)
        parameters = [p for group in self.optimizer.param_groups for p in group["params"]]
        norm = float(nn.utils.clip_grad_norm_(parameters, self.max_norm, foreach=True))
        # Every process sees every outcome, so that all stop together and none is left waiting.
        outcomes = comm.all_gather(outcome)
        self._check(outcomes, norm)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self._log(outcomes, norm, time.perf_counter() - start)

    def close(self) -> None:
        """Ends the loader's workers."""
        self._batches = self.last_batch = None

    def _log(self, outcomes: Sequence[_Outcome], norm: float, seconds: float) -> None:
        means = {
            key: sum(each.losses.get(key, 0) for each in outcomes) / len(outcomes)
            for key in outcomes[0].losses
        }
        storage, data_time = get_event_storage(), max(each.data_time for each in outcomes)
        storage.put_scalars(total_loss=sum(means.values()), data_time=data_time, **means)
        if math.isfinite(norm):  # Under float16, the scaler skips a step whose norm is not.
            storage.put_scalar("grad_norm", norm)
        # Sums since this launch: the writers' medians would hide a long wait now and then.
        self._waited, self._spent = self._waited + data_time, self._spent + max(seconds, data_time)
        storage.put_scalars(
            data_seconds=self._waited, data_share=self._waited / self._spent, smoothing_hint=False
        )

    def _accumulate(self) -> _Outcome:
        totals: dict[str, float] = defaultdict(float)
        names: list[str] = []
        data_time = 0.0
        for remaining in reversed(range(self.passes)):
            start = time.perf_counter()
            if self._batches is None:
                self._batches = iter(self.data_loader)
            batch = self.last_batch = next(self._batches)
            data_time += time.perf_counter() - start
            names += self.sample_names(batch)
            with self._synchronising(remaining == 0):
                with torch.autocast(self.device.type, self.amp_dtype, self.amp_dtype is not None):
                    losses = self.model(batch)
                values = torch.stack([loss.float() for loss in losses.values()]) / self.passes
                self.scaler.scale(values.sum()).backward()
            for key, value in zip(losses, values.tolist(), strict=True):
                totals[key] += value
        return _Outcome(dict(totals), names, data_time)

    def _synchronising(self, wanted: bool) -> AbstractContextManager[Any]:
        if isinstance(self.model, DistributedDataParallel) and not wanted:
            return self.model.no_sync()
        return nullcontext()

    def _check(self, outcomes: Sequence[_Outcome], norm: float) -> None:
        faulty = [o for o in outcomes if not all(map(math.isfinite, o.losses.values()))]
        if faulty:
            keys = {
                key for o in faulty for key, loss in o.losses.items() if not math.isfinite(loss)
            }
            fault = f"the loss ({', '.join(sorted(keys))})"
        elif not math.isfinite(norm) and not self.scaler.is_enabled():  # The scaler expects some.
            faulty, fault = list(outcomes), "the gradient"
        else:
            return
        names = ", ".join(dict.fromkeys(name for outcome in faulty for name in outcome.names))
        raise TrainingError(
            f"{fault} is not finite at step {self.iter}, on: {names}. The step was not taken. "
            "Try a lower SOLVER.BASE_LR, or bfloat16 in place of float16."
        )
