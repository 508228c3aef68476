"""Putting a checkpoint's weights into a model: all of them, or for fine-tuning those that fit."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path

import torch
from detectron2.config import CfgNode
from torch import Tensor, nn

from mevis_ext.common.errors import InputError
from mevis_ext.config.unread import fits
from mevis_ext.modeling.checkpoint.file import Checkpoint
from mevis_ext.modeling.checkpoint.settings import has_same_backbone, is_same_model

logger = logging.getLogger(__name__)

Weights = dict[str, Tensor]

_BACKBONE = "*.pixel_level_module.encoder.*"
_QUERIES = "*.queries_embedder.weight *.queries_features.weight"
_ENCODER_TOLERANCE = 1e-2  # Far above what another machine's rounding makes of one encoder.


def load_weights(
    model: nn.Module, cfg: CfgNode, checkpoint: Checkpoint, source: str | Path
) -> None:
    """Every weight must fit. They are left out only for another selector that needs no training."""
    stored, expected = _compared(checkpoint.model), _compared(model.state_dict())
    trained = checkpoint.config.MODEL
    is_swapped = trained.SELECTOR.NAME != cfg.MODEL.SELECTOR.NAME and not any(
        each.requires_grad for name, each in model.named_parameters() if fits(name, "selector.*")
    )
    if is_swapped:
        stored, expected = (_without(each, "selector.*") for each in (stored, expected))
    if _other_text_encoders(stored, expected):
        then, now = (each.MOTION_SELECTOR.TEXT_ENCODER for each in (trained, cfg.MODEL))
        raise InputError(
            f"{source} was trained with MODEL.MOTION_SELECTOR.TEXT_ENCODER {then!r}. What {now!r} "
            "holds now, with its tokenizer, gives other features."
        )
    _refuse_misfits(stored, expected, source)
    _load(model, stored, expected, source)
    if is_swapped and any(name.startswith("selector.") for name in checkpoint.model):
        logger.warning("%s has another selector, whose weights are left out", source)


def load_fitting_weights(
    model: nn.Module, cfg: CfgNode, checkpoint: Checkpoint, source: str | Path
) -> None:
    """Loads what fits, and lists the rest. A frozen tracker's must all fit."""
    stored, expected = _compared(checkpoint.model), _compared(model.state_dict())
    # Where the config names another pretrained model, that one's weights are meant.
    replaced = [f"{prefix}*" for prefix in _other_text_encoders(stored, expected)]
    if not has_same_backbone(cfg, checkpoint.config):
        replaced.append(_BACKBONE)
    languages = (each.MODEL.DESCRIBER.LANGUAGE_MODEL for each in (checkpoint.config, cfg))
    if not is_same_model(*languages):
        replaced.append("language_model.*")
    usable = _without(stored, " ".join(replaced))
    if getattr(model, "freeze_tracker", False) and any(fits(x, "tracker.*") for x in expected):
        _refuse_misfits(_without(usable, "selector.*"), _without(expected, "selector.*"), source)

    shared = [name for name in expected if name in usable]
    whole = {name: usable[name] for name in shared if usable[name].shape == expected[name].shape}
    queries = {
        name: _with_first_rows(expected[name], usable[name])
        for name in shared
        if name not in whole and fits(name, _QUERIES)
        if usable[name].shape[1:] == expected[name].shape[1:]
    }
    if not any(each.ndim > 1 for each in whole.values()):  # A few biases may fit by chance.
        raise InputError(f"none of the weights in {source} fit this config.")
    _load(model, whole | queries, expected, source)
    left = {
        "not in the file": expected.keys() - stored.keys(),
        "not in the model": stored.keys() - expected.keys(),
        "of another pretrained model": (stored.keys() - usable.keys()) & expected.keys(),
        "of another shape": set(shared) - whole.keys() - queries.keys(),
        "of another number of queries, so only the first": queries.keys(),
    }
    everything = stored.keys() | expected.keys()
    lines = [f"\n  {why}: {_listed(names, everything)}" for why, names in left.items() if names]
    if lines:
        logger.warning("starting from %s. Not loaded:%s", source, "".join(lines))
    else:
        logger.info("starting from all the weights in %s", source)
    warn_of_reset_statistics(whole, source)


def warn_of_reset_statistics(weights: Mapping[str, Tensor], source: str | Path) -> None:
    timm = {name: each for name, each in weights.items() if "._backbone." in name}
    is_reset = [
        bool((each == value).all())
        for ending, value in (("running_mean", 0), ("running_var", 1))
        for name, each in timm.items()
        if name.endswith(ending)
    ]
    if is_reset and all(is_reset):
        logger.warning(
            "%s comes from a release that reset its backbone's batch-norm statistics, which spoils "
            "the pretrained features. It answers as it did, but training on from it keeps that "
            "fault: train afresh, without MODEL.WEIGHTS and in another OUTPUT_DIR.",
            source,
        )


def _compared(weights: Mapping[str, Tensor]) -> Weights:
    # Frozen norms have this counter in some versions of Detectron2, and nothing reads it.
    return _without(weights, "*num_batches_tracked")


def _without(weights: Mapping[str, Tensor], patterns: str) -> Weights:
    return {name: each for name, each in weights.items() if not fits(name, patterns)}


def _with_first_rows(fresh: Tensor, learnt: Tensor) -> Tensor:
    return torch.cat([learnt[: len(fresh)], fresh[len(learnt) :].cpu()])


def _other_text_encoders(stored: Weights, expected: Weights) -> list[str]:
    """Their prefixes. `mean` is computed from an encoder as it is built, so it tells any other."""
    return [
        name.removesuffix("mean")
        for name, own in expected.items()
        if name.endswith("text_encoder.mean") and name in stored
        if own.shape != stored[name].shape
        or not torch.allclose(own.cpu(), stored[name], atol=_ENCODER_TOLERANCE)
    ]


def _refuse_misfits(stored: Weights, expected: Weights, source: str | Path) -> None:
    faults = {
        "missing": [name for name in expected if name not in stored],
        "unused": [name for name in stored if name not in expected],
        "of another shape": [
            f"{name}: {list(stored[name].shape)} in the file, {list(tensor.shape)} in the model"
            for name, tensor in expected.items()
            if name in stored and stored[name].shape != tensor.shape
        ],
    }
    if any(faults.values()):
        listed = "; ".join(f"{len(n)} {kind} (such as {n[0]})" for kind, n in faults.items() if n)
        raise InputError(f"the weights in {source} do not fit this config: {listed}.")


def _load(model: nn.Module, weights: Weights, expected: Weights, source: str | Path) -> None:
    for name, each in weights.items():
        if not each.isfinite().all() and expected[name].isfinite().all():  # A mask may hold inf.
            raise InputError(f"{source} has weights that are not finite, such as {name}.")
    model.load_state_dict(weights, strict=False)


def _listed(names: Collection[str], everything: Collection[str]) -> str:
    """A module stands for its weights where it has no others."""

    def prefixes(name: str) -> list[str]:
        parts = name.split(".")
        return [".".join(parts[: count + 1]) for count in range(len(parts))]

    mixed = {prefix for name in everything if name not in names for prefix in prefixes(name)}
    return ", ".join(sorted({next(x for x in prefixes(name) if x not in mixed) for name in names}))
