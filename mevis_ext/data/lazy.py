"""Sequences whose items are made each time they are asked for."""

from collections.abc import Sequence
from typing import TypeVar, overload

_T = TypeVar("_T")


class LazySequence(Sequence[_T]):
    """A subclass gives `__len__` and `_item`, and gains slices and negative indices."""

    __slots__ = ()

    def _item(self, frame: int) -> _T:
        raise NotImplementedError

    @overload
    def __getitem__(self, index: int) -> _T: ...
    @overload
    def __getitem__(self, index: slice) -> list[_T]: ...
    def __getitem__(self, index: int | slice) -> _T | list[_T]:
        chosen = range(len(self))[index]
        return [self._item(i) for i in chosen] if isinstance(chosen, range) else self._item(chosen)
