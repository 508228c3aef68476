"""The describer's causal language model."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained, quietly
from mevis_ext.data.multimodal import IGNORE_INDEX

_HEAD_WIDTH = 16


class LanguageModel(nn.Module):
    """Any `transformers` causal language model, driven by embeddings instead of ids."""

    def __init__(self, model: Any, tokenizer: Any, is_pretrained: bool = True) -> None:
        super().__init__()
        if len(tokenizer) > model.get_input_embeddings().num_embeddings:
            # New tokens start at the mean of the old. Random ones would take all of GPT-2's odds.
            with quietly():
                model.resize_token_embeddings(len(tokenizer), mean_resizing=True)
        self.model, self.tokenizer, self.is_pretrained = model, tokenizer, is_pretrained
        self.width: int = model.get_input_embeddings().embedding_dim
        self._picks_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    @classmethod
    def pretrained(cls, name: str, tokenizer: Any) -> "LanguageModel":
        from transformers import AutoModelForCausalLM

        return cls(load_pretrained(AutoModelForCausalLM, name), tokenizer)

    @classmethod
    def from_scratch(cls, tokenizer: Any, width: int, layers: int) -> "LanguageModel":
        from transformers import LlamaConfig, LlamaForCausalLM

        if width < 1 or width % _HEAD_WIDTH or layers < 1:
            raise InputError(
                f"MODEL.DESCRIBER.SCRATCH_WIDTH ({width}) must be a multiple of {_HEAD_WIDTH}, "
                f"and SCRATCH_LAYERS ({layers}) 1 or more."
            )
        config = LlamaConfig(
            vocab_size=len(tokenizer),
            hidden_size=width,
            intermediate_size=2 * width,
            num_hidden_layers=layers,
            num_attention_heads=width // _HEAD_WIDTH,
            initializer_range=width**-0.5,  # The usual 0.02 suits far wider models.
        )
        return cls(LlamaForCausalLM(config), tokenizer, is_pretrained=False)

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return self.parameters() if self.is_pretrained else iter(())

    @property
    def max_positions(self) -> int | None:
        return getattr(self.model.config, "max_position_embeddings", None)

    def checkpoint_activations(self) -> None:
        if not self.model.supports_gradient_checkpointing:
            raise InputError(
                f"{type(self.model).__name__} does not support MODEL.ACTIVATION_CHECKPOINTING."
            )
        self.model.activation_checkpointing_enable()

    def embed(self, input_ids: Tensor) -> Tensor:
        return self.model.get_input_embeddings()(input_ids)

    def token_losses(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """
        Args:
            embeddings: [B, T, width], padded at their ends.
            labels: int64 [B, T], -100 where a token is not supervised.

        Returns:
            float32, the cross-entropy of each supervised token.
        """
        targets = nn.functional.pad(labels[:, 1:], (0, 1), value=IGNORE_INDEX)
        # Most of a sample is its crops, and logits there would take most of the memory.
        columns = (targets != IGNORE_INDEX).any(0).nonzero()[:, 0]
        options = {"logits_to_keep": columns} if self._picks_logits else {}
        logits = self.model(inputs_embeds=embeddings, use_cache=False, **options).logits
        logits, targets = logits if options else logits[:, columns], targets[:, columns]
        supervised = targets != IGNORE_INDEX
        return nn.functional.cross_entropy(
            logits[supervised].float(), targets[supervised], reduction="none"
        )

    def continue_prompts(self, prompts: Sequence[Tensor], max_tokens: int) -> list[str]:
        """Greedily. Args: prompts: Each [L, width]."""
        from transformers import GenerationConfig

        masks = [torch.ones_like(prompt[:, 0], dtype=torch.int64) for prompt in prompts]
        end = self.tokenizer.eos_token_id
        # In place of the model's own settings, which may sample, or stop at another token.
        self.model.generation_config = GenerationConfig(
            max_new_tokens=max_tokens, do_sample=False, eos_token_id=end, pad_token_id=end
        )
        ids = self.model.generate(
            inputs_embeds=pad_sequence(list(prompts), batch_first=True, padding_side="left"),
            attention_mask=pad_sequence(masks, batch_first=True, padding_side="left"),
        )
        return self.tokenizer.batch_decode(ids, skip_special_tokens=True)
