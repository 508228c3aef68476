"""Faults that the user can mend. Commands print them as one message, with no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, an option or a sentence cannot be used. The message names which, and why."""


class FrameError(InputError, OSError):
    """A frame cannot be read, or does not fit its masks. Training may skip its clip."""


class TrainingError(RuntimeError):
    """A run cannot go on. The message says why, and what is left of it."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Turns the errors above, and the system's (a full disk, say), into a non-zero exit."""
    try:
        yield
    except (InputError, TrainingError, OSError) as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
