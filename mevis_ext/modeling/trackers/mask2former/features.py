"""What the tracker adds to Mask2Former: place in its pixels, and appearance in its queries."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.modeling.precision import full_precision

_CYCLES = (0.5, 1.0, 2.0, 4.0)  # Across the frame.
_SILHOUETTE_SIDE = 5
# A box leaves out this share of its mask on each side, so that a stray pixel cannot stretch it.
_BOX_MARGIN = 0.01
# A mask's edge is taken to rise over this range of logits.
_EDGE_LOGITS = 6.0


class PlaceCode(nn.Module):
    """Adds each pixel's place to its features. Without it, look-alikes share a mask for long."""

    def __init__(self, width: int, starts_at_zero: bool) -> None:
        super().__init__()
        self.projection = nn.Linear(4 * len(_CYCLES), width, bias=False)
        nn.init.normal_(self.projection.weight, std=0 if starts_at_zero else 0.25)

    def forward(self, features: Tensor) -> Tensor:
        """Args: features: [B, C, h, w]."""
        height, width = features.shape[2:]
        y, x = (_waves(length, features.device) for length in (height, width))
        waves = torch.cat([y[:, None].expand(-1, width, -1), x.expand(height, -1, -1)], dim=2)
        return features + self.projection(waves).permute(2, 0, 1)


def _waves(length: int, device: torch.device) -> Tensor:
    places = (torch.arange(length, device=device) + 0.5) / length
    angles = 2 * math.pi * places[:, None] * places.new_tensor(_CYCLES)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class AppearanceEncoder(nn.Module):
    """An object's appearance, from what lies under its mask: features, mean colour and silhouette.

    A query alone says mostly where its object is.
    """

    def __init__(self, feature_width: int, width: int) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.LayerNorm(feature_width), nn.Linear(feature_width, width))
        self.color = nn.Linear(3, width)
        self.silhouette = nn.Linear(_SILHOUETTE_SIDE**2, width)
        self.query = nn.Linear(width, width)
        nn.init.zeros_(self.query.weight)

    def forward(self, queries: Tensor, masks: Tensor, features: Tensor, pixels: Tensor) -> Tensor:
        """
        Args:
            queries: [T, Q, D]. masks: [T, Q, h, w] logits.
            features, pixels: [T, C, ...] maps of the whole frame.

        Returns:
            [T, Q, D].
        """
        with full_precision(masks.device), torch.no_grad():
            coverage = _coverage(masks.float())
            color = _pool(_averaged_like(pixels, masks), coverage)
            silhouette = _silhouette(coverage)
        return (
            self.features(_pool(features, coverage))
            + self.color(color)
            + self.silhouette(4 * silhouette - 2)
            + self.query(queries)
        )


def mask_boxes(logits: Tensor) -> Tensor:
    """[..., h, w] mask logits to [..., 4] boxes as in `Tracks`, finer than the masks' cells."""
    return _boxes(_coverage(logits))


def _coverage(logits: Tensor) -> Tensor:
    """About how much of each cell a mask covers. One that is nowhere positive covers its peak."""
    shortfall = (logits.amax((-2, -1), keepdim=True) - _EDGE_LOGITS / 2).clamp(max=0)
    return ((logits - shortfall) / _EDGE_LOGITS + 0.5).clamp(0, 1)


def _boxes(coverage: Tensor) -> Tensor:
    edges = []
    for profile in (coverage.sum(-2), coverage.sum(-1)):
        shares = (profile / profile.sum(-1, keepdim=True))[..., None, :]
        wanted = shares.new_tensor([[_BOX_MARGIN], [1 - _BOX_MARGIN]])
        passed = (wanted - shares.cumsum(-1) + shares) / shares.clamp(min=1e-9)
        edges.append(passed.clamp(0, 1).mean(-1))
    return torch.stack(edges, dim=-1).flatten(-2)


def _averaged_like(maps: Tensor, other: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(maps, (other.shape[2], other.shape[3]))


def _pool(maps: Tensor, coverage: Tensor) -> Tensor:
    """[T, C, h, w] under [T, Q, ...] gives [T, Q, C]."""
    weights = _averaged_like(coverage, maps).flatten(2)
    return (weights / weights.sum(2, keepdim=True)) @ maps.flatten(2).transpose(1, 2)


def _silhouette(coverage: Tensor) -> Tensor:
    """[T, Q, h, w] to [T, Q, side * side]: each mask on a grid over its own box."""
    boxes = _boxes(coverage).flatten(0, 1)[:, None, None]
    ticks = (torch.arange(_SILHOUETTE_SIDE, device=coverage.device) + 0.5) / _SILHOUETTE_SIDE
    grid = torch.stack(torch.meshgrid(ticks, ticks, indexing="xy"), dim=2)
    points = boxes[..., :2] + grid * (boxes[..., 2:] - boxes[..., :2])
    sampled = F.grid_sample(coverage.flatten(0, 1)[:, None], 2 * points - 1, align_corners=False)
    return sampled.reshape(*coverage.shape[:2], -1)
