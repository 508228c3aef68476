"""Reading config files and command-line overrides."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, reduce
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode, get_cfg

from mevis_ext.common.errors import InputError
from mevis_ext.common.plugins import MISSING_HINT
from mevis_ext.common.text import read_text
from mevis_ext.config.defaults import add_mevis_config
from mevis_ext.config.origins import LAST_LAYER, Origin, Source, flatten, recorded
from mevis_ext.config.values import ConfigLoader, coerce, plain

logger = logging.getLogger(__name__)

_NAMES = ("DATASETS.TRAIN", "DATASETS.TEST", "INPUT.AUGMENTATIONS")  # Lists of text.
_LAYOUT = re.compile(r"^[\xa0 ]+|:\xa0+", re.MULTILINE)  # Web pages keep it with no-break spaces.
_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package when installed, beside it in a checkout.
SHIPPED_CONFIGS = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"
# Keys of earlier releases, which are passed over.
_GONE = ("MODEL.DETECTOR_TRACKER.MAX_TRACKS", "MODEL.MOTION_MODEL.EVENTS")
# And those that have another name now.
_RENAMED = {
    "MODEL.MOTION_MODEL.TEXT_ENCODER": "MODEL.READER.TEXT_ENCODER",
    "MODEL.MOTION_MODEL.SENTENCES": "MODEL.MOTION_MODEL.TRAJECTORIES",
}
# Keys that Detectron2 gained after 0.6, which a dump may hold, with their defaults.
_LATER_KEYS = {
    "DATALOADER.REPEAT_SQRT": True,
    "FLOAT32_PRECISION": "",
    "SOLVER.BASE_LR_END": 0.0,
    "SOLVER.NUM_DECAYS": 3,
    "SOLVER.RESCALE_INTERVAL": False,
}


def default_config() -> CfgNode:
    cfg = get_cfg()
    add_mevis_config(cfg)
    return cfg


def load_config(name: str | Path, overrides: Sequence[Any] = ()) -> CfgNode:
    """Reads a config, given by path or by a shipped name such as "mevis/r50".

    Args:
        overrides: KEY, VALUE, KEY, VALUE, ... as on the command line.
    """
    cfg = _recorded_defaults()
    _merge_file(cfg, find_config(name), ())
    apply_overrides(cfg, overrides)
    return cfg


def read_config_text(path: Path) -> str:
    return _LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), read_text(path))


def config_from_text(text: str, source: str) -> CfgNode:
    """Rebuilds a config from `cfg.dump()`. Keys added since then keep their defaults.

    Unknown keys are kept: they come from another Detectron2, or from the user's own code.
    """
    cfg, values = _recorded_defaults(), _parse(text, source)
    _adopt_unknown_keys(cfg, values)
    _merge(cfg, values, source)
    _record(cfg, values, Origin(None, file=source))
    return cfg


def apply_overrides(cfg: CfgNode, overrides: Sequence[Any]) -> None:
    if len(overrides) % 2:
        raise InputError(
            f"overrides come as KEY VALUE pairs, but {overrides[-1]!r} has no partner."
        )
    recorded(cfg).update(origins_of(cfg))
    for key, value in zip(overrides[::2], overrides[1::2], strict=True):
        for part in reversed(_RENAMED.get(key, key).split(".")):
            value = {part: value}
        _merge(cfg, value, "the command line")
        _record(cfg, value, Origin(None, Source.OVERRIDE, LAST_LAYER))


def origins_of(cfg: CfgNode) -> dict[str, Origin]:
    """By dotted key. A value that differs from the recorded one was assigned by a program."""
    values, record = flatten(cfg), recorded(cfg)
    if not record:  # It was built in Detectron2's way, perhaps from a shipped file.
        record.update(_likely_origins(values))
    return {
        key: record[key]
        if key in record and record[key].value == value
        else Origin(value, Source.OVERRIDE, LAST_LAYER)
        for key, value in values.items()
    }


@cache
def shipped_origins() -> list[dict[str, Origin]]:
    return [recorded(load_config(path)) for path in sorted(SHIPPED_CONFIGS.rglob("*.yaml"))]


def _likely_origins(values: dict[str, Any]) -> dict[str, Origin]:
    """Those that fit these values, from the defaults and the most similar shipped config."""

    def agreeing(origins: dict[str, Origin]) -> dict[str, Origin]:
        return {key: each for key, each in origins.items() if each.value == values.get(key)}

    defaults = recorded(_recorded_defaults())
    return agreeing(defaults) | max(map(agreeing, [defaults, *shipped_origins()]), key=len)


def _recorded_defaults() -> CfgNode:
    cfg = default_config()
    _record(cfg, cfg, Origin(None))
    return cfg


def _record(cfg: CfgNode, given: dict[str, Any], origin: Origin) -> None:
    values = flatten(cfg)
    keys = flatten(given).keys() & values.keys()
    recorded(cfg).update({key: replace(origin, value=values[key]) for key in keys})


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
            node.setdefault(key, plain(value))


def _merge_file(cfg: CfgNode, path: Path, children: tuple[Path, ...]) -> None:
    if path.resolve() in children:
        raise InputError(f"{path}: its _BASE_ leads back to itself.")
    values = _parse(read_config_text(path), str(path))
    source = Source.INHERITED if path.resolve().is_relative_to(SHIPPED_CONFIGS) else Source.FILE
    if "_BASE_" in values:
        base = find_config(str(plain(values.pop("_BASE_"), as_text=True)), path.parent)
        _merge_file(cfg, base, (*children, path.resolve()))
    elif {"GLOBAL", "VERSION", "CUDNN_BENCHMARK"} <= values.keys():
        source = Source.DUMP
        _drop_other_versions_keys(cfg, values, path)
    _merge(cfg, values, str(path))
    layer = 1 + max(each.layer for each in recorded(cfg).values())
    _record(cfg, values, Origin(None, source, layer, str(path.absolute())))


def _drop_other_versions_keys(cfg: CfgNode, values: dict[str, Any], path: Path) -> None:
    """From a dump: keys that are gone, and those of a later Detectron2 that this one lacks."""
    known, theirs = flatten(cfg), get_cfg().MODEL
    for key, value in flatten(values).items():
        *groups, name = key.split(".")
        is_models = len(groups) > 1 and groups[0] == "MODEL" and groups[1] in theirs
        if key not in known and (is_models or key in _LATER_KEYS or key in _GONE):
            del reduce(dict.__getitem__, groups, values)[name]
            if key in _LATER_KEYS and plain(value) != _LATER_KEYS[key]:
                logger.warning("%s: this Detectron2 has no %s, so it is left out", path, key)


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        values = yaml.load(text, ConfigLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{source} must hold config keys, such as 'MODEL:'.")
    for old in _RENAMED.keys() & flatten(values).keys():
        (*groups, name), (*parents, new) = old.split("."), _RENAMED[old].split(".")
        value = reduce(dict.__getitem__, groups, values).pop(name)
        reduce(lambda node, key: node.setdefault(key, {}), parents, values).setdefault(new, value)
    return values


def _merge(node: CfgNode, values: dict[str, Any], source: str, prefix: str = "") -> None:
    for key, value in values.items():
        name = f"{prefix}{key}"
        if key not in node and name in _GONE:
            logger.warning("%s: %s is no longer a key, and has no effect", source, name)
            continue
        if key not in node and not node.is_new_allowed():
            close = get_close_matches(str(key).upper(), node.keys(), n=1)
            hint = f" Did you mean {prefix}{close[0]}?" if close else f" {MISSING_HINT}"
            raise InputError(f"{source}: unknown config key {name}.{hint}")
        default = "" if prefix == "DATASETS.FOLDERS." else node.get(key)
        if not (isinstance(default, CfgNode) and isinstance(value, dict)):
            value = plain(value, as_text=isinstance(default, str) or name in _NAMES)
        if isinstance(default, CfgNode):
            if not isinstance(value, dict):
                raise InputError(f"{source}: {name} is a group of keys, but was given {value!r}.")
            _merge(default, value, source, f"{name}.")
        else:
            with _naming(name, value, default, source):
                node[key] = coerce(value, default)


@contextmanager
def _naming(name: str, value: Any, default: Any, source: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, AssertionError):
        kind = type(default).__name__
        raise InputError(
            f"{source}: {name} takes a {kind} such as {default!r}, but was given {value!r}."
        ) from None
