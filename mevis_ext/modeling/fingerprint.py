"""The fingerprint of a model: a digest of all that its answers depend on, besides their input."""

from collections.abc import Sequence
from typing import Any

from detectron2.config import CfgNode
from torch import nn

from mevis_ext.common.cache import digest
from mevis_ext.common.fingerprint import digest_code, library_version, resolved
from mevis_ext.common.plugins import load_plugins
from mevis_ext.config.origins import flatten
from mevis_ext.config.unread import fits, idle_keys
from mevis_ext.language.parser import SPACY_MODEL
from mevis_ext.modeling.encoders.runtime import PublicModel
from mevis_ext.modeling.stages import Tracker
from mevis_ext.modeling.weights import digest_weights

# These say where and how fast a model runs, or how it came by its weights. Any other key counts.
_CHANGE_NO_ANSWER = """
    OUTPUT_DIR VERSION VIS_PERIOD CUDNN_BENCHMARK SOLVER.* DATASETS.* DATALOADER.*
    TEST.EVAL_PERIOD TEST.PERIODIC_VIDEOS
    MODEL.WEIGHTS MODEL.DEVICE MODEL.ACTIVATION_CHECKPOINTING MODEL.TRACKER.CACHE*
    MODEL.VLM_SELECTOR.CONCURRENCY MODEL.VLM_SELECTOR.TIMEOUT MODEL.VLM_SELECTOR.RETRIES
    MODEL.VLM_SELECTOR.DIALOGUE_DIR MODEL.VLM_SELECTOR.MAX_FAILURES
"""


def fingerprint(cfg: CfgNode, *parts: Any, without: str = "") -> str:
    """Covers the resolved config, the files and models that it names, the plug-ins, and `parts`.

    Args:
        parts: A model or some of its stages, which count by their code, weights and arithmetic.
            Then whatever other code makes the answer, as `digest_code` takes it.
        without: Patterns of further keys that these parts do not read.
    """
    idle, patterns = idle_keys(cfg), f"{_CHANGE_NO_ANSWER} {without}"
    if not load_plugins():  # None of our stages draws at random in inference.
        patterns += " SEED"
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
