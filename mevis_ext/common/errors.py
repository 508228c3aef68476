"""Faults that the user can mend. Commands print them as one message, with no traceback."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """A file, an option or a sentence cannot be used. The message names which, and why."""


class ModelError(InputError):
    """The model cannot be built or does not answer, so no other video can be done either."""


class OutOfMemory(InputError):
    """Raised in place of a library's error, where the usual advice would not help."""


class FrameError(InputError, OSError):
    """A frame cannot be read, or does not fit its masks. Training may skip its clip."""


class TrainingError(RuntimeError):
    """A run cannot go on. The message says why, and what is left of it."""


_FULL_DISK = re.compile(
    # The last two are how PyTorch's writer reports it.
    r"No space left on device|quota exceeded|file write failed|unexpected pos \d+ vs",
    re.IGNORECASE,
)
# The words of PyTorch, CUDA, OpenCV and OpenVINO, whose errors share no class.
_NO_MEMORY = re.compile(
    r"out of memory|can(no|')t allocate memory|Insufficient memory|bad_alloc|Failed to allocate"
    r"|DataLoader worker.* killed by signal: Killed",
    re.IGNORECASE,
)
LESS_MEMORY = (
    "Close other programs, or ask for less: a smaller INPUT.MIN_SIZE_TEST or an excerpt "
    "(--fps, --start, --end); in training, a smaller SOLVER.IMS_PER_BATCH with more "
    "SOLVER.ACCUMULATION_STEPS, or fewer DATALOADER.NUM_WORKERS."
)


def explanation(error: BaseException) -> str | None:
    """The message for a fault that the user can mend. None for a fault of the program."""
    if is_full_disk(error):
        name = next((x.filename for x in _causes(error) if getattr(x, "filename", None)), None)
        said = f"the disk is full{f', at {name}' if name else ''}."
        return (
            f"{error if isinstance(error, TrainingError) else said} Free some space, as with "
            "`mevis cache clear`, or choose an output folder and a MEVIS_CACHE on another disk."
        )
    if _lacks_memory(error) and not isinstance(error, OutOfMemory):
        where = "the GPU" if "CUDA" in str(error) else "this machine"
        return f"{where} has run out of memory. {LESS_MEMORY}"
    return str(error) if isinstance(error, InputError | TrainingError | OSError) else None


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Turns an error that has an `explanation` into that, and a non-zero exit."""
    try:
        yield
    except Exception as error:
        if (message := explanation(error)) is None:
            raise
        print(f"error: {message}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def _causes(error: BaseException | None) -> Iterator[Any]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _says(error: BaseException, words: re.Pattern[str]) -> bool:
    # Our own messages may quote a user's sentence.
    return not isinstance(error, InputError | TrainingError) and bool(words.search(str(error)))


def is_full_disk(error: BaseException) -> bool:
    codes = errno.ENOSPC, errno.EDQUOT
    return any(getattr(x, "errno", 0) in codes or _says(x, _FULL_DISK) for x in _causes(error))


def _lacks_memory(error: BaseException) -> bool:
    return any(isinstance(x, MemoryError) or _says(x, _NO_MEMORY) for x in _causes(error))
