"""RoBERTa's word features, with each word's cue."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.language.cues import cues_of_ids, token_cues
from mevis_ext.language.tokens import Tokenized, token_ids
from mevis_ext.modeling.encoders.frozen import Frozen
from mevis_ext.modeling.precision import full_precision

Ids = tuple[int, ...]

_PAD = 1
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
        self._features: OrderedDict[Ids, Tensor] = OrderedDict()
        self.register_buffer("mean", torch.zeros(self.feature_dim))
        self.register_buffer("std", torch.ones(self.feature_dim))
        calibration = list(map(token_ids, _CALIBRATION))
        with torch.no_grad():
            sample = torch.cat([tokens[1:-1] for tokens in self._encode(calibration)])
        self.mean, self.std = sample.mean(0), sample.std(0).clamp(min=1e-3)

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return self.model.parameters()

    def forward(self, sentences: Sequence[str]) -> Words:
        device, ids = self.mean.device, list(map(token_ids, sentences))
        rows = self._recall(ids) if isinstance(self.model, Frozen) else self._encode(ids)
        features = (pad_sequence(rows, batch_first=True).to(device).float() - self.mean) / self.std
        cues = pad_sequence(
            [
                torch.tensor(cues_of_ids(own) if isinstance(text, Tokenized) else token_cues(text))
                for text, own in zip(sentences, ids, strict=True)
            ],
            batch_first=True,
            padding_value=-1,
        ).to(device)
        return Words(features, cues.clamp(min=0), cues < 0)

    def _encode(self, sentences: Sequence[Ids]) -> list[Tensor]:
        """Returns: for each sentence, [tokens, F]."""
        lengths, device = list(map(len, sentences)), self.mean.device
        ids = pad_sequence([torch.tensor(each) for each in sentences], True, _PAD).to(device)
        mask = pad_sequence([ids.new_ones(length) for length in lengths], True)
        states = self.model(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        features = torch.cat([states[0], states[-1]], dim=2)
        return [row[:length] for row, length in zip(features, lengths, strict=True)]

    def _recall(self, sentences: Sequence[Ids]) -> list[Tensor]:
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
