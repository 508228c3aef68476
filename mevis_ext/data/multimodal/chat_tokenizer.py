"""Image-aware prompt encoding for any Hugging Face tokenizer."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import torch
from torch import Tensor
from transformers import LlamaTokenizerFast

from mevis_ext.data.multimodal import IGNORE_INDEX
from mevis_ext.data.multimodal.mixins import extend_instance_

__all__ = [
    "IGNORE_INDEX",
    "IMAGE",
    "MEDIA_TOKENS",
    "MISTRAL_ASSISTANT",
    "MISTRAL_CHAT_TEMPLATE",
    "MISTRAL_USER",
    "MLLMTokenizerMixin",
    "MllmTokenizer",
    "build_mllm_tokenizer",
    "extend_instance_",
]

IMAGE = "<image>"
MEDIA_TOKENS = {"image": [IMAGE]}
MISTRAL_USER = "[INST]"
MISTRAL_ASSISTANT = "[/INST]"
MISTRAL_CHAT_TEMPLATE = (
    "{{ bos_token }}"
    "{% for message in messages %}"
    "{% if message['role'] != loop.cycle('user', 'assistant') %}"
    "{{ raise_exception('Messages must alternate user, assistant, starting with user.') }}"
    "{% elif message['role'] == 'user' %}"
    "{{ '[INST] ' + message['content'] + ' [/INST]' }}"
    "{% else %}"
    "{{ message['content'] + eos_token }}"
    "{% endif %}"
    "{% endfor %}"
)


class EncodedPrompt(TypedDict):
    """Three int64 [L] tensors, and L."""

    input_ids: Tensor
    labels: Tensor
    attention_mask: Tensor
    seq_length: int


class MLLMTokenizerMixin:
    """Encodes prompts that hold images and chat turns. Call `mllm_setup` first."""

    # The tokenizer that this is mixed into has these.
    encode: Any
    eos_token_id: int
    pad_token: str | None
    pad_token_id: int | None
    unk_token: str | None

    def mllm_setup(self, num_visual_tokens: int, chat_template: str) -> None:
        """
        Args:
            num_visual_tokens: The places that one image takes.
            chat_template: The template's name. Only "mistral" is known.
        """
        if chat_template != "mistral":
            raise NotImplementedError(f"no chat template {chat_template!r}; use 'mistral'.")
        if self.pad_token is None:
            self.pad_token = self.unk_token
        self.num_visual_tokens = num_visual_tokens
        self.media_tokens = {IMAGE: -1}
        self.media_lengths = {IMAGE: num_visual_tokens}
        self.chat_template_type = chat_template
        self.chat_template = MISTRAL_CHAT_TEMPLATE
        self.user_indicator = MISTRAL_USER
        self.assistant_indicator = MISTRAL_ASSISTANT

    def encode_prompt(
        self, prompt: str, max_length: int | None, no_eos: bool = False
    ) -> EncodedPrompt:
        """Encodes an image as `num_visual_tokens` copies of -1, and supervises the answers.

        Args:
            max_length: The most tokens besides BOS, which is not added here. None: no limit.
            no_eos: Leave the last answer open, for a model to go on with.
        """
        limit = _limit(max_length)
        ids, labels = self._gather(prompt, float("inf") if limit is None else limit)
        if no_eos and ids[-1:] == [self.eos_token_id]:
            del ids[-1], labels[-1]
        input_ids = torch.tensor(ids[:limit], dtype=torch.int64)
        return {
            "input_ids": input_ids,
            "labels": torch.tensor(labels[:limit], dtype=torch.int64),
            "attention_mask": torch.ones_like(input_ids),
            "seq_length": len(input_ids),
        }

    def batch_encode_prompt(
        self,
        prompts: Sequence[str],
        padding: str = "longest",
        padding_side: str = "right",
        max_length: int | None = None,
        no_eos: bool = False,
    ) -> dict[str, Tensor]:
        """`encode_prompt` on each, then `batch_collate_pad`."""
        batch = [self.encode_prompt(prompt, max_length, no_eos) for prompt in prompts]
        return self.batch_collate_pad(batch, padding, padding_side, max_length)

    def batch_collate_pad(
        self,
        batch: Sequence[Mapping[str, Any]],
        padding: str,
        padding_side: str,
        max_length: int | None,
    ) -> dict[str, Tensor]:
        """
        Args:
            batch: Results of `encode_prompt`.
            padding: To the "longest" row, or to "max_length" (plus one, for BOS).
            padding_side: "left" or "right".

        Returns:
            The same keys, as int64 [B, T], and `seq_length` as [B].
        """
        if padding not in ("longest", "max_length"):
            raise ValueError(f"padding is {padding!r}; it must be 'longest' or 'max_length'.")
        if padding_side not in ("left", "right"):
            raise ValueError(f"padding_side is {padding_side!r}; it must be 'left' or 'right'.")
        limit = _limit(max_length)
        lengths = [len(row["input_ids"][:limit]) for row in batch]
        width = max(lengths, default=0) if padding == "longest" else limit
        if width is None:
            raise ValueError("padding to 'max_length' needs a max_length.")
        if self.pad_token_id is None and any(length < width for length in lengths):
            raise ValueError("the tokenizer has no pad token, and no unknown token to stand in.")

        fills = {"input_ids": self.pad_token_id or 0, "labels": IGNORE_INDEX, "attention_mask": 0}
        collated = {key: torch.full((len(batch), width), fill) for key, fill in fills.items()}
        for index, (row, length) in enumerate(zip(batch, lengths, strict=True)):
            start = 0 if padding_side == "right" else width - length
            for key, rows in collated.items():
                rows[index, start : start + length] = torch.as_tensor(row[key][:length])
        return collated | {"seq_length": torch.tensor(lengths, dtype=torch.int64)}

    def _gather(self, prompt: str, limit: float) -> tuple[list[int], list[int]]:
        """The ids and labels of whole pieces, until they reach `limit` or pass it."""
        roles = (self.user_indicator, self.assistant_indicator)
        markers = "|".join(re.escape(marker) for marker in (*self.media_tokens, *roles))
        pieces = [piece for piece in re.split(f"({markers})", prompt) if piece]
        ids: list[int] = []
        labels: list[int] = []
        in_answer = answer_has_text = False
        for index, piece in enumerate(pieces):
            if len(ids) >= limit:
                break
            supervised = False
            if piece in self.media_tokens:
                tokens = [self.media_tokens[piece]] * self.media_lengths[piece]
                if len(ids) + len(tokens) > limit:
                    break
            else:
                tokens = self.encode(piece, add_special_tokens=False, verbose=False)
                if piece in roles:
                    in_answer, answer_has_text = piece == self.assistant_indicator, False
                elif in_answer and tokens:
                    supervised = answer_has_text = True
            ids += tokens
            labels += tokens if supervised else [IGNORE_INDEX] * len(tokens)
            turn_ends = index + 1 == len(pieces) or pieces[index + 1] in roles
            if turn_ends and answer_has_text and ids[-1] != self.eos_token_id:
                ids.append(self.eos_token_id)
                labels.append(self.eos_token_id)
        return ids, labels


class MllmTokenizer(MLLMTokenizerMixin, LlamaTokenizerFast):
    """The fast Llama tokenizer with the mixin, already set up."""

    def __init__(
        self,
        num_visual_tokens: int = 361,
        chat_template_type: str = "mistral",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        # Handed on so that `save_pretrained` keeps them.
        kwargs.update(num_visual_tokens=num_visual_tokens, chat_template_type=chat_template_type)
        super().__init__(*args, **kwargs)
        self.mllm_setup(num_visual_tokens, chat_template_type)


def build_mllm_tokenizer(
    tokenizer: Any, num_visual_tokens: int, chat_template: str = "mistral"
) -> Any:
    """Extends and sets up `tokenizer` itself, and returns it."""
    extend_instance_(tokenizer, MLLMTokenizerMixin)
    tokenizer.mllm_setup(num_visual_tokens, chat_template)
    return tokenizer


def _limit(max_length: int | None) -> int | None:
    if max_length is not None and max_length < 0:
        raise ValueError(f"max_length is {max_length}; it must be 0 or more, or None.")
    return None if max_length is None else max_length + 1
