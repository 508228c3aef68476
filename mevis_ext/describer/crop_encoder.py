"""The describer's frozen vision encoder."""

import hashlib
import inspect

import torch
from torch import Tensor, nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.pretrained import load_pretrained
from mevis_ext.modeling.encoders.frozen import Frozen

_CROPS_AT_ONCE = 32


class CropEncoder(nn.Module):
    """A vision transformer's patch features, pooled to a grid of cells. Nothing in it learns."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, crop_size: int, cells: int, cache_bytes: int = 0) -> None:
        """
        Args:
            name: A hub id or a folder.
            cache_bytes: Features are kept, by their crops' content, until they fill this.
        """
        from transformers import AutoImageProcessor, AutoModel

        super().__init__()
        model = load_pretrained(AutoModel, name)
        model = getattr(model, "vision_model", model)  # CLIP and SigLIP come with a text tower.
        patch_size = getattr(model.config, "patch_size", None)
        if not isinstance(patch_size, int) or not hasattr(model.config, "num_hidden_layers"):
            raise InputError(f"the vision encoder {name!r} is not a plain vision transformer.")
        if crop_size % patch_size or cells > crop_size // patch_size:
            raise InputError(
                f"MODEL.DESCRIBER.CROP_SIZE ({crop_size}) must be a whole number of patches of "
                f"{name!r} ({patch_size} pixels), and at least CROP_CELLS ({cells}) of them."
            )
        self.model = Frozen(model)
        self.width: int = model.config.hidden_size
        self.patches, self.cells = crop_size // patch_size, cells
        resizes = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resizes else {}
        processor = load_pretrained(AutoImageProcessor, name)
        for key, values in (("mean", processor.image_mean), ("std", processor.image_std)):
            self.register_buffer(key, 255 * torch.tensor(values).view(-1, 1, 1), persistent=False)
        self._cache: dict[bytes, Tensor] = {}
        self._cache_size = cache_bytes // (4 * cells**2 * self.width)

    @torch.no_grad()
    def forward(self, crops: Tensor) -> Tensor:
        """uint8 RGB [N, 3, S, S] to float32 [N, cells * cells, width], row by row."""
        keys = [hashlib.sha1(crop.numpy().data).digest() for crop in crops.cpu().contiguous()]
        features = self.mean.new_empty(len(crops), self.cells**2, self.width)
        if known := [row for row, key in enumerate(keys) if key in self._cache]:
            features[known] = torch.stack([self._cache[keys[row]] for row in known]).to(features)
        new = [row for row, key in enumerate(keys) if key not in self._cache]
        for start in range(0, len(new), _CROPS_AT_ONCE):
            rows = new[start : start + _CROPS_AT_ONCE]
            features[rows] = self._encode(crops[rows]).to(features)
        for row in new[: self._cache_size - len(self._cache)]:
            self._cache[keys[row]] = features[row].to("cpu", copy=True)
        return features

    def _encode(self, crops: Tensor) -> Tensor:
        pixels = (crops.to(self.mean.device) - self.mean) / self.std
        tokens = self.model(pixel_values=pixels, **self._options).last_hidden_state
        # Class and register tokens come before the patches.
        grid = tokens[:, -(self.patches**2) :].mT.unflatten(2, (self.patches, self.patches))
        return nn.functional.adaptive_avg_pool2d(grid, self.cells).flatten(2).mT
