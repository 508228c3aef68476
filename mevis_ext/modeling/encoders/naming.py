"""Whether a cut-out shows what a noun names, judged against rival names."""

from collections.abc import Sequence
from functools import cached_property

from torch import Tensor
from torch.nn.functional import normalize

from mevis_ext.language import vocabulary
from mevis_ext.modeling.encoders.image_text import ImageText

_RIVALS = 20


class Namer:
    """SigLIP's own logits vary too much from picture to picture for a threshold."""

    def __init__(self, model: ImageText) -> None:
        self.model, self.names = model, vocabulary.names()

    @cached_property
    def _table(self) -> Tensor:
        return self.model.table(self.model.encode_texts, [_caption(name) for name in self.names])

    def logits(self, images: Tensor, phrases: Sequence[str]) -> Tensor:
        """Embeddings [N, D] to [N, len(phrases)]."""
        return self.model.logits(images, self._embed(phrases))

    def best_name(self, embeddings: Tensor) -> tuple[str, float]:
        """The name that fits some embeddings [V, D] best, and its mean logit."""
        logit, row = self.model.logits(embeddings, self._table).mean(0).max(0)
        return self.names[row], float(logit)

    def translate(self, text: str) -> str:
        """The name that is nearest to a text in any language."""
        return self.best_name(self._embed([text]))[0]

    def margins(self, images: Tensor, nouns: Sequence[str], phrase: str) -> Tensor:
        """[N], by how much each fits a noun and its phrase better than rival names do.

        The best rivals are often other words for the same thing, so a lower one counts for more.

        Args:
            nouns: Its singular and its plural, of which "jeans" has only one.
        """
        rivals = self.model.logits(images, self._table).topk(_RIVALS).values
        own = self.logits(images, [phrase, *nouns])
        return (own[:, 0] + own[:, 1:].amax(1)) / 2 - 0.2 * rivals[:, 0] - 0.8 * rivals[:, -1]

    def _embed(self, phrases: Sequence[str]) -> Tensor:
        """In two wordings, since either may happen to mean something else."""
        texts = [text for each in phrases for text in (f"{each}.", _caption(each))]
        return normalize(self.model.embed_texts(texts).unflatten(0, (-1, 2)).sum(1))


def _caption(phrase: str) -> str:
    return f"a photo of a {phrase}."
