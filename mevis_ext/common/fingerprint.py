"""Digests of the code and the files that a result depends on. They are the same in any folder."""

import hashlib
import os
import re
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from importlib import metadata
from importlib.util import find_spec
from inspect import isclass, ismodule, isroutine
from pathlib import Path
from types import ModuleType
from typing import Any

from mevis_ext.common.cache import digest
from mevis_ext.common.files import digest_files

_PACKAGE = Path(__file__).parent.parent
# These name, store or report results and compute none, so an edit there converts no model again.
_PLUMBING = {
    Path(__file__).with_stem(each)
    for each in ("cache", "cancelling", "errors", "files", "fingerprint", "options", "progress")
}
# A pattern reads the whole package in milliseconds, where `ast` takes a second.
_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|[^;\n]*)", re.M)
_QUOTED = re.compile(r"""(?<=["'])[^"'\n]+(?=["'])""")
_DATA_FILE = re.compile(r".*\.(?!log$)\w+")  # A log is written, not read.
_SUFFIX = re.compile(r"\.(?!py$)\w+")  # As in `Path(__file__).with_suffix`.
_WHOLE_BYTES = 1 << 23
_SAMPLE_BYTES = 1 << 16

# A source file, or the name of an installed library.
_Unit = Path | str
# This package and the plug-ins count by their source, wherever they are installed.
_own = {_PACKAGE.name}


def digest_code(*things: Any) -> str:
    """Names the code of these modules, classes, functions or objects.

    That is their source files, all that those import in turn, the data files that they name in
    quotes, and the versions of the libraries among them. It takes milliseconds, so keep the result.
    """
    names, units = set(), set()
    for each in (each for thing in things for each in _definitions(thing)):
        module = each if ismodule(each) else sys.modules.get(each.__module__)
        file = getattr(module, "__file__", None) or ""
        if module and (top := module.__name__.partition(".")[0]) in sys.stdlib_module_names:
            continue
        names.add(getattr(each, "__qualname__", ""))
        if module and os.path.isfile(file):
            units.add(top if _is_library(top, file) else Path(file))
        else:
            names.add(_token(each))
    return digest(sorted(names), sorted(map(_digest_unit, _with_imports(units))))


