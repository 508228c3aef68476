"""Importing the libraries that only the `multimodal` extra brings."""

from collections.abc import Iterator
from contextlib import contextmanager

from mevis_ext.common.errors import InputError


class MissingExtraError(InputError, ImportError):
    """An optional library is not installed."""


@contextmanager
def multimodal_extra() -> Iterator[None]:
    """Wraps the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        raise MissingExtraError(
            f'{library} is not installed. It comes with: pip install ".[multimodal]"'
        ) from None
