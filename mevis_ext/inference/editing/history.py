"""Undo and redo."""

from typing import Generic, TypeVar

State = TypeVar("State")


class UndoHistory(Generic[State]):
    """Attributes: past, future: What `undo` and `redo` lead to, the nearest last."""

    def __init__(self, present: State, limit: int) -> None:
        """Args: limit: So many steps can be undone."""
        self.present, self._limit = present, limit
        self.past: list[State] = []
        self.future: list[State] = []

    def push(self, state: State) -> None:
        self.past, self.future = [*self.past, self.present][-self._limit :], []
        self.present = state

    def undo(self) -> None:
        if self.past:
            self.future.append(self.present)
            self.present = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self.present)
            self.present = self.future.pop()