def digest_path(path: Path) -> str:
    """Names a file's content, or a folder's down to its subfolders' files.

    Of a large file it takes evenly spread samples, the size and the time of change.
    """
    if path.match("models--*/snapshots/*"):  # The hub's cache names it by its commit.
        return path.name
    if path.is_dir():
        files = {x.relative_to(path).as_posix(): x for x in (*path.glob("*"), *path.glob("*/*"))}
        shown = (name for name, x in files.items() if "/." not in f"/{name}" and x.is_file())
        return digest({name: digest_path(files[name]) for name in shown})
    try:
        if (status := path.stat()).st_size <= _WHOLE_BYTES:
            return digest_files([path])
        starts = range(0, status.st_size, status.st_size * _SAMPLE_BYTES // _WHOLE_BYTES)
        with open(path, "rb") as file:
            samples = b"".join(os.pread(file.fileno(), _SAMPLE_BYTES, each) for each in starts)
        return digest(status.st_size, status.st_mtime_ns, hashlib.sha256(samples).hexdigest())
    except OSError:  # Nothing can have been made from it.
        return ""


def resolved(value: Any) -> Any:
    """Settings as JSON, in which a file, a folder or a model of the hub stands by its content."""
    from huggingface_hub import try_to_load_from_cache

    if isinstance(value, dict):
        return {str(key): resolved(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(resolved, value))
    if not isinstance(value, str):
        return value
    path = Path(os.path.expanduser(value))
    # A folder that is called "dog" does not make the word a path.
    names_folder = os.sep in value or path.suffix or os.path.isfile(path / "config.json")
    if os.path.isfile(path) or (value.strip("./") and names_folder and os.path.isdir(path)):
        return [path.name, digest_path(path)]
    with suppress(ValueError, OSError):  # It cannot be a name on the hub.
        if isinstance(config := try_to_load_from_cache(value, "config.json"), str):
            return [value, digest_path(Path(config).parent)]
    return value


@cache
def library_version(name: str) -> str:
    """By the name that is imported. Empty if it is not installed."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(name)
    # It is distributed under another name, such as PIL. Finding that would take a second.
    if (location := _location(name)) is None:
        return ""
    files = [*location.glob("__init__.py"), *sorted(location.glob("*version*.py"))]
    return digest([digest_path(each) for each in files or [location]])


def read_package() -> None:
    """Reads its code as it is imported, since a later edit is not the code that runs."""
    for path in _PACKAGE.rglob("*.py"):
        _source(path)


def read_plugin(module: ModuleType) -> None:
    """The same for a plug-in, and for what it imports."""
    _own.add(module.__name__.partition(".")[0])
    if os.path.isfile(file := getattr(module, "__file__", None) or ""):
        _with_imports({Path(file)})


def _definitions(thing: Any) -> tuple[Any, ...]:
    if isinstance(thing, partial):
        return _definitions(thing.func)
    if ismodule(thing) or isroutine(thing):
        return (thing,)
    return (thing if isclass(thing) else type(thing)).__mro__


@cache
def _token(definition: Any) -> str:
    """Code without a file, as in a notebook, is equal only to itself."""
    return uuid.uuid4().hex


@cache
def _source(path: Path) -> str:
    return path.read_text("utf-8", "replace")


def _with_imports(units: set[_Unit]) -> set[_Unit]:
    found, waiting = set(), list(units)
    while waiting:
        if (unit := waiting.pop()) not in found and unit not in _PLUMBING:
            found.add(unit)
            waiting += _imports(unit) if isinstance(unit, Path) else ()
    return found


def _digest_unit(unit: _Unit) -> str:
    if isinstance(unit, str):
        return f"{unit} {library_version(unit)}"
    data = [digest_path(each) for each in _quoted_paths(unit) if os.path.isfile(each)]
    return digest(unit.name, _source(unit), data)


@cache
def _quoted_paths(path: Path) -> list[Path]:
    """Where a file that a module names would be: beside it, or in a folder there that it names."""
    texts = set(_QUOTED.findall(_source(path)))
    folders = [".", *sorted(texts.intersection(os.listdir(path.parent)))]
    names = sorted(path.stem + x if _SUFFIX.fullmatch(x) else x for x in texts)
    files = [os.path.expanduser(each) for each in names if _DATA_FILE.fullmatch(each)]
    return [path.parent / folder / file for folder in folders for file in files]


@cache
def _imports(path: Path, only: str = "", via: tuple[Path, ...] = ()) -> list[_Unit]:
    """What a file imports anywhere in it, or else where it gets the name `only`.

    Args:
        via: The files that passed that name on. Packages may pass it in a circle.
    """
    units: list[_Unit] = []
    source = re.sub(r"#.*|\\\n", "", _source(path))
    for module, listed in _IMPORT.findall(source):
        for words in filter(None, map(str.split, listed.strip("()").split(","))):
            if only not in ("", words[-1]):
                continue
            if module:
                units += _resolve(path, module, words[0], via)
            else:  # `import a.b` gives the name `a` too.
                units += [*_resolve(path, words[0]), *_resolve(path, words[0].partition(".")[0])]
    return units


def _resolve(
    importer: Path, module: str, name: str = "", via: tuple[Path, ...] = ()
) -> Iterator[_Unit]:
    """What `from module import name` depends on."""
    parts = module.lstrip(".").split(".")
    if level := len(module) - len(module.lstrip(".")):
        location = importer.parent.joinpath(*[".."] * (level - 1), *parts).resolve()
    elif parts[0] in sys.stdlib_module_names or (root := _location(parts[0])) is None:
        return
    elif _is_library(parts[0], root):
        yield parts[0]
        return
    else:
        location = root.joinpath(*parts[1:])
    if name and (submodule := _file_of(location / name)):
        yield submodule
    elif file := _file_of(location):
        # A package that passes a name on, such as `Tracker`, does not bring all its other names.
        via = (*via, importer)
        is_package = file.name == "__init__.py" and not any(map(file.samefile, via))
        yield from (is_package and name.isidentifier() and _imports(file, name, via)) or [file]


def _file_of(location: Path) -> Path | None:
    files = location / "__init__.py", location.with_suffix(".py")
    return next(filter(os.path.isfile, files), None)


def _location(top: str) -> Path | None:
    """A top-level package's folder or module's file, found without importing it."""
    with suppress(ImportError, ValueError):
        if top.isidentifier() and (spec := find_spec(top)):
            places = [*(spec.submodule_search_locations or ()), spec.origin]
            return Path(places[0]) if places[0] else None
    return None


def _is_library(top: str, location: str | Path) -> bool:
    return top not in _own and bool({"site-packages", "dist-packages"} & {*Path(location).parts})
