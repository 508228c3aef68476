"""Local paths and https:// locations, and copying the latter with `azcopy`.

This stands apart from the builder because `datasets` patches `open`, `os.path` and `Path` in a
builder's module, so that they fetch any URL that they are given.
"""

import hashlib
import logging
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mevis_ext.common.errors import InputError
from mevis_ext.data.multimodal.extras import multimodal_extra

logger = logging.getLogger(__name__)

_SHORTEST_SECRET = 6  # Shorter values in a query are flags, such as the "r" of "sp=r".


def is_remote(location: str | Path) -> bool:
    return str(location).startswith("https://")


def inside(folder: str | Path, name: str) -> str:
    """The location of `name` in a folder. A URL keeps its query."""
    if not _is_url(folder):
        return os.path.abspath(os.path.join(os.path.expanduser(folder), name))
    address, mark, query = str(folder).partition("?")
    return f"{address.rstrip('/')}/{name}{mark}{query}"


def with_access_key(location: str, variable: str) -> str:
    """Gives a remote location the key in `variable`, from the environment or else from `.env`."""
    if not is_remote(location):
        return location
    key = os.environ.get(variable)
    if key is None and os.path.isfile(".env"):
        with multimodal_extra():
            from dotenv import dotenv_values
        key = dotenv_values(".env").get(variable)
    if not key:
        return location
    return location + ("&" if "?" in location else "?") + key.lstrip("?&")


def fetch(location: str, download_root: str | Path) -> str:
    """A local path as it is, or the path of a fresh copy of a remote file or folder."""
    if is_remote(location):
        return _copy(location, Path(download_root))
    if not os.path.exists(location):
        raise FileNotFoundError(
            f"{_public(location)} does not exist. Only https:// locations are downloaded."
        )
    return location


def _copy(url: str, download_root: Path) -> str:
    shown = _public(url)
    parts = urlsplit(shown)
    names = [name for name in unquote(parts.path).split("/") if name not in ("", ".")]
    if not names or ".." in names:
        raise InputError(f"{shown} must name a file or a folder, with no '..' in its path.")
    # Two accounts may hold the same path.
    account = hashlib.sha256(parts.netloc.encode()).hexdigest()[:16]
    target = download_root.absolute().joinpath(account, *names)
    target.parent.mkdir(parents=True, exist_ok=True)
    logger.info("Copying %s to %s", shown, target)
    try:
        copied = subprocess.run(
            ["azcopy", "cp", url, str(target.parent), "--recursive"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    except FileNotFoundError:
        raise InputError(f"cannot copy {shown}: azcopy is not on PATH.") from None
    if copied.returncode:
        said = " ".join(_without_key(copied.stdout, url).split())[-300:]
        raise InputError(
            f"azcopy could not copy {shown} (exit {copied.returncode}). {said}".strip()
        )
    if not target.exists():
        raise InputError(f"azcopy found nothing to copy at {shown}.")
    return str(target)


def _is_url(location: str | Path) -> bool:
    return re.match(r"[A-Za-z][\w+.-]*://", str(location)) is not None


def _public(location: str) -> str:
    """A location as it may be shown: a URL loses its query and its user's name and password."""
    if not _is_url(location):
        return location
    return re.sub(r"://[^/]*@", "://", location.partition("?")[0], count=1)


def _without_key(text: str, url: str) -> str:
    text = re.sub(r"\?\S+", "", text.replace(url, _public(url)))
    for field in url.partition("?")[2].split("&"):
        value = field.split("=", 1)[-1]
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "...").replace(unquote(value), "...")
    return text
