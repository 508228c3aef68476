"""SigLIP: how well a picture and a text go together."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional as F

from mevis_ext.common.cache import Cache, digest, result_cache
from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.config.quality import quality_of
from mevis_ext.modeling.encoders.runtime import PublicModel, fast_tokenizer

_WORD_TABLE = "text_model.embeddings.token_embedding.weight"
_MAX_KEPT = 5000
_TEXTS_PER_BATCH = 8
_PICTURES_PER_BATCH = 32


class ImageText(PublicModel):
    """Embeddings are unit vectors on the CPU."""

    def __init__(
        self, name: str, runtime: str = "pytorch", cache: Cache | None = None, scale: float = 1.0
    ) -> None:
        """Args: scale: the most that it sees a picture at, as a share of its own size."""
        super().__init__(name, partial(_load, name), runtime)
        if self.config.get("model_type") != "siglip":
            raise InputError(f"{name!r} is not a SigLIP or SigLIP 2 model of one image size.")
        self.cache, self._scale = cache, scale
        self._texts: dict[str, Tensor] = {}

    @staticmethod
    def arguments(cfg: CfgNode) -> dict[str, Any]:
        return {
            "name": cfg.MODEL.IMAGE_TEXT.MODEL,
            "runtime": cfg.MODEL.RUNTIME,
            "cache": result_cache(cfg),
            "scale": quality_of(cfg).scale,
        }

    @cached_property
    def sizes(self) -> dict[str, Any]:
        return self.facts(_sizes)

    def logits(self, images: Tensor, texts: Tensor) -> Tensor:
        """[N, D] and [M, D] to [N, M], the log-odds that each text is each picture's caption."""
        return images @ texts.T * self.sizes["scale"] + self.sizes["bias"]

    def embed_images(self, pictures: Sequence[np.ndarray], scale: float = 1.0) -> list[Tensor]:
        """Square pictures, uint8 RGB [s, s, 3], each to [D]. A lower `scale` is quicker."""
        patch = self.sizes["patch"]
        side = round(min(scale, self._scale) * (self.sizes["image"] // patch)) * patch
        keys = [digest(self.digest, side, each) for each in pictures]
        stored = {key: self.cache and self.cache.get_tensors("appearance", key) for key in keys}
        found = {key: each["embedding"] for key, each in stored.items() if each}
        new = [(key, each) for key, each in zip(keys, pictures, strict=True) if key not in found]
        size = 1 if self.is_converted else _PICTURES_PER_BATCH
        for batch in (new[first : first + size] for first in range(0, len(new), size)):
            pixels = torch.from_numpy(np.stack([_resized(each, side) for _, each in batch]))
            (embeddings,) = self.run(_image, pixels.permute(0, 3, 1, 2).float(), side=side)
            for (key, _), embedding in zip(batch, embeddings.cpu(), strict=True):
                found[key] = embedding
                if self.cache:
                    self.cache.put_tensors("appearance", key, {"embedding": embedding})
        return [found[key] for key in keys]

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        """Returns: [len(texts), D]."""
        if len(self._texts) > _MAX_KEPT:
            self._texts.clear()
        keys = {text: digest(self.digest, text) for text in texts if text not in self._texts}
        for text, key in keys.items():
            if self.cache and (stored := self.cache.get_tensors("appearance", key)):
                self._texts[text] = stored["embedding"]
        if new := [text for text in keys if text not in self._texts]:
            for text, embedding in zip(new, self.encode_texts(new), strict=True):
                self._texts[text] = embedding
                if self.cache:
                    self.cache.put_tensors("appearance", keys[text], {"embedding": embedding})
        return torch.stack([self._texts[text] for text in texts])

    def encode_texts(self, texts: Sequence[str]) -> Tensor:
        """As `embed_texts`, and nothing is kept."""
        ids = torch.tensor([self._tokenizer.encode(text.lower()).ids for text in texts])
        batches = (self._words(each) for each in ids.split(_TEXTS_PER_BATCH))
        return torch.cat([self.run(_text, each, free=[(0,)])[0].cpu() for each in batches])

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = fast_tokenizer(self, self.sizes["text"])
        tokenizer.enable_padding(**tokenizer.padding | {"length": self.sizes["text"]})
        return tokenizer

    def _words(self, ids: Tensor) -> Tensor:
        """The word table is half of the model, so its rows are read from the file."""
        for path in self.folder.glob("*.safetensors"):
            with safe_open(path, "pt") as file:
                if _WORD_TABLE in file.keys():  # noqa: SIM118
                    table, (distinct, rows) = file.get_slice(_WORD_TABLE), ids.unique(True, True)
                    return torch.cat([table[i : i + 1] for i in distinct.tolist()])[rows].float()
        return self.module.get_parameter(_WORD_TABLE)[ids]


def _resized(picture: np.ndarray, side: int) -> np.ndarray:
    method = cv2.INTER_AREA if len(picture) > side else cv2.INTER_CUBIC
    return cv2.resize(picture, (side, side), interpolation=method)


def _load(name: str) -> Any:
    from transformers import AutoModel

    return load_pretrained(AutoModel, name)


def _sizes(owner: ImageText) -> dict[str, Any]:
    model = owner.module
    return {
        "scale": model.logit_scale.exp().item(),
        "bias": model.logit_bias.item(),
        "image": model.config.vision_config.image_size,
        "patch": model.config.vision_config.patch_size,
        "text": model.config.text_config.max_position_embeddings,
    }


def _image(model: Any, pixels: Tensor, *, side: int) -> list[Tensor]:
    tower = model.vision_model
    own = tower.embeddings
    count = own.image_size // own.patch_size
    places = own.position_embedding.weight.T.reshape(1, -1, count, count)
    places = F.interpolate(places, side // own.patch_size, mode="bicubic")
    x = (own.patch_embedding(pixels / 127.5 - 1) + places).flatten(2).transpose(1, 2)
    return [F.normalize(tower.head(tower.post_layernorm(tower.encoder(x).last_hidden_state)))]


def _text(model: Any, words: Tensor) -> list[Tensor]:
    tower = model.text_model
    x = tower.encoder(words + tower.embeddings.position_embedding.weight).last_hidden_state
    return [F.normalize(tower.head(tower.final_layer_norm(x[:, -1])))]
