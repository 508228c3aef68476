"""The fingerprint of a model: a digest of all that its answers depend on, besides their input."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from huggingface_hub import try_to_load_from_cache
from torch import nn

from mevis_ext.common.cache import digest
from mevis_ext.common.fingerprint import digest_code, digest_path, library_version
from mevis_ext.common.plugins import load_plugins
from mevis_ext.config.origins import flatten
from mevis_ext.config.unread import fits, idle_keys
from mevis_ext.language.parser import SPACY_MODEL
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.stages import Tracker
from mevis_ext.modeling.weights import digest_weights

# These say where and how fast a model runs, or how it came by its weights. Any other key counts.
_CHANGE_NO_ANSWER = """
    OUTPUT_DIR SEED VERSION VIS_PERIOD CUDNN_BENCHMARK SOLVER.* DATASETS.* DATALOADER.* TEST.*
    MODEL.WEIGHTS MODEL.DEVICE MODEL.ACTIVATION_CHECKPOINTING MODEL.TRACKER.CACHE*
    MODEL.VLM_SELECTOR.CONCURRENCY MODEL.VLM_SELECTOR.TIMEOUT MODEL.VLM_SELECTOR.RETRIES
    MODEL.VLM_SELECTOR.DIALOGUE_DIR
"""


def fingerprint(cfg: CfgNode, *parts: Any, without: str = "") -> str:
    """Covers the resolved config, the files and models that it names, the plug-ins, and `parts`.

    Args:
        parts: A model or some of its stages, which count by their code, weights and arithmetic.
            Then whatever other code makes the answer, as `digest_code` takes it.
        without: Patterns of further keys that these parts do not read.
    """
    idle, patterns = idle_keys(cfg), f"{_CHANGE_NO_ANSWER} {without}"
    keys = {k: v for k, v in flatten(cfg).items() if k not in idle and not fits(k, patterns)}
    stages = [each for each in parts if isinstance(each, nn.Module)]
    modules = [module for each in stages for module in each.modules()]
    return digest(
        resolved(keys),
        digest_code(*parts, *{*map(type, modules)}, *load_plugins().values()),
        library_version(SPACY_MODEL),
        [digest_weights(each) for each in stages],
        [each.digest for each in modules if isinstance(each, PublicModel)],
        [settings_of(each) for each in modules if isinstance(each, Tracker)],
    )


def settings_of(tracker: Tracker, sentences: Sequence[str] = ()) -> Any:
    try:
        return resolved(tracker.settings(list(sentences)))
    except NotImplementedError:  # Only the cache insists on them.
        return None


def resolved(value: Any) -> Any:
    """Settings as JSON, in which a file, a folder or a model of the hub stands by its content."""
    if isinstance(value, dict):
        return {str(key): resolved(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(resolved, value))
    if not isinstance(value, str):
        return value
    path = Path(os.path.expanduser(value))
    # A folder that is called "dog" does not make the word a path.
    is_path = os.sep in value or path.suffix or os.path.isfile(path / "config.json")
    if value.strip("./") and is_path and (os.path.isfile(path) or os.path.isdir(path)):
        return [path.name, digest_path(path)]
    with suppress(ValueError, OSError):  # It cannot be a name on the hub.
        if isinstance(config := try_to_load_from_cache(value, "config.json"), str):
            return [value, digest_path(Path(config).parent)]
    return value
