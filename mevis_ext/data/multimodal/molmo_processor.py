"""Turns a prompt and images into the inputs of a Molmo model."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from mevis_ext.data.multimodal import IGNORE_INDEX
from mevis_ext.data.multimodal.molmo_images import MolmoImageProcessor, MultiCrop, select_tiling

__all__ = [
    "DEFAULT_IMAGE_PATCH_TOKEN",
    "DEFAULT_IM_COL_TOKEN",
    "DEFAULT_IM_END_TOKEN",
    "DEFAULT_IM_START_TOKEN",
    "EXTRA_TOKENS",
    "IMAGE_PROMPT",
    "MolmoImageProcessor",
    "MolmoProcessor",
    "get_special_token_ids",
    "select_tiling",
]

DEFAULT_IM_START_TOKEN = "<im_start>"
DEFAULT_IM_END_TOKEN = "<im_end>"
DEFAULT_IMAGE_PATCH_TOKEN = "<im_patch>"
DEFAULT_IM_COL_TOKEN = "<im_col>"
IMAGE_PROMPT = "<|image|>"
EXTRA_TOKENS = (
    DEFAULT_IM_START_TOKEN,
    DEFAULT_IM_END_TOKEN,
    DEFAULT_IMAGE_PATCH_TOKEN,
    DEFAULT_IM_COL_TOKEN,
    IMAGE_PROMPT,
)

_IMAGE_SETTINGS = {
    "max_crops",
    "overlap_margins",
    "base_image_input_size",
    "image_token_length_w",
    "image_token_length_h",
    "image_patch_size",
    "image_padding_mask",
}
# Molmo's callers pass these, and Molmo does nothing with them.
_IGNORED_SETTINGS = {"style", "system_prompt", "sequence_length", "padding"}


def get_special_token_ids(tokenizer: Any) -> dict[str, int]:
    """The id of each of `EXTRA_TOKENS`."""
    ids = {token: tokenizer.encode(token, add_special_tokens=False) for token in EXTRA_TOKENS}
    unknown = [tokenizer.unk_token_id]
    if missing := [token for token, found in ids.items() if len(found) != 1 or found == unknown]:
        raise ValueError(
            f"{', '.join(missing)} must each be one token. "
            "Call tokenizer.add_tokens(list(EXTRA_TOKENS), special_tokens=True)."
        )
    return {token: found[0] for token, found in ids.items()}


class MolmoProcessor:
    def __init__(self, image_processor: MolmoImageProcessor, tokenizer: Any) -> None:
        self.image_processor = image_processor
        self.tokenizer = tokenizer

    @cached_property
    def special_token_ids(self) -> dict[str, int]:
        return get_special_token_ids(self.tokenizer)

    def get_tokens_input(
        self, prompt: str, message_format: str | None, always_start_with_space: bool
    ) -> list[int]:
        """Args: message_format: "role" for `User: ... Assistant:`, or "none" or None."""
        if message_format == "role":
            prompt = f"User: {prompt} Assistant:"
        elif message_format not in ("none", None):
            raise NotImplementedError(
                f"no message format {message_format!r}; use 'role' or 'none'."
            )
        if always_start_with_space:
            prompt = " " + prompt
        return self.tokenizer.encode(prompt, add_special_tokens=False)

    def process(
        self,
        text: str | None = None,
        images: Any = None,
        *,
        message_format: str | None = "role",
        always_start_with_space: bool = True,
        **kwargs: Any,
    ) -> dict[str, Tensor]:
        """Nothing is padded or cut.

        Args:
            images: A PIL image or an [H, W, 3] array, or a list or tuple of them.
            kwargs: Any of the image processor's first seven settings, for this call alone.

        Returns:
            `input_ids`, int64 [L]: BOS, the images' tokens, the text. With images, for N crops:
            `images`, float32 [N, P * P, 3 * d * d]; `image_input_idx`, int32 [N, T * T], the
            position that each cell fills or -100; and `image_masks`, float32 [N, P * P].
        """
        if unknown := kwargs.keys() - _IMAGE_SETTINGS - _IGNORED_SETTINGS:
            raise TypeError(f"process() takes no {', '.join(sorted(unknown))}.")
        given = {key: kwargs[key] for key in _IMAGE_SETTINGS if kwargs.get(key) is not None}
        image_processor = replace(self.image_processor, **given)
        text_ids = self.get_tokens_input(text or "", message_format, always_start_with_space)
        if not isinstance(images, list | tuple):
            images = [] if images is None else [images]
        views = [image_processor.preprocess(image) for image in images]

        bos = self.tokenizer.bos_token_id
        parts = [torch.tensor([self.tokenizer.eos_token_id if bos is None else bos])]
        positions = []
        for view in views:
            tokens = self._image_tokens(view)
            is_patch = tokens == self.special_token_ids[DEFAULT_IMAGE_PATCH_TOKEN]
            places = is_patch.nonzero()[:, 0] + sum(len(part) for part in parts)
            positions.append(
                places[view.cells.clamp(min=0)].masked_fill(view.cells < 0, IGNORE_INDEX)
            )
            parts.append(tokens)

        inputs = {"input_ids": torch.cat([*parts, torch.tensor(text_ids, dtype=torch.int64)])}
        if views:
            inputs["images"] = torch.cat([view.patches for view in views])
            inputs["image_input_idx"] = torch.cat(positions).int()
            if image_processor.image_padding_mask:
                inputs["image_masks"] = torch.cat([view.masks for view in views])
        return inputs

    def _image_tokens(self, view: MultiCrop) -> Tensor:
        start, end, patch, column = (self.special_token_ids[token] for token in EXTRA_TOKENS[:4])
        tokens: list[int] = []
        for rows, columns in view.grids:
            tokens += [start, *([patch] * columns + [column]) * rows, end]
        return torch.tensor(tokens)
