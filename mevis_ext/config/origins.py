"""Where each value of a config came from, which tells the user's own from the inherited."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum, auto
from functools import reduce
from typing import Any

from detectron2.config import CfgNode

# The layer of the command line, and of what a program assigns.
LAST_LAYER = 1000


class Source(Enum):
    INHERITED = auto()  # A default, a shipped file or a checkpoint.
    FILE = auto()  # A file that the user wrote.
    DUMP = auto()  # A file with every key, such as a run's config.yaml.
    OVERRIDE = auto()  # The command line, or a program.


@dataclass(frozen=True)
class Origin:
    """
    Attributes:
        layer: 0 for a default, and one more for each file down from the first _BASE_.
        file: For a value that came from one.
    """

    value: Any
    source: Source = Source.INHERITED
    layer: int = 0
    file: str = ""

    @property
    def is_users(self) -> bool:
        return self.source is not Source.INHERITED


def flatten(node: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted key. Lists become tuples, as a config does not tell the two apart."""
    values: dict[str, Any] = {}
    for key, value in node.items():
        if isinstance(value, Mapping):
            values |= flatten(value, f"{prefix}{key}.")
        else:
            values[f"{prefix}{key}"] = _as_tuples(value)
    return values


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


def recorded(cfg: CfgNode) -> dict[str, Origin]:
    """The record itself. It survives `clone` and pickling, and is no part of a dump."""
    return cfg.__dict__.setdefault("_origins", {})


def inherit(cfg: CfgNode, key: str, value: Any) -> None:
    """Sets a value that is not the user's own, in a frozen config too."""
    *groups, name = key.split(".")
    node = reduce(dict.__getitem__, groups, cfg)
    node[name] = list(value) if isinstance(node[name], list) else deepcopy(value)
    recorded(cfg)[key] = Origin(value)
