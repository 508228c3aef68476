"""What reading a sentence needs of a sentence encoder."""

from collections.abc import Sequence
from typing import Protocol

from torch import Tensor


class SentenceEncoder(Protocol):
    def embed(self, phrases: Sequence[str]) -> Tensor:
        """Returns: [len(phrases), D], unit vectors whose products are similarities."""
