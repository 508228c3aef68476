"""Comparing short phrases by meaning."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mevis_ext.common.pretrained import load_pretrained

_MAX_KEPT = 20_000
_MAX_TOKENS = 32


class Meanings:
    """A sentence encoder. It is small and reads a few words at a time, so it stays on the CPU."""

    def __init__(self, name: str) -> None:
        """Args: name: a hub id or a folder."""
        from transformers import AutoModel, AutoTokenizer

        self._tokenizer = load_pretrained(AutoTokenizer, name)
        self._model = load_pretrained(AutoModel, name).eval()
        self._known: dict[str, Tensor] = {}

    @torch.no_grad()
    def embed(self, phrases: Sequence[str]) -> Tensor:
        """Returns: [len(phrases), D], unit vectors whose products are similarities."""
        if len(self._known) > _MAX_KEPT:
            self._known.clear()
        if new := sorted(set(phrases) - self._known.keys()):
            batch = self._tokenizer(
                new, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
            )
            states = self._model(**batch).last_hidden_state * batch["attention_mask"][..., None]
            self._known.update(zip(new, nn.functional.normalize(states.sum(1)), strict=True))
        return torch.stack([self._known[phrase] for phrase in phrases])
