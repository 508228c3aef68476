"""A sentence's tokens: RoBERTa's, as the mapper gives them, or another text encoder's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import torch
from torch import Tensor

from mevis_ext.common.pretrained import load_pretrained

TOKENIZER = "FacebookAI/roberta-base"
MAX_TOKENS = 40
_PAD = 1


@dataclass(frozen=True)
class Tokens:
    """
    Attributes:
        ids: At most MAX_TOKENS, with those that mark the start and the end.
        spans: Each token's characters in the sentence. Empty for those marks.
    """

    ids: tuple[int, ...]
    spans: tuple[tuple[int, int], ...]


class Tokenized(str):
    """A sentence to which a mapper gave other token ids than `tokenize` does."""

    ids: tuple[int, ...]

    @classmethod
    def of(cls, sentence: str, ids: Tensor, mask: Tensor) -> str:
        """Plain text wherever that will do, as spaCy takes no subclass."""
        own = cls(sentence)
        own.ids = tuple(ids[mask.bool()].tolist())
        return str(own) if own.ids == tokenize(str(own)).ids else own


@cache
def load_tokenizer(name: str = TOKENIZER) -> Any:
    from transformers import AutoTokenizer  # It takes seconds, and scoring never needs it.

    tokenizer = load_pretrained(AutoTokenizer, name).backend_tokenizer
    tokenizer.encode_special_tokens = True  # A "</s>" in a sentence is text.
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer


@lru_cache(maxsize=4096)
def tokenize(sentence: str, tokenizer: str = TOKENIZER) -> Tokens:
    encoding = load_tokenizer(tokenizer).encode(sentence)
    return Tokens(tuple(encoding.ids), tuple(encoding.offsets))


def token_batch(sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Returns: the padded ids, and 1 on real tokens, each int64 [S, MAX_TOKENS]."""
    rows = [tokenize(sentence).ids for sentence in sentences]
    ids = torch.tensor([row + (_PAD,) * (MAX_TOKENS - len(row)) for row in rows])
    return ids, (ids != _PAD).long()
