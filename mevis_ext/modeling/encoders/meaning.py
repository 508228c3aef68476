"""A sentence encoder's view of short phrases, and of the words in a sentence."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained, optional_json
from mevis_ext.modeling.encoders.runtime import Graph, PublicModel, fast_tokenizer

_MAX_KEPT = 20_000
_MAX_TOKENS = 128
_TABLE = 16  # So many phrases at once are a table of examples, and not a user's words.


class Meanings:
    """A sentence encoder. It is small and reads a few words at a time, so it stays on the CPU."""

    def __init__(self, name: str, runtime: str = "pytorch") -> None:
        """Args: name: a hub id or a folder."""
        self._model = PublicModel(name, partial(_load, name), runtime)
        self._known: dict[str, Tensor] = {}

    @property
    def digest(self) -> str:
        return self._model.digest

    def embed(self, phrases: Sequence[str]) -> Tensor:
        """Returns: [len(phrases), D], unit vectors whose products are similarities."""
        if len(self._known) > _MAX_KEPT:
            self._known.clear()
        if new := sorted(set(phrases) - self._known.keys()):
            if len(phrases) >= _TABLE:
                new, meanings = list(phrases), self._model.table(self._encode, phrases)
            else:
                meanings = self._encode(new)
            self._known.update(zip(new, meanings, strict=True))
        return torch.stack([self._known[phrase] for phrase in phrases])

    def _encode(self, phrases: Sequence[str]) -> Tensor:
        encoded = self._tokenizer.encode_batch(phrases)
        ids, mask = torch.tensor([[each.ids, each.attention_mask] for each in encoded]).unbind(1)
        return self._model.run(self._pool, ids, mask, free=[(0, 1)] * 2, exact=True)[0]

    @cached_property
    def _pool(self) -> Graph:
        return _first_state if self._model.facts(_pooling) == "cls" else _mean_state

    @cached_property
    def _tokenizer(self) -> Any:
        return fast_tokenizer(self._model, _MAX_TOKENS)


class WordStates:
    """Each word in its context: the encoder's middle layer, which knows grammar, and its last."""

    def __init__(self, name: str, runtime: str = "pytorch") -> None:
        self._model = PublicModel(name, partial(_load, name), runtime)
        self.width = 2 * self._model.config["hidden_size"]

    @property
    def digest(self) -> str:
        return self._model.digest

    def embed(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Returns: [len(sentences), the most words, width], with zeros for padding."""
        encoded = self._tokenizer.encode_batch(sentences, is_pretokenized=True)
        ids, mask = torch.tensor([[each.ids, each.attention_mask] for each in encoded]).unbind(1)
        (states,) = self._model.run(_token_states, ids, mask, free=[(0, 1)] * 2, exact=True)
        words = torch.tensor([[-1 if at is None else at for at in e.word_ids] for e in encoded])
        pieces = (words[:, None] == torch.arange(max(map(len, sentences)))[:, None]).float()
        return pieces @ states / pieces.sum(2, keepdim=True).clamp(min=1)

    def vocabulary(self) -> list[str]:
        """The whole words that the encoder knows."""
        return [w for w in self._tokenizer.get_vocab() if w.isascii() and w.isalpha() and w[2:]]

    @cached_property
    def _tokenizer(self) -> Any:
        return fast_tokenizer(self._model, _MAX_TOKENS)


def _load(name: str) -> Any:
    from transformers import AutoModel

    # Other kinds of attention leave the mask out of a trace whose example has no padding.
    return load_pretrained(AutoModel, name, attn_implementation="eager")


def _pooling(model: PublicModel) -> str:
    """As Sentence Transformers reads it: "cls" or "mean", which is also that of a bare encoder."""
    read = partial(optional_json, model.name, may_be_out_of_reach=True)
    steps: list[str] = []
    for module in read("modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            options = read(f"{module['path']}/config.json")
            flags = [key for key, on in options.items() if key.startswith("pooling_mode_") and on]
            steps += [str(options["pooling_mode"])] if "pooling_mode" in options else flags
        elif kind not in ("Transformer", "Normalize"):
            steps.append(kind)
    if steps in (["cls"], ["pooling_mode_cls_token"]):
        return "cls"
    if steps in ([], ["mean"], ["pooling_mode_mean_tokens"]):
        return "mean"
    raise InputError(
        f"the sentence encoder {model.name!r} ends in {' and '.join(steps)}. Use one that gives "
        "the mean of its tokens, or its first token."
    )


def _token_states(model: Any, ids: Tensor, mask: Tensor) -> list[Tensor]:
    layers = model(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
    chosen = layers[len(layers) // 2], layers[-1]
    return [torch.cat([nn.functional.layer_norm(x, x.shape[-1:]) for x in chosen], dim=2)]


def _mean_state(model: Any, ids: Tensor, mask: Tensor) -> list[Tensor]:
    states = model(input_ids=ids, attention_mask=mask).last_hidden_state
    return [nn.functional.normalize((states * mask[..., None]).sum(1))]


def _first_state(model: Any, ids: Tensor, mask: Tensor) -> list[Tensor]:
    states = model(input_ids=ids, attention_mask=mask).last_hidden_state
    return [nn.functional.normalize(states[:, 0])]
