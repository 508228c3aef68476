"""Matching a clip's queries to its objects, and the losses that follow. All in float32.

The matcher and point sampling of `transformers` take one image and layer at a time, need class
labels, and read zeros beyond a mask's border. So only its two mask losses serve here.
"""

from dataclasses import dataclass

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.nn import functional as F

# As Mask2Former has them.
_NO_OBJECT_WEIGHT = 0.1
_OVERSAMPLING = 3
_UNCERTAIN_SHARE = 0.75
_LINK_TEMPERATURE = 0.1


@dataclass(frozen=True)
class QueryOutputs:
    """Q queries on each of T frames, after each of L decoder layers.

    Attributes:
        objectness: [L, T, Q] logits.
        masks: L times [T, Q, h, w] logits.
        embeddings: [T, Q, D], from the last layer.
        keys: [T, Q, K] of unit length, alike for one object in different frames.
    """

    objectness: Tensor
    masks: list[Tensor]
    embeddings: Tensor
    keys: Tensor


@dataclass(frozen=True)
class QueryCriterion:
    points: int = 12544
    class_weight: float = 2.0
    mask_weight: float = 5.0
    dice_weight: float = 5.0
    link_weight: float = 1.0

    def __call__(
        self, proposals: QueryOutputs, truth: Tensor, mask_count: float
    ) -> tuple[dict[str, Tensor], Tensor]:
        """
        Args:
            truth: bool [T, N, H, W].
            mask_count: What the mask losses, summed over the masks, are divided by.

        Returns:
            The losses, summed over the layers; and int64 [T, N], the query that the last layer
            gives each object, or -1.
        """
        from transformers.models.mask2former import modeling_mask2former as reference

        matches = self._match(proposals, truth)
        layer, frame, row = torch.nonzero(matches >= 0, as_tuple=True)
        query = matches[layer, frame, row]

        is_object = torch.zeros_like(proposals.objectness)
        is_object[layer, frame, query] = 1
        weights = is_object + (1 - is_object) * _NO_OBJECT_WEIGHT
        errors = F.binary_cross_entropy_with_logits(
            proposals.objectness, is_object, weights, reduction="none"
        )
        class_loss = (errors.sum((1, 2)) / weights.sum((1, 2))).sum()

        # With no object these are empty, yet still give every weight a gradient, of zero.
        matched = torch.cat(
            [masks[frame[layer == i], query[layer == i]] for i, masks in enumerate(proposals.masks)]
        )[:, None].float()
        points = self._uncertain_points(matched)
        logits = _sample(matched, points)[:, 0]
        y, x = _pixels(points, truth)
        labels = truth[frame[:, None], row[:, None], y, x].float()
        mask_loss = reference.sigmoid_cross_entropy_loss(logits, labels, 1)
        dice_loss = reference.dice_loss(logits, labels, 1)

        losses = {
            "loss_class": self.class_weight * class_loss,
            "loss_mask": self.mask_weight * mask_loss / mask_count,
            "loss_dice": self.dice_weight * dice_loss / mask_count,
            "loss_link": self.link_weight * _link_loss(proposals.keys, matches[-1]) / mask_count,
        }
        return losses, matches[-1]

    @torch.no_grad()
    def _match(self, proposals: QueryOutputs, truth: Tensor) -> Tensor:
        """Returns: int64 [L, T, N], each object's query, or -1 where it is not visible."""
        layers, frames, _ = proposals.objectness.shape
        points = torch.rand(1, self.points, 2, device=truth.device)
        y, x = _pixels(points[0], truth)
        labels = truth[:, :, y, x].float().transpose(1, 2)
        costs = []
        for masks, objectness in zip(proposals.masks, proposals.objectness, strict=True):
            logits = _sample(masks.float(), points.expand(frames, -1, -1))
            chances = logits.sigmoid()
            cross_entropy = (
                F.softplus(logits).sum(2, keepdim=True) - logits @ labels
            ) / self.points
            areas = chances.sum(2, keepdim=True) + labels.sum(1, keepdim=True)
            dice = 1 - (2 * chances @ labels + 1) / (areas + 1)
            costs.append(
                self.mask_weight * cross_entropy
                + self.dice_weight * dice
                - self.class_weight * objectness.sigmoid()[..., None]
            )
        # A loss that is not finite is the trainer's to report, with its step and videos.
        cost = torch.stack(costs).nan_to_num(0, 0, 0).cpu().numpy()
        visible = visible_objects(truth).cpu().numpy()
        matches = np.full((layers, *visible.shape), -1)
        for layer, frame in np.ndindex(layers, frames):
            rows = np.flatnonzero(visible[frame])
            queries, chosen = scipy.optimize.linear_sum_assignment(cost[layer, frame][:, rows])
            matches[layer, frame, rows[chosen]] = queries
        return torch.from_numpy(matches).to(truth.device)

    @torch.no_grad()
    def _uncertain_points(self, masks: Tensor) -> Tensor:
        """Returns: [M, points, 2] in the unit square, most where the [M, 1, h, w] masks waver."""
        drawn = torch.rand(len(masks), self.points * _OVERSAMPLING, 2, device=masks.device)
        count = int(self.points * _UNCERTAIN_SHARE)
        least_sure = _sample(masks, drawn)[:, 0].abs().topk(count, largest=False, sorted=False)[1]
        uncertain = drawn.gather(1, least_sure[..., None].expand(-1, -1, 2))
        return torch.cat([uncertain, torch.rand_like(drawn[:, : self.points - count])], dim=1)


@torch.no_grad()
def matched_ious(proposals: QueryOutputs, matches: Tensor, truth: Tensor) -> Tensor:
    """[M], the IoU of each visible object with its query's mask, at that mask's resolution."""
    frame, row = torch.nonzero(matches >= 0, as_tuple=True)
    drawn = proposals.masks[-1][frame, matches[frame, row]] > 0
    true = F.interpolate(truth[frame, row, None].byte(), drawn.shape[1:], mode="nearest-exact")
    true = true[:, 0].bool()
    return (drawn & true).sum((1, 2)) / (drawn | true).sum((1, 2)).clamp(min=1)


def visible_objects(truth: Tensor) -> Tensor:
    """bool [T, N, H, W] to [T, N]."""
    return truth.flatten(2).view(torch.uint8).amax(2) > 0  # Several times faster than `any`.


def _link_loss(keys: Tensor, matches: Tensor) -> Tensor:
    """Each object must pick out its own query among the next frame's."""
    frame, row = torch.nonzero((matches[:-1] >= 0) & (matches[1:] >= 0), as_tuple=True)
    similarity = torch.einsum("mk,mqk->mq", keys[frame, matches[frame, row]], keys[frame + 1])
    return F.cross_entropy(similarity / _LINK_TEMPERATURE, matches[frame + 1, row], reduction="sum")


def _sample(maps: Tensor, points: Tensor) -> Tensor:
    """[B, C, h, w] at [B, P, 2] gives [B, C, P]."""
    grid = 2 * points[:, :, None] - 1
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False)[..., 0]


def _pixels(points: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
    height, width = maps.shape[-2:]
    y, x = (points[..., 1] * height).long(), (points[..., 0] * width).long()
    return y.clamp_(max=height - 1), x.clamp_(max=width - 1)
