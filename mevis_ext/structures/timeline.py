"""A value of each track in each frame, stored only where it changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

Index: TypeAlias = int | Sequence[int] | np.ndarray | Tensor

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Timeline:
    """Stands for a tensor [N, T, ...]. Between two stored frames, a value is linear in time.

    Attributes:
        times: [T], in seconds.
        keys: int64 [M], rising: row * T + frame. Each row has its first frame and its last.
        values: [M, ...].
    """

    times: Tensor
    keys: Tensor
    values: Tensor

    @classmethod
    def of(cls, times: Tensor, dense: Tensor) -> "Timeline":
        """Leaves out the frames of [N, T, ...] that equal both of their neighbours."""
        changes = (dense[:, 1:] != dense[:, :-1])[..., None].flatten(2).any(2)
        is_kept = torch.ones(dense.shape[:2], dtype=torch.bool, device=dense.device)
        is_kept[:, 1:-1] = changes[:, 1:] | changes[:, :-1]
        return cls(times, is_kept.flatten().nonzero()[:, 0], dense[is_kept])

    @classmethod
    def of_rows(
        cls,
        times: Tensor,
        rows: Iterable[tuple[np.ndarray, np.ndarray]],
        shape: Sequence[int] = (),
        dtype: type = np.float32,
        *,
        interpolates: bool = False,
        holds: bool = False,
    ) -> "Timeline":
        """A row is zero in the frames that it does not give.

        Args:
            rows: For each track, some rising frames [F], and its values there, [F, *shape].
            interpolates: Between its frames, it is interpolated instead.
            holds: Before and after them, it keeps its first and last value instead.
        """
        count = len(times)
        keys = [np.zeros(0, np.int64)]
        values: list[np.ndarray] = [np.zeros((0, *shape), dtype)]
        for row, (frames, given) in enumerate(rows):
            ends = np.r_[frames[:1] - 1, frames[-1:] + 1]
            beside = ends if interpolates else np.r_[frames - 1, frames + 1]
            stored = np.unique(np.r_[0, frames, beside, count - 1].clip(0, count - 1))
            own: np.ndarray = np.zeros((len(stored), *shape), dtype)
            own[stored.searchsorted(frames)] = given
            if holds:
                own[stored < frames[0]], own[stored > frames[-1]] = given[0], given[-1]
            keys.append(row * count + stored)
            values.append(own)
        return cls(times, *(torch.from_numpy(np.concatenate(each)) for each in (keys, values)))

    @staticmethod
    def cat(parts: Sequence["Timeline"]) -> "Timeline":
        times, firsts = parts[0].times, np.cumsum([0, *map(len, parts[:-1])]).tolist()
        keys = [part.keys + first * len(times) for part, first in zip(parts, firsts, strict=True)]
        return Timeline(times, torch.cat(keys), torch.cat([part.values for part in parts]))

    def __len__(self) -> int:
        return int(self.keys[-1]) // len(self.times) + 1 if len(self.keys) else 0

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), len(self.times), *self.values.shape[1:]

    def __getitem__(self, rows: Sequence[int]) -> "Timeline":
        count, old = len(self.times), self.keys.new_tensor(rows)
        starts, ends = (torch.searchsorted(self.keys, each * count) for each in (old, old + 1))
        lengths = ends - starts
        new = torch.repeat_interleave(lengths)
        places = torch.arange(len(new), device=new.device) + (ends - lengths.cumsum(0))[new]
        return Timeline(self.times, new * count + self.keys[places] % count, self.values[places])

    def to(self, device: torch.device | str) -> "Timeline":
        return Timeline(*(each.to(device) for each in (self.times, self.keys, self.values)))

    def zeros(self, rows: int) -> "Timeline":
        """So many rows of this kind."""
        ends = self.keys.new_tensor([0, len(self.times) - 1]).unique()
        keys = (torch.arange(rows, device=ends.device)[:, None] * len(self.times) + ends).flatten()
        values = self.values.new_zeros(len(keys), *self.values.shape[1:])
        return replace(self, keys=keys, values=values)

    def at(self, rows: Index, frames: Index) -> Tensor:
        """As `dense()[rows, frames]`, for numbers from 0 up that broadcast."""
        count = len(self.times)
        wanted = torch.as_tensor(rows).to(self.keys) * count + torch.as_tensor(frames).to(self.keys)
        keys = wanted.flatten()
        before = torch.searchsorted(self.keys, keys, right=True) - 1
        found = self.values[before]
        between = (self.keys[before] != keys).nonzero()[:, 0]
        if len(between) and found.is_floating_point():
            left, right = before[between], before[between] + 1
            start, end = (self.times[self.keys[each] % count] for each in (left, right))
            share = ((self.times[keys[between] % count] - start) / (end - start)).nan_to_num()
            first, last = self.values[left], self.values[right]
            line = first.lerp(last, share.to(first).reshape(-1, *[1] * (first.ndim - 1)))
            found[between] = first.where(first == last, line)
        return found.reshape(wanted.shape + self.values.shape[1:])

    def nonzero(self, row: int) -> Tensor:
        """int64 [F], the frames in which some of a row's value is not zero."""
        count = len(self.times)
        start, end = torch.searchsorted(self.keys, self.keys.new_tensor([row, row + 1]) * count)
        stored = self.keys[start:end] % count
        is_set = any_by_frame(self.values[start:end])
        # The frames up to the next stored one are zero only if both are.
        lengths = stored.diff(append=stored[-1:] + 1)
        lengths *= is_set | torch.cat([is_set[1:], is_set[-1:]])
        runs = torch.repeat_interleave(lengths)
        frames = torch.arange(len(runs), device=runs.device)
        frames += (stored - lengths.cumsum(0) + lengths)[runs]
        return frames[any_by_frame(self.at(row, frames))]

    def dense(self) -> Tensor:
        whole = self.values.new_empty(self.shape)
        step = max(1, _VALUES_AT_ONCE // max(whole.shape[1:].numel(), 1))
        for rows in torch.arange(len(self)).split(step):
            whole[rows] = self.at(rows[:, None], torch.arange(len(self.times)))
        return whole


def any_by_frame(values: Tensor) -> Tensor:
    """From [F, ...] to bool [F], whether any is not zero."""
    return (values != 0)[..., None].flatten(1).any(1)
