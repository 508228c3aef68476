"""Pretrained backbones, loaded and fed as their publishers do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained, loading, optional_json

STAGES = ["stage1", "stage2", "stage3", "stage4"]
_VIT_STRIDES = (8, 16, 32)
_PATCH_STRIDE = 16  # Frames are scaled so that a ViT's patch covers this many of their pixels.
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class _TimmBackbone(nn.Module):
    """Not the `TimmBackbone` of `transformers`, which resets every batch-norm statistic."""

    def __init__(self, name: str) -> None:
        import timm

        super().__init__()
        source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}"
        self._backbone = timm.create_model(
            source, pretrained=True, features_only=True, out_indices=(-4, -3, -2, -1)
        )
        self.channels = self._backbone.feature_info.channels()

    def forward(self, pixels: Tensor) -> tuple[Sequence[Tensor]]:
        return (self._backbone(pixels),)


class _VitPyramid(nn.Module):
    """A plain ViT's last layer at three scales, below two new convolutions that see edges."""

    def __init__(self, vit: Any) -> None:
        super().__init__()
        self.vit, self.channels = vit, [32, *vit.channels * len(_VIT_STRIDES)]
        self.stem = nn.Sequential(
            *(nn.Conv2d(3, 16, 3, stride=2, padding=1), nn.GroupNorm(4, 16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.GroupNorm(4, 32), nn.ReLU()),
        )
        for name, parameter in vit.named_parameters():
            if name.endswith("mask_token"):  # Never used: DistributedDataParallel would wait.
                parameter.requires_grad_(False)

    def forward(self, pixels: Tensor) -> tuple[Sequence[Tensor]]:
        height, width = pixels.shape[2:]
        size = [side // _PATCH_STRIDE * self.vit.config.patch_size for side in (height, width)]
        (features,) = self.vit(_resized(pixels, size)).feature_maps
        scaled = [_resized(features, [height // each, width // each]) for each in _VIT_STRIDES]
        return ([self.stem(pixels), *scaled],)


def pretrained_part(backbone: nn.Module) -> nn.Module:
    return backbone.vit if isinstance(backbone, _VitPyramid) else backbone


def is_plain_vit(backbone_or_config: Any) -> bool:
    """Whether all its layers have one scale. A pyramid has a stem and four stages."""
    return len(getattr(pretrained_part(backbone_or_config), "stage_names", ())) > len(STAGES) + 1


def load_backbone(name: str, vit_pyramid: bool = True) -> Any:
    """A module with `channels`, whose first output is four feature maps, the finest first."""
    from transformers import MODEL_FOR_BACKBONE_MAPPING, AutoConfig

    config = load_pretrained(AutoConfig, name)
    backbone: nn.Module | None = None
    if config.model_type == "timm_wrapper":
        with loading(name):
            backbone = _TimmBackbone(name)
    elif type(config) in MODEL_FOR_BACKBONE_MAPPING:
        # Not `AutoBackbone`, which asks the hub about every name, even a folder's.
        kind = MODEL_FOR_BACKBONE_MAPPING[type(config)]
        stages = config.stage_names[-1:] if vit_pyramid and is_plain_vit(config) else STAGES
        backbone = load_pretrained(kind, name, out_features=stages)
        backbone = backbone if stages is STAGES else _VitPyramid(backbone)
    if backbone is None or not _takes_any_size(backbone):
        raise InputError(
            f"MODEL.QUERY_TRACKER.BACKBONE: {name!r} gives no feature maps for frames of any "
            "size. A ResNet, ConvNeXt, Swin or DINOv2 of `transformers`, or a timm CNN, does."
        )
    return backbone


def pixel_statistics(name: str) -> tuple[Sequence[float], Sequence[float]]:
    """The RGB mean and deviation, from 0 to 255, that a model states. ImageNet's if it has none."""
    mean, std = _IMAGENET
    if name and (stated := optional_json(name, "config.json").get("pretrained_cfg")):
        mean, std = stated["mean"], stated["std"]
    elif name and (stated := optional_json(name, "preprocessor_config.json")):
        mean, std = stated.get("image_mean", mean), stated.get("image_std", std)
        if not stated.get("do_normalize", True):
            mean, std = (0, 0, 0), (1, 1, 1)
    return [255 * each for each in mean], [255 * each for each in std]


@torch.no_grad()
def _takes_any_size(backbone: Any) -> bool:
    try:
        maps = backbone.eval()(torch.zeros(1, 3, 64, 96))[0]
    except (AssertionError, RuntimeError, ValueError):
        return False
    return [each.shape[1] for each in maps] == list(backbone.channels)


def _resized(maps: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(maps, size, mode="bilinear", align_corners=False)
