"""The parts of SAM 2 and EdgeTAM as graphs for `PublicModel.run`, each for B objects at once.

The sessions of `transformers` take one object at a time, keep every frame, and cannot be traced.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.modeling.encoders.sam2.hiera import hiera, is_hiera

_MEAN = (123.675, 116.28, 103.53)
_STD = (58.395, 57.12, 57.375)
_MASKED = -1e4


def encode(model: Any, pixels: Tensor) -> list[Tensor]:
    """RGB [B, 3, S, S] from 0 to 255, to maps at strides 4, 8 and 16."""
    mean, std = (torch.tensor(each).to(pixels)[:, None, None] for each in (_MEAN, _STD))
    encoder, pixels = model.vision_encoder, (pixels - mean) / std
    if is_hiera(encoder.backbone):
        maps, _ = encoder.neck(hiera(encoder.backbone, pixels))
        fine, middle, coarse = maps[-encoder.num_feature_levels :][::-1]
    else:
        fine, middle, coarse = encoder(pixels).fpn_hidden_states
    return [model.mask_decoder.conv_s0(fine), model.mask_decoder.conv_s1(middle), coarse]


def decode(
    model: Any,
    points: Tensor,
    coarse: Tensor,
    fine: Tensor,
    middle: Tensor,
    mask: Tensor | None = None,
    *,
    has_memory: bool,
    multimask: bool,
    is_draft: bool,
) -> list[Tensor]:
    """
    Args:
        points: [B, K, 3], as x and y in shares of the frame, and SAM 2's label.
        coarse: [B, C, h, w] from `attend`, or the frame's own [1, C, h, w].
        mask: [B, 1, S, S] of 0 and 1, as a further prompt. With `is_draft`, logits [B, 1, 4h, 4w].
        multimask: Give three masks of rising size in place of one.

    Returns:
        Logits [B, M, 4h, 4w], their expected IoU [B, M], object pointers [B, M, C], and the
        logit [B, 1] that the object is in view.
    """
    if not has_memory and (mask is None or is_draft):
        coarse = coarse + model.no_memory_embedding.view(1, -1, 1, 1)
    sparse, dense = model.prompt_encoder(
        points[:, None, :, :2] * model.image_size,
        points[:, None, :, 2].long(),
        None,
        mask if mask is None or is_draft else model.mask_downsample(mask),
    )
    logits, ious, tokens, scores = model.mask_decoder(
        coarse,
        model.get_image_wide_positional_embeddings(),
        sparse,
        dense,
        multimask,
        [fine, middle],
    )
    pointers = torch.where(
        scores[..., None] > 0, model.object_pointer_proj(tokens), model.no_object_pointer
    )
    return [logits[:, 0], ious[:, 0], pointers[:, 0], scores[:, 0]]


def memorize(
    model: Any, logits: Tensor, is_prompted: Tensor, is_absent: Tensor, coarse: Tensor
) -> list[Tensor]:
    """Masks [B, 1, 4h, 4w], with two flags [B, 1, 1, 1], to memories and positions [B, L, D]."""
    config = model.config
    logits = F.interpolate(logits, size=(model.image_size,) * 2, mode="bilinear")
    mask = torch.where(is_prompted > 0, (logits > 0).to(logits), logits.sigmoid())
    memory, positions = model.memory_encoder(
        coarse, mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
    )
    if model.occlusion_spatial_embedding_parameter is not None:
        memory = memory + is_absent * model.occlusion_spatial_embedding_parameter[..., None, None]
    if hasattr(model, "spatial_perceiver"):  # EdgeTAM's.
        return list(model.spatial_perceiver(memory, positions))
    return [memory.flatten(2).transpose(1, 2), positions.flatten(2).transpose(1, 2)]


def attend(
    model: Any,
    memories: Tensor,
    pointers: Tensor,
    ages: Tensor,
    positions: Tensor,
    coarse: Tensor,
    *,
    slots: int,
) -> list[Tensor]:
    """Conditions a frame's features on each object's memory.

    Args:
        memories: [B, slots, L, D]: the prompted frame's, then the latest and those before it.
        pointers: [B, P, C], in the same order.
        ages: [B, P], how many steps ago each was. 0 marks padding, which is ignored.
        positions: [L, D].

    Returns:
        [B, C, h, w].
    """
    attention, length, width = model.memory_attention, len(positions), model.mem_dim
    splits = model.hidden_dim // width  # A pointer is wider than a token.
    times = model.memory_temporal_positional_encoding.roll(1, 0)[:slots, 0]
    tokens = pointers.reshape(-1, pointers.shape[1] * splits, width)
    values = torch.cat([memories.flatten(1, 2), tokens], dim=1)
    pointer_times = _pointer_times(model, ages).repeat_interleave(splits, 1)
    keys = torch.cat([(memories + positions + times).flatten(1, 2), tokens + pointer_times], dim=1)
    padding = _MASKED * (ages == 0).to(keys)
    bias = torch.cat(
        [padding[:, :slots].repeat_interleave(length, 1), padding.repeat_interleave(splits, 1)], 1
    )

    # Only tokens that have a place in the frame are rotated by it.
    places = attention.position_ids
    key_places = getattr(attention, "position_ids_k", places)
    key_places = F.pad(key_places, (0, 0, length - len(key_places), 0)).repeat(slots, 1)
    key_places = F.pad(key_places, (0, 0, 0, model.config.max_object_pointers_in_encoder * splits))
    own, theirs = (attention.rotary_emb(positions, each) for each in (places, key_places))

    side = model.image_size // 16
    shape = (1, model.hidden_dim, side, side)
    grid = model.vision_encoder.neck.position_encoding(shape, coarse.device, torch.float32)
    x = (coarse + 0.1 * grid).flatten(2).transpose(1, 2)
    for layer in attention.layers:
        part, normed = layer.self_attn, layer.layer_norm1(x)
        query, key = _rotated(part.q_proj, normed, *own), _rotated(part.k_proj, normed, *own)
        x = x + part.o_proj(_attention(query, key, part.v_proj(normed)))
        part = layer.cross_attn_image
        query = _rotated(part.q_proj, layer.layer_norm2(x), *own).expand(keys.shape[0], -1, -1)
        # The weights add up to 1, so the values can be widened after they are mixed.
        mixed = _attention(query, _rotated(part.k_proj, keys, *theirs), values, bias[:, None, None])
        x = x + part.o_proj(part.v_proj(mixed))
        normed = layer.layer_norm3(x)
        if hasattr(layer, "mlp"):  # EdgeTAM's name for the same.
            x = x + layer.mlp(normed)
        else:
            x = x + layer.linear2(layer.activation(layer.linear1(normed)))
    return [attention.layer_norm(x).transpose(1, 2).reshape(-1, *shape[1:])]


def _pointer_times(model: Any, ages: Tensor) -> Tensor:
    """Returns: [B, P, D]."""
    if not model.config.enable_temporal_pos_encoding_for_object_pointers:
        return torch.zeros_like(ages)[..., None]
    half = model.hidden_dim // 2
    periods = 10_000 ** (2 * (torch.arange(half, device=ages.device) // 2) / half)
    angles = ages[..., None] / (model.config.max_object_pointers_in_encoder - 1) / periods
    waves = torch.cat([angles.sin(), angles.cos()], dim=-1)
    return model.temporal_positional_encoding_projection_layer(waves)


def _rotated(projection: nn.Linear, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """A projection with rotary positions. A second projection is quicker than swapping channels."""
    weight, bias = (
        torch.stack([-each[1::2], each[0::2]], dim=1).flatten(0, 1)
        for each in (projection.weight, projection.bias)
    )
    return projection(x) * cos + F.linear(x, weight, bias) * sin


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    """With one head."""
    return F.scaled_dot_product_attention(query[:, None], key[:, None], value[:, None], bias)[:, 0]
