"""SAM 2's backbone, arranged for a CPU, on which moving tokens about costs as much as attention.

Tokens stay in rows, and in the order of their windows from one block to the next.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def is_hiera(backbone: nn.Module) -> bool:
    return hasattr(backbone, "stage_ends")


def split_projections(backbone: Any) -> None:
    """Gives queries, keys and values a layer each, so that no output has to be taken apart."""
    for part in (block.attn for block in backbone.blocks):
        part.projections = nn.ModuleList(nn.Linear(part.dim, part.dim_out) for _ in range(3))
        for layer, weight, bias in zip(
            part.projections, part.qkv.weight.chunk(3), part.qkv.bias.chunk(3), strict=True
        ):
            layer.load_state_dict({"weight": weight, "bias": bias})


def hiera(backbone: Any, pixels: Tensor) -> list[Tensor]:
    """From [B, 3, S, S] to each stage's features, [B, h, w, C], after `split_projections`."""
    grid = backbone.patch_embed(pixels)
    grid = grid + backbone._get_pos_embed(grid.shape[1:3])
    side = window = int(grid.shape[1])
    rows, stages = grid.flatten(0, 2), []
    for number, block in enumerate(backbone.blocks):
        wanted = block.window_size or side
        if block.window_size and side % wanted == 0 and wanted != window:
            rows, window = _windows(_grid(rows, side, window), wanted), wanted
        normed = block.layer_norm1(rows)
        if block.query_stride:
            rows = _pooled(block.proj(normed), window)
        if wanted == window or not (block.window_size or block.query_stride):
            mixed = _attention(block, normed, wanted)
        else:
            mixed = _padded_attention(block, _grid(normed, side, window), wanted, window)
        if block.query_stride:
            side, window = side // 2, window // 2
        rows = rows + mixed
        rows = rows + block.mlp(block.layer_norm2(rows))
        if number in backbone.stage_ends:
            stages.append(_grid(rows, side, window))
    return stages


def _attention(block: Any, rows: Tensor, window: int) -> Tensor:
    part, heads = block.attn, block.attn.num_attention_heads
    query, key, value = (each(rows) for each in part.projections)
    query = _pooled(query, window) if block.query_stride else query
    count = window**2 // (4 if block.query_stride else 1)
    query, key, value = (
        each.view(-1, length, heads, part.dim_out // heads).transpose(1, 2)
        for each, length in ((query, count), (key, window**2), (value, window**2))
    )
    mixed = F.scaled_dot_product_attention(query, key, value)
    return part.proj(mixed.transpose(1, 2).reshape(-1, part.dim_out))


def _padded_attention(block: Any, grid: Tensor, wanted: int, window: int) -> Tensor:
    """Where windows of the side `wanted` do not fill the grid. It returns rows by `window`."""
    side, step = int(grid.shape[1]), 2 if block.query_stride else 1
    padding = -side % wanted
    rows = _attention(block, _windows(F.pad(grid, (0, 0, 0, padding, 0, padding)), wanted), wanted)
    grid = _grid(rows, (side + padding) // step, wanted // step)
    return _windows(grid[:, : side // step, : side // step], window // step)


def _windows(grid: Tensor, window: int) -> Tensor:
    """From [B, side, side, C] to rows, window by window."""
    count, width = int(grid.shape[1]) // window, int(grid.shape[3])
    return grid.reshape(-1, window, count, window * width).transpose(1, 2).reshape(-1, width)


def _grid(rows: Tensor, side: int, window: int) -> Tensor:
    width = int(rows.shape[1])
    parts = rows.reshape(-1, side // window, window, window * width)
    return parts.transpose(1, 2).reshape(-1, side, side, width)


def _pooled(rows: Tensor, window: int) -> Tensor:
    """The greatest of each two by two tokens."""
    width = int(rows.shape[1])
    pairs = torch.maximum(*rows.reshape(-1, 2, window * width).unbind(1))
    return torch.maximum(*pairs.view(-1, 2, width).unbind(1))
