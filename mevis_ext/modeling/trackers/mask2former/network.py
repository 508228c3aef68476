"""The Mask2Former of `transformers`, made fit for training in several processes."""

import math
from collections.abc import Sequence
from typing import Any

from detectron2.layers import FrozenBatchNorm2d
from torch import nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained, loading
from mevis_ext.modeling.trackers.mask2former.backbones import STAGES, load_backbone

_HEAD_WIDTH = 32


def pretrained_mask2former(name: str) -> Any:
    from transformers import AutoConfig, Mask2FormerForUniversalSegmentation

    kind = load_pretrained(AutoConfig, name).model_type
    if kind != "mask2former":
        raise InputError(
            f"MODEL.QUERY_TRACKER.PRETRAINED: {name!r} is a {kind}, not a Mask2Former."
        )
    network = load_pretrained(Mask2FormerForUniversalSegmentation, name)
    _settle_backbone(network.model.pixel_level_module.encoder)
    return network


def new_mask2former(
    *,
    backbone: str,
    scratch_widths: Sequence[int],
    hidden_dim: int,
    encoder_layers: int,
    decoder_layers: int,
    num_queries: int,
    drops_activations: bool = False,
    vit_pyramid: bool = True,
) -> Any:
    """A Mask2Former with one class and random weights, over the named backbone, if any."""
    from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation, ResNetConfig

    if hidden_dim < _HEAD_WIDTH or hidden_dim % _HEAD_WIDTH:
        raise InputError(f"MODEL.QUERY_TRACKER.HIDDEN_DIM is {hidden_dim}, not a multiple of 32.")
    encoder = load_backbone(backbone, vit_pyramid) if backbone else None
    widths = list(scratch_widths if encoder is None else encoder.channels)
    with loading(backbone or "Mask2Former"):
        # With a pretrained backbone, this ResNet only tells the decoder its channels.
        resnet = ResNetConfig(
            embedding_size=widths[0],
            hidden_sizes=widths,
            depths=[1 if encoder is None else 0] * 4,
            layer_type="basic" if encoder is None else "bottleneck",
            out_features=STAGES,
        )
        config = Mask2FormerConfig(
            backbone_config=resnet,
            num_labels=1,
            num_queries=num_queries,
            feature_size=hidden_dim,
            mask_feature_size=hidden_dim,
            hidden_dim=hidden_dim,
            num_attention_heads=hidden_dim // _HEAD_WIDTH,
            encoder_layers=encoder_layers,
            encoder_feedforward_dim=4 * hidden_dim,
            decoder_layers=decoder_layers + 1,  # It counts the prediction before the first layer.
            dim_feedforward=hidden_dim * hidden_dim // _HEAD_WIDTH,
        )
        network = Mask2FormerForUniversalSegmentation(config)
    # Its default leaves the queries almost equal, and they then take long to part.
    for queries in (
        network.model.transformer_module.queries_embedder,
        network.model.transformer_module.queries_features,
    ):
        nn.init.normal_(queries.weight)
    if encoder is None:
        _use_group_norm(network.model.pixel_level_module.encoder)
    else:
        if drops_activations:
            FrozenBatchNorm2d.convert_frozen_batchnorm(encoder)
        network.model.pixel_level_module.encoder = _settle_backbone(encoder)
    return network


def _settle_backbone(backbone: nn.Module) -> nn.Module:
    from timm.layers import freeze_batch_norm_2d

    # Processes do not share buffers, so live statistics would drift apart. Detectron2's own
    # freezing loses the activation that timm puts inside some norms.
    freeze_batch_norm_2d(backbone)
    for name, module in backbone.named_modules():
        # Swin's last norm is never used, and DistributedDataParallel would wait for its gradient.
        if name in ("layernorm", "swin.layernorm"):
            module.requires_grad_(False)
    return backbone


def _use_group_norm(module: nn.Module) -> None:
    """It keeps no statistics, so those of several processes cannot drift apart."""
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            groups = math.gcd(8, child.num_features)
            setattr(module, name, nn.GroupNorm(groups, child.num_features))
        else:
            _use_group_norm(child)
