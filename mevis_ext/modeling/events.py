"""Figures that a model reports while it trains."""

from contextlib import suppress

from detectron2.utils.events import get_event_storage


def log_scalar(name: str, value: float) -> None:
    with suppress(AssertionError):  # A loop of the user's own may have no event storage.
        get_event_storage().put_scalar(name, value)
