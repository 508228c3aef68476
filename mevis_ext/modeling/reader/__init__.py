"""Reading a sentence as a query, with a small tagger over a frozen sentence encoder."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn
from torch.nn import functional as F

from mevis_ext.language.query import Query
from mevis_ext.language.tags import FIELDS, Word, read_query, split_words
from mevis_ext.modeling.encoders.meaning import WordStates
from mevis_ext.modeling.stored import StoredModel

MAX_WORDS = 48  # Later ones are not read.
WIDTHS = [len(values) for values in FIELDS.values()]


@META_ARCH_REGISTRY.register()
class Tagger(StoredModel):
    shipped = Path(__file__).with_name("reader.safetensors")

    @configurable
    def __init__(self, *, words: WordStates, width: int = 160, layers: int = 3) -> None:
        super().__init__()
        self.words = words
        self.embed = nn.Sequential(nn.Dropout(0.2), nn.Linear(words.width, width))
        self.position = nn.Parameter(0.1 * torch.randn(MAX_WORDS, width))
        self.neighbours = nn.Conv1d(width, width, 3, padding=1)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 4, 2 * width, 0, batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.to_tags = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(WIDTHS)))

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {"words": WordStates(cfg.MODEL.READER.TEXT_ENCODER, cfg.MODEL.RUNTIME)}

    def forward(self, batch: Sequence[Tensor]) -> dict[str, Tensor]:
        """
        Args:
            batch: Word states [B, W, D], and bool [B, W, sum(WIDTHS)], the values that each tag
                may have: one where it is known, several where it is not, and none on padding.
        """
        states, allowed = (each.to(self.position.device) for each in batch)
        is_word = allowed.any(2)
        fields = zip(self.tag(states, is_word), allowed.split(WIDTHS, 2), strict=True)
        sums = (x.masked_fill(~own, -torch.inf)[is_word].logsumexp(1) for x, own in fields)
        return {"loss_tags": -torch.stack([each.mean() for each in sums]).sum()}

    def tag(self, states: Tensor, is_word: Tensor) -> list[Tensor]:
        """Returns: for each of FIELDS, log-probabilities [B, W, values]."""
        states = self.embed(states.to(self.position)) + self.position[: states.shape[1]]
        states = states + F.gelu(self.neighbours((states * is_word[..., None]).mT).mT)
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=~is_word)
        return [each.log_softmax(2) for each in self.to_tags(states).split(WIDTHS, 2)]


class Reader:
    """It is no module, so that its tagger stays on the CPU and out of checkpoints."""

    def __init__(self, cfg: CfgNode) -> None:
        self._tagger = Tagger(cfg).load(cfg.MODEL.READER.WEIGHTS)
        self.read = lru_cache(4096)(self._read)

    @torch.no_grad()
    def _read(self, sentence: str) -> Query:
        if not (words := split_words(sentence)[:MAX_WORDS]):
            return read_query([])
        states = self._tagger.words.embed([words])
        fields = self._tagger.tag(states, torch.ones(states.shape[:2], dtype=torch.bool))
        rows = zip(*(each[0].float().exp().numpy() for each in fields), strict=True)
        tags = (dict(zip(FIELDS, each, strict=True)) for each in rows)
        return read_query(list(map(Word, words, tags)))
