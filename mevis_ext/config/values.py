"""A config's values as YAML spells them, and as their keys' types."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode

_TEXT = "tag:yaml.org,2002:str"


class ConfigLoader(yaml.SafeLoader):
    """Detectron2's own reader may run code, and lets a repeated key wipe out the first."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{repeated[0]} is given twice")
        for key, _ in node.value:  # A data set may be called 2024, or "no".
            key.tag = key.tag if key.tag.endswith(":merge") else _TEXT
        return super().construct_mapping(node, deep)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if not isinstance(node, yaml.ScalarNode) or node.tag == _TEXT:
            return super().construct_object(node, deep)
        is_date = node.tag.endswith(":timestamp")
        return node.value if is_date else _Scalar(super().construct_object(node, deep), node.value)


@dataclass(frozen=True)
class _Scalar:
    """What YAML reads as no text, with its spelling: to a key for text, 007 is "007" and not 7."""

    value: Any
    text: str


def plain(value: Any, as_text: bool = False) -> Any:
    if isinstance(value, _Scalar):
        return (
            ("" if value.value is None and value.text != "~" else value.text)
            if as_text
            else value.value
        )
    if isinstance(value, dict):
        return {key: plain(each, as_text) for key, each in value.items()}
    return [plain(each, as_text) for each in value] if isinstance(value, list) else value


def coerce(value: Any, default: Any) -> Any:
    """Gives `value` the type of `default`, where that loses nothing."""
    if isinstance(default, str) and type(value) in (int, float):
        value = str(value)
    if isinstance(default, str) and isinstance(value, str | Path):
        return os.path.expanduser(value)  # Any text may be a path, and no shell has seen it.
    value = CfgNode._decode_cfg_value(value)
    if isinstance(default, bool) and isinstance(value, str):
        value = {"true": True, "false": False}.get(value.lower(), value)
    kinds = {type(default), type(value)}
    if default is None or len(kinds) == 1:
        return value
    if kinds == {list, tuple} or (kinds == {int, float} and type(default)(value) == value):
        return type(default)(value)
    raise ValueError
