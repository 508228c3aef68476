"""Reading config files and command-line overrides."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode, get_cfg

from mevis_ext.common.errors import InputError
from mevis_ext.common.plugins import MISSING_HINT
from mevis_ext.common.text import decode_text
from mevis_ext.config.defaults import add_mevis_config

_TEXT = "tag:yaml.org,2002:str"
_NAMES = ("DATASETS.TRAIN", "DATASETS.TEST", "INPUT.AUGMENTATIONS")  # Lists of text.
_LAYOUT = re.compile(r"^[\xa0 ]+|:\xa0+", re.MULTILINE)  # Web pages keep it with no-break spaces.
_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package when installed, beside it in a checkout.
SHIPPED_CONFIGS = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"


def default_config() -> CfgNode:
    cfg = get_cfg()
    add_mevis_config(cfg)
    return cfg


def load_config(name: str | Path, overrides: Sequence[Any] = ()) -> CfgNode:
    """Reads a config, given by path or by a shipped name such as "mevis/r50".

    Args:
        overrides: KEY, VALUE, KEY, VALUE, ... as on the command line.
    """
    cfg = default_config()
    _merge_file(cfg, find_config(name), ())
    apply_overrides(cfg, overrides)
    return cfg


def config_from_text(text: str, source: str) -> CfgNode:
    """Rebuilds a config from `cfg.dump()`. Keys added since then keep their defaults.

    Unknown keys are kept: they come from another Detectron2, or from the user's own code.
    """
    cfg, values = default_config(), _parse(text, source)
    _adopt_unknown_keys(cfg, values)
    _merge(cfg, values, source)
    return cfg


def apply_overrides(cfg: CfgNode, overrides: Sequence[Any]) -> None:
    if len(overrides) % 2:
        raise InputError(
            f"overrides come as KEY VALUE pairs, but {overrides[-1]!r} has no partner."
        )
    for key, value in zip(overrides[::2], overrides[1::2], strict=True):
        for part in reversed(key.split(".")):
            value = {part: value}
        _merge(cfg, value, "the command line")


def find_config(name: str | Path, beside: Path = Path()) -> Path:
    name = Path(name).expanduser()
    shipped = Path(*name.parts[1:]) if name.parts[:1] == ("configs",) else name
    for path in (beside / name, SHIPPED_CONFIGS / shipped, SHIPPED_CONFIGS / f"{shipped}.yaml"):
        if path.is_file():
            return path
    names = sorted(p.relative_to(SHIPPED_CONFIGS) for p in SHIPPED_CONFIGS.rglob("*.yaml"))
    listed = ", ".join(path.with_suffix("").as_posix() for path in names)
    raise InputError(f"there is no config file {str(beside / name)!r}. Shipped configs: {listed}.")


def _adopt_unknown_keys(node: CfgNode, values: dict[str, Any]) -> None:
    for key, value in values.items():
        if isinstance(value, dict):
            _adopt_unknown_keys(node.setdefault(key, CfgNode()), value)
        else:
            node.setdefault(key, _plain(value))


def _merge_file(cfg: CfgNode, path: Path, children: tuple[Path, ...]) -> None:
    if path.resolve() in children:
        raise InputError(f"{path}: its _BASE_ leads back to itself.")
    text = _LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), decode_text(path.read_bytes()))
    values = _parse(text, str(path))
    if "_BASE_" in values:
        base = find_config(str(_plain(values.pop("_BASE_"), as_text=True)), path.parent)
        _merge_file(cfg, base, (*children, path.resolve()))
    _merge(cfg, values, str(path))


class _Loader(yaml.SafeLoader):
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


def _plain(value: Any, as_text: bool = False) -> Any:
    if isinstance(value, _Scalar):
        return (
            ("" if value.value is None and value.text != "~" else value.text)
            if as_text
            else value.value
        )
    if isinstance(value, dict):
        return {key: _plain(each, as_text) for key, each in value.items()}
    return [_plain(each, as_text) for each in value] if isinstance(value, list) else value


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        values = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{source} must hold config keys, such as 'MODEL:'.")
    return values


def _merge(node: CfgNode, values: dict[str, Any], source: str, prefix: str = "") -> None:
    for key, value in values.items():
        name = f"{prefix}{key}"
        if key not in node and not node.is_new_allowed():
            close = get_close_matches(str(key).upper(), node.keys(), n=1)
            hint = f" Did you mean {prefix}{close[0]}?" if close else f" {MISSING_HINT}"
            raise InputError(f"{source}: unknown config key {name}.{hint}")
        default = "" if prefix == "DATASETS.FOLDERS." else node.get(key)
        if not (isinstance(default, CfgNode) and isinstance(value, dict)):
            value = _plain(value, as_text=isinstance(default, str) or name in _NAMES)
        if isinstance(default, CfgNode):
            if not isinstance(value, dict):
                raise InputError(f"{source}: {name} is a group of keys, but was given {value!r}.")
            _merge(default, value, source, f"{name}.")
        else:
            with _naming(name, value, default, source):
                node[key] = _coerce(value, default)


@contextmanager
def _naming(name: str, value: Any, default: Any, source: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, AssertionError):
        kind = type(default).__name__
        raise InputError(
            f"{source}: {name} takes a {kind} such as {default!r}, but was given {value!r}."
        ) from None


def _coerce(value: Any, default: Any) -> Any:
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
