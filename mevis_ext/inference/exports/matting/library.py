"""The two functions of PyMatting that are used, loaded without the rest.

`import pymatting` compiles all its algorithms, which takes six times as long as these two. Each
has a module that imports no other of the package.
"""

import importlib.util
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mevis_ext.common.errors import InputError

# Numba's own thread pool ends the process if two threads enter it at once.
_LOCK = threading.Lock()


def laplacian(image: np.ndarray, epsilon: float, is_known: np.ndarray) -> sparse.csr_matrix:
    """Of closed-form matting (Levin et al. 2007), for RGB [H, W, 3] from 0 to 1: [HW, HW]."""
    with _LOCK:
        return _load("laplacian", "cf_laplacian")(image.astype(float), epsilon, is_known=is_known)


def layers(image: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The foreground's and the background's colours (Germer et al. 2020), each [H, W, 3]."""
    with _LOCK:
        return _load("foreground", "estimate_foreground_ml")(image, alpha, return_background=True)


@cache
def _load(folder: str, function: str) -> Callable[..., Any]:
    name = f"pymatting.{folder}.{function}"
    if hasattr(sys.modules.get(name), function):
        return getattr(sys.modules[name], function)
    package = importlib.util.find_spec("pymatting")
    if package is None or package.origin is None:
        raise InputError("soft edges need PyMatting: run `pip install pymatting`, or give --hard.")
    spec = PathFinder.find_spec(name, [str(Path(package.origin).with_name(folder))])
    assert spec and spec.loader, f"this version of PyMatting has no {name}"
    config: Any = importlib.import_module("numba").config
    if config.THREADING_LAYER == "default":
        # With TBB, a process never exits if a thread other than its main one started the pool.
        config.THREADING_LAYER = "workqueue"
    # Numba imports the module as it reads compiled code, which would bring in the whole package.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except RuntimeError:  # Numba can keep compiled code neither beside the source nor at home.
        given = config.CACHE_DIR
        with tempfile.TemporaryDirectory() as config.CACHE_DIR:
            spec.loader.exec_module(module)
        config.CACHE_DIR = given
    return getattr(module, function)
