"""Users' own code: it may register stages, tasks and data sets.

It may also define `add_config(cfg)`, `build_hooks(cfg)` and `build_writers(cfg)`.

Only the command line, an installed package or the caller names a plug-in. A config never does.
"""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from mevis_ext.common.errors import InputError
from mevis_ext.common.fingerprint import read_plugin

ENTRY_POINT_GROUP = "mevis_ext.plugins"
MISSING_HINT = "If it comes from a plug-in, that may be missing: add --plugin MODULE_OR_FILE."
_loaded: dict[str, ModuleType] = {}


def load_plugins(names: Iterable[str | Path] = ()) -> dict[str, ModuleType]:
    """Imports the installed plug-ins and these modules or files, each once.

    Returns:
        All that are loaded, by names with which another process can load them.
    """
    for name in map(str, [*_installed(), *names]):
        is_file = name.endswith(".py") or "/" in name
        key = str(Path(name).expanduser().resolve()) if is_file else name
        if key not in _loaded:
            try:
                _loaded[key] = _import_file(Path(key)) if is_file else import_module(name)
            except Exception as error:  # It is the user's code, so anything can come.
                cause = f"{type(error).__name__}: {error}"
                raise InputError(f"cannot load the plug-in {name!r}. {cause}") from error
            read_plugin(_loaded[key])
    return dict(_loaded)


def from_plugins(function: str, *arguments: Any) -> list[Any]:
    """All that is in the lists which the plug-ins' functions of this name return."""
    found = (getattr(each, function) for each in load_plugins().values() if hasattr(each, function))
    return [item for each in found for item in each(*arguments)]


@cache
def _installed() -> list[str]:
    return sorted(each.module for each in entry_points(group=ENTRY_POINT_GROUP))


def _import_file(path: Path) -> ModuleType:
    # Under a name of its own, so that a file called select.py hides no other module.
    spec = spec_from_file_location(f"mevis_plugin_{crc32(bytes(path)):08x}", path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a .py file")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
