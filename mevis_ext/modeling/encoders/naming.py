"""Whether a picture shows what a noun names, judged against rival names."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from mevis_ext.language import vocabulary
from mevis_ext.modeling.encoders.image_text import ImageText

SCALE = 0.72  # Of the sides at which SigLIP sees a crop, for half the cost.
_RIVALS = 20


class NounScorer:
    """SigLIP's own logits vary too much from picture to picture to be compared."""

    def __init__(self, model: ImageText) -> None:
        self.model, self.names = model, vocabulary.names()

    @cached_property
    def _table(self) -> Tensor:
        return self.model.table(self.model.encode_texts, [_caption(name) for name in self.names])

    def logits(self, images: Tensor, phrases: Sequence[str]) -> Tensor:
        """Embeddings [N, D] to [N, len(phrases)]."""
        rows = [
            self._table[self.names.index(each)]
            if each in self.names
            else self.model.embed_texts([_caption(each)])[0]
            for each in phrases
        ]
        return self.model.logits(images, torch.stack(rows))

    def rivals(self, images: Tensor, count: int = _RIVALS) -> Tensor:
        """[N], the mean logit of the best names. The very best is often a synonym."""
        return self.model.logits(images, self._table).topk(count).values.mean(1)

    def margins(self, images: Tensor, noun: str) -> Tensor:
        """[N], by how much each fits a noun better than the rival names."""
        return self.logits(images, [noun])[:, 0] - self.rivals(images)

    def translate(self, text: str) -> str:
        """The name that is nearest to a text in any language."""
        return self.names[(self._table @ self.model.embed_texts([_caption(text)])[0]).argmax()]


def _caption(phrase: str) -> str:
    return f"a photo of a {phrase}."
