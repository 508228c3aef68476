"""OWL-ViT on a picture: a box for each of its patches, and what that box may hold."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_convert

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.modeling.encoders.runtime import PublicModel

_GREY = 128


class Owl(PublicModel):
    """It was trained on padded pictures, so a small one stands in the corner of its canvas.

    The padding is then left out: at 320 pixels of 768, that is five sixths of the work.
    """

    def __init__(self, name: str, runtime: str = "pytorch") -> None:
        super().__init__(name, partial(_load, name), runtime)
        if self.config.get("model_type") != "owlvit":
            raise InputError(f"{name!r} is not an OWL-ViT model.")

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        """Returns: [len(texts), D], unit vectors."""
        from transformers import AutoTokenizer

        tokenizer, model = load_pretrained(AutoTokenizer, self.name), self.module.owlvit
        tokens = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        tokens = tokens.to(self.device)
        return F.normalize(model.text_projection(model.text_model(**tokens).pooler_output))

    def detect(self, picture: np.ndarray, texts: Tensor, side: int) -> tuple[Tensor, Tensor]:
        """From uint8 RGB [h, w, 3] and [C, D] to boxes [Q, 4], in its shares, and logits [Q, C].

        Args:
            side: In pixels, of the square that the picture is scaled to fit.
        """
        scale = side / max(picture.shape[:2])
        width, height = size = [max(1, round(each * scale)) for each in picture.shape[1::-1]]
        square = np.full((side, side, 3), _GREY, np.uint8)
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        square[:height, :width] = cv2.resize(picture, size, interpolation=method)
        pixels = torch.from_numpy(square).permute(2, 0, 1)[None].float()
        offsets, embeddings, shift, gain = (each[0].cpu() for each in self.run(_patches, pixels))
        canvas, patch, grid = self._anchors
        anchors = grid[: side // patch, : side // patch].flatten(0, 1)
        boxes = box_convert((offsets + anchors).sigmoid(), "cxcywh", "xyxy")
        boxes = (boxes * canvas / torch.tensor(size * 2)).clamp(0, 1)
        return boxes, (F.normalize(embeddings) @ texts.T + shift) * (F.elu(gain) + 1)

    @cached_property
    def _anchors(self) -> tuple[int, int, Tensor]:
        """The canvas's and a patch's side, and the logits [n, n, 4] of each patch's first box."""
        canvas, patch, logits = self.facts(_canvas)
        return canvas, patch, torch.tensor(logits).unflatten(0, (canvas // patch, -1))


def _load(name: str) -> Any:
    from transformers import OwlViTForObjectDetection

    return load_pretrained(OwlViTForObjectDetection, name)


def _canvas(owl: Owl) -> list[Any]:
    vision = owl.module.config.vision_config
    return [vision.image_size, vision.patch_size, owl.module.box_bias.tolist()]


def _patches(model: Any, pixels: Tensor) -> list[Tensor]:
    from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    tower, head = model.owlvit.vision_model, model.class_head
    mean, std = 255 * pixels.new_tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None]
    patches = tower.embeddings.patch_embedding((pixels - mean) / std).permute(0, 2, 3, 1)
    places, count = tower.embeddings.position_embedding.weight, patches.shape[1]
    corner = places[1:].unflatten(0, (model.num_patches_height, -1))[:count, :count]
    first = (tower.embeddings.class_embedding + places[0])[None, None]
    x = tower.pre_layernorm(torch.cat([first, (patches + corner).flatten(1, 2)], 1))
    x = tower.post_layernorm(tower.encoder(x).last_hidden_state)
    x = model.layer_norm(x[:, 1:] * x[:, :1])
    return [model.box_head(x), head.dense0(x), head.logit_shift(x), head.logit_scale(x)]
