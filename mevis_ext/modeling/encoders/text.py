"""RoBERTa's word features, with each word's cue."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.language.cues import token_cues
from mevis_ext.language.tokens import token_batch
from mevis_ext.modeling.encoders.frozen import Frozen
from mevis_ext.modeling.precision import full_precision

_CACHED_SENTENCES = 8192
# A few of RoBERTa's dimensions are huge and nearly constant, and would drown the rest. Any
# ordinary sentences show which; fixed ones give every process the same statistics.
_CALIBRATION = (
    "the small dog running to the left of a parked van",
    "two people who sit down and then wave",
    "a white bird flying away over the water",
    "all fish swimming in circles near the bottom",
    "the last cyclist overtaking on the right",
    "cat without any movement",
    "the ball that rolls towards us and stops",
    "three dark horses eating behind the fence",
)


@dataclass(frozen=True)
class Words:
    """S sentences, padded to L tokens.

    Attributes:
        features: [S, L, F].
        cues: int64 [S, L], each token's `Cue`.
        is_padding: bool [S, L].
    """

    features: Tensor
    cues: Tensor
    is_padding: Tensor


class TextEncoder(nn.Module):
    """A token's features are its embedding beside its last hidden state, standardised.

    In context, "left" and "right" look almost the same; their embeddings keep them apart.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, frozen: bool = True) -> None:
        from transformers import AutoModel

        super().__init__()
        model = load_pretrained(AutoModel, name, add_pooling_layer=False)
        self.feature_dim = 2 * model.config.hidden_size
        self.model = Frozen(model) if frozen else model
        self._features: OrderedDict[str, Tensor] = OrderedDict()
        self.register_buffer("mean", torch.zeros(self.feature_dim))
        self.register_buffer("std", torch.ones(self.feature_dim))
        with torch.no_grad():
            sample = torch.cat([tokens[1:-1] for tokens in self._encode(_CALIBRATION)])
        self.mean, self.std = sample.mean(0), sample.std(0).clamp(min=1e-3)

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return self.model.parameters()

    def forward(self, sentences: Sequence[str]) -> Words:
        device = self.mean.device
        rows = (
            self._recall(sentences) if isinstance(self.model, Frozen) else self._encode(sentences)
        )
        features = (pad_sequence(rows, batch_first=True).to(device).float() - self.mean) / self.std
        cues = pad_sequence(
            [torch.tensor(token_cues(each)) for each in sentences],
            batch_first=True,
            padding_value=-1,
        ).to(device)
        return Words(features, cues.clamp(min=0), cues < 0)

    def _encode(self, sentences: Sequence[str]) -> list[Tensor]:
        """Returns: for each sentence, [tokens, F]."""
        ids, mask = token_batch(sentences)
        lengths = mask.sum(1).tolist()
        ids, mask = (each[:, : max(lengths)].to(self.mean.device) for each in (ids, mask))
        states = self.model(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        features = torch.cat([states[0], states[-1]], dim=2)
        return [row[:length] for row, length in zip(features, lengths, strict=True)]

    def _recall(self, sentences: Sequence[str]) -> list[Tensor]:
        unseen = [each for each in dict.fromkeys(sentences) if each not in self._features]
        if unseen:
            with full_precision(self.mean.device):
                encoded = self._encode(unseen)
            for sentence, features in zip(unseen, encoded, strict=True):
                self._features[sentence] = features.half().cpu()
        for sentence in sentences:
            self._features.move_to_end(sentence)
        rows = [self._features[sentence] for sentence in sentences]
        while len(self._features) > _CACHED_SENTENCES:
            self._features.popitem(last=False)
        return rows
