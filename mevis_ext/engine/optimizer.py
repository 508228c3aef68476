"""AdamW, as the SOLVER keys describe it."""

import logging
import math
from collections import defaultdict
from typing import Any

import torch
from detectron2.config import CfgNode
from torch import nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.config.unread import name_idle_key
from mevis_ext.modeling.encoders.runtime import has_bfloat16

logger = logging.getLogger(__name__)


def build_optimizer(cfg: CfgNode, model: nn.Module) -> torch.optim.Optimizer:
    """What a module lists in `pretrained_parameters()` learns at SOLVER.BACKBONE_MULTIPLIER."""
    solver = cfg.SOLVER
    pretrained: set[torch.Tensor] = set()
    undecayed: set[torch.Tensor] = set()
    for module in model.modules():
        pretrained.update(getattr(module, "pretrained_parameters", tuple)())
        if isinstance(module, nn.Embedding):
            undecayed.add(module.weight)
    groups = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = solver.BASE_LR * (solver.BACKBONE_MULTIPLIER if parameter in pretrained else 1)
            # As in Mask2Former: norms, embeddings and position tables do not decay.
            plain = parameter.ndim > 1 and parameter not in undecayed and "position" not in name
            groups[rate, solver.WEIGHT_DECAY if plain else 0.0].append(parameter)
    if not groups:
        raise InputError("this config has nothing to train. Add --eval-only to evaluate it.")
    if not any(each.requires_grad for each in pretrained):
        name_idle_key(cfg, "SOLVER.BACKBONE_MULTIPLIER", "no pretrained part learns")
    return torch.optim.AdamW(
        [{"params": each, "lr": lr, "weight_decay": decay} for (lr, decay), each in groups.items()],
        lr=solver.BASE_LR,
        fused=next(model.parameters()).device.type in ("cpu", "cuda"),
    )


def regroup(
    stored: dict[str, Any], former: torch.optim.Optimizer, optimizer: torch.optim.Optimizer
) -> dict[str, Any]:
    """The state that one like `former` stored, for `optimizer`: other rates group it otherwise."""
    old, new = (
        [p for group in x.param_groups for p in group["params"]] for x in (former, optimizer)
    )
    numbers = [number for group in stored["param_groups"] for number in group["params"]]
    parameters = dict(zip(numbers, old, strict=True))
    places = {parameter: place for place, parameter in enumerate(new)}
    return {"state": {places[parameters[number]]: x for number, x in stored["state"].items()}}


def max_gradient_norm(cfg: CfgNode) -> float:
    clipping = cfg.SOLVER.CLIP_GRADIENTS
    if not clipping.ENABLED:
        return math.inf
    check_choice("SOLVER.CLIP_GRADIENTS.CLIP_TYPE", clipping.CLIP_TYPE, ["full_model"])
    return clipping.CLIP_VALUE


def mixed_precision(cfg: CfgNode, device: torch.device) -> torch.dtype | None:
    name = check_choice("SOLVER.AMP.DTYPE", cfg.SOLVER.AMP.DTYPE, ["bfloat16", "float16"])
    is_asked = cfg.SOLVER.AMP.ENABLED and name == "bfloat16" and device.type == "cuda"
    if is_asked and not has_bfloat16("cuda"):
        logger.warning("this GPU only emulates bfloat16, slowly. Set SOLVER.AMP.DTYPE float16.")
    return getattr(torch, name) if cfg.SOLVER.AMP.ENABLED else None
