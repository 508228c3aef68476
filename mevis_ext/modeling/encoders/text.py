"""A text encoder's word features, with each word's cue."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.language.cues import Cue, token_cues
from mevis_ext.language.tokens import TOKENIZER, Tokenized, load_tokenizer, tokenize
from mevis_ext.modeling.encoders.frozen import Frozen
from mevis_ext.modeling.precision import full_precision

Ids = tuple[int, ...]

_KEY = "MODEL.MOTION_SELECTOR"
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

    def __init__(self, name: str, frozen: bool = True, tokenizer: str = "") -> None:
        """Args: tokenizer: By hub id or folder. By default, the encoder's own."""
        super().__init__()
        model = _load_encoder(name)
        self.tokenizer = tokenizer or _own_tokenizer(name, model.config)
        vocabulary = load_tokenizer(self.tokenizer).get_vocab()
        if max(vocabulary.values()) >= model.config.vocab_size:
            raise InputError(
                f"{_KEY}.TEXT_ENCODER {name!r} knows {model.config.vocab_size:,} tokens, but the "
                f"tokenizer of {self.tokenizer!r} has {len(vocabulary):,}."
            )
        self._reads_mappers_ids = vocabulary == load_tokenizer(TOKENIZER).get_vocab()
        self.feature_dim = 2 * model.config.hidden_size
        self.model = Frozen(model) if frozen else model
        self._features: OrderedDict[Ids, Tensor] = OrderedDict()
        self.register_buffer("mean", torch.zeros(self.feature_dim))
        self.register_buffer("std", torch.ones(self.feature_dim))
        tokens = [tokenize(each, self.tokenizer) for each in _CALIBRATION]
        is_word = torch.tensor([end > 0 for each in tokens for _, end in each.spans])
        with torch.no_grad():
            sample = torch.cat(self._encode([each.ids for each in tokens]))[is_word]
        self.mean, self.std = sample.mean(0), sample.std(0).clamp(min=1e-3)

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return self.model.parameters()

    def forward(self, sentences: Sequence[str]) -> Words:
        device, (ids, all_cues) = self.mean.device, zip(*map(self._read, sentences), strict=True)
        rows = self._recall(ids) if isinstance(self.model, Frozen) else self._encode(ids)
        features = (pad_sequence(rows, batch_first=True).to(device).float() - self.mean) / self.std
        cues = pad_sequence(list(map(torch.tensor, all_cues)), True, -1).to(device)
        return Words(features, cues.clamp(min=0), cues < 0)

    def _read(self, sentence: str) -> tuple[Ids, tuple[Cue, ...]]:
        """Where a mapper has changed RoBERTa's ids, another encoder gets the text they spell."""
        if isinstance(sentence, Tokenized):
            ids, sentence = sentence.ids, load_tokenizer(TOKENIZER).decode(list(sentence.ids))
            if self._reads_mappers_ids and ids != tokenize(sentence).ids:  # Masked ones, say.
                return ids, (Cue.NONE,) * len(ids)
        return tokenize(sentence, self.tokenizer).ids, token_cues(sentence, self.tokenizer)

    def _encode(self, sentences: Sequence[Ids]) -> list[Tensor]:
        """Returns: for each sentence, [tokens, F]."""
        lengths, device = list(map(len, sentences)), self.mean.device
        ids = pad_sequence([torch.tensor(each) for each in sentences], True).to(device)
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


def _load_encoder(name: str) -> Any:
    from transformers import MODEL_MAPPING, AutoConfig, AutoModel

    config = load_pretrained(AutoConfig, name)
    # An unused pooler would keep DistributedDataParallel waiting for its gradient.
    kind, option = MODEL_MAPPING.get(type(config), object), "add_pooling_layer"
    options = {option: False} if option in signature(kind).parameters else {}
    model = load_pretrained(AutoModel, name, **options)
    model = model.get_encoder() if config.is_encoder_decoder else model
    model = getattr(model, "text_model", model)  # Of CLIP and SigLIP.
    if not hasattr(model.config, "vocab_size"):
        raise InputError(f"{_KEY}.TEXT_ENCODER: {name!r} is a {config.model_type}, not for text.")
    return model


def _own_tokenizer(name: str, config: Any) -> str:
    try:
        load_tokenizer(name)
    except InputError as error:
        if config.model_type == "roberta" and config.vocab_size == 50265:
            return TOKENIZER  # `save_pretrained` of a RoBERTa leaves it out.
        raise InputError(f"{error}. {_KEY}.TOKENIZER can name one from elsewhere.") from error
    return name
