"""Checking an option against the values that it may take."""

from collections.abc import Iterable
from typing import Any

from mevis_ext.common.errors import InputError
from mevis_ext.common.plugins import MISSING_HINT


def check_choice(key: str, value: str, choices: Iterable[str], hint: str = "") -> str:
    choices = list(choices)
    if value not in choices:
        listed = ", ".join(choices)
        raise InputError(f"{key} is {value!r}; it must be one of: {listed}. {hint}".strip())
    return value


def registered(registry: Any, key: str, name: str) -> Any:
    """What a Detectron2 registry holds under `name`, the value of the config key `key`."""
    return registry.get(
        check_choice(key, name, sorted(known for known, _ in registry), MISSING_HINT)
    )
