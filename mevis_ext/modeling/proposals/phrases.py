"""The boxes in a frame that a phrase may name."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from torch import Tensor, nn

from mevis_ext.common.cache import Cache, digest
from mevis_ext.modeling.encoders.owl import Owl

_SIDE = 768  # Pixels.


class PhraseDetector(nn.Module):
    def __init__(self, owl: Owl, cache: Cache | None = None) -> None:
        super().__init__()
        self.owl, self.cache = owl, cache
        self._embed = lru_cache(1)(lambda captions: owl.embed_texts(captions).float().cpu())

    def detect(self, pixels: np.ndarray, phrases: Sequence[str]) -> tuple[Tensor, Tensor]:
        """From uint8 RGB [H, W, 3] to boxes [Q, 4], and their mean logits [Q] for the phrases.

        The boxes and their order depend on no phrase.
        """
        captions = tuple(f"a photo of a {each}" for each in phrases)
        key = digest(self.owl.digest, pixels, _SIDE, captions)
        if not (found := self.cache and self.cache.get_tensors("detections", key)):
            boxes, logits = self.owl.detect(pixels, self._embed(captions), _SIDE)
            found = {"boxes": boxes, "logits": logits.mean(1)}
            if self.cache:
                self.cache.put_tensors("detections", key, found)
        return found["boxes"], found["logits"]
