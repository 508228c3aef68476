"""Molmo's multi-crop image preprocessor: a global view, then overlapping tiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from mevis_ext.data.multimodal import IGNORE_INDEX

_CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
_CLIP_STD = (0.26862954, 0.26130258, 0.27577711)


def select_tiling(h: int, w: int, patch_size: int, max_num_patches: int) -> tuple[int, int]:
    """The rows and columns of tiles that cover `h` by `w` with the least scaling.

    An image is shrunk only if no tiling covers it.

    Args:
        patch_size: The stride between tiles, in pixels.
        max_num_patches: The most tiles.
    """
    tilings = [
        (rows, count // rows)
        for count in range(1, max_num_patches + 1)
        for rows in range(1, count + 1)
        if count % rows == 0
    ]
    scales = (np.array(tilings, np.float32) * patch_size / np.array([h, w], np.float32)).min(1)
    if (scales < 1).all():
        return tilings[scales.argmax()]
    return tilings[np.where(scales < 1, np.inf, scales).argmin()]


@dataclass(frozen=True)
class MultiCrop:
    """One image as N crops of P by P patches, which the model pools to T by T cells.

    Attributes:
        patches: float32 [N, P * P, 3 * d * d]. The global view comes first.
        grids: The rows and columns of cells in the global grid, and in the tiled one.
        cells: int64 [N, T * T], the place that each cell feeds, counting along the rows of both
            grids in turn. -100 where a neighbouring tile feeds it instead.
        masks: float32 [N, P * P], each patch's share of real pixels. The tiles come first here,
            and a row of -1 last, because Molmo's weights were trained with that offset.
    """

    patches: Tensor
    grids: tuple[tuple[int, int], tuple[int, int]]
    cells: Tensor
    masks: Tensor


@dataclass
class MolmoImageProcessor:
    """
    Attributes:
        max_crops: The most tiles, besides the global view.
        overlap_margins: A tile's leading and trailing margins, in patches.
        base_image_input_size: A crop's height and width in pixels, or one number for both.
        image_token_length_w, image_token_length_h: Cells along a crop's sides: half its patches.
        image_patch_size: A patch's side, in pixels.
        image_padding_mask: Whether the processor returns `image_masks`.
        image_mean, image_std: For `do_normalize`. By default, CLIP's.
    """

    max_crops: int = 12
    overlap_margins: Sequence[int] = (4, 4)
    base_image_input_size: Sequence[int] = (336, 336)
    image_token_length_w: int = 12
    image_token_length_h: int = 12
    image_patch_size: int = 14
    image_padding_mask: bool = True
    do_normalize: bool = True
    image_mean: Sequence[float] | None = None
    image_std: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.base_image_input_size, int):
            self.base_image_input_size = (self.base_image_input_size,) * 2
        self.image_mean = _CLIP_MEAN if self.image_mean is None else self.image_mean
        self.image_std = _CLIP_STD if self.image_std is None else self.image_std
        self._check_geometry()

    def preprocess(self, image: Any) -> MultiCrop:
        """Args: image: A PIL image, or an [H, W, 3] array on the scale of 0 to 255."""
        self._check_geometry()
        pixels = _to_pixels(image)
        side = self.base_image_input_size[0]
        overlap = sum(self.overlap_margins) * self.image_patch_size
        stride = side - overlap
        height, width = (max(length - overlap, 1) for length in pixels.shape[1:])
        rows, columns = select_tiling(height, width, stride, self.max_crops)

        overview, _ = _fit(pixels, side, side)
        canvas, is_real = _fit(pixels, rows * stride + overlap, columns * stride + overlap)
        crops = torch.cat([overview[None], _tiles(canvas, side, stride)])
        if self.do_normalize:
            mean, std = (
                torch.tensor(values, dtype=torch.float32).view(-1, 1, 1)
                for values in (self.image_mean, self.image_std)
            )
            crops = (crops - mean) / std
        masks = F.avg_pool2d(_tiles(is_real, side, stride), self.image_patch_size).flatten(1)

        length = self.image_token_length_h
        cells, grid = self._tile_cells(rows, columns)
        return MultiCrop(
            patches=_to_patches(crops, self.image_patch_size),
            grids=((length, length), grid),
            cells=torch.cat([torch.arange(length**2)[None], cells]),
            masks=F.pad(masks, (0, 0, 0, 1), value=-1),
        )

    def to_crops(self, patches: Tensor) -> Tensor:
        """Puts [N, P * P, 3 * d * d] patches together again, as [N, 3, S, S]."""
        side, patch = self.base_image_input_size[0], self.image_patch_size
        split = patches.view(-1, side // patch, side // patch, patch, patch, 3)
        return split.permute(0, 5, 1, 3, 2, 4).reshape(-1, 3, side, side)

    def _tile_cells(self, rows: int, columns: int) -> tuple[Tensor, tuple[int, int]]:
        """The tiles' part of `MultiCrop.cells`, and the size of their grid."""
        (ys, height), (xs, width) = self._places_along(rows), self._places_along(columns)
        ys, xs = ys[:, None, :, None], xs[None, :, None, :]
        places = self.image_token_length_h**2 + ys * width + xs
        places = places.masked_fill((ys < 0) | (xs < 0), IGNORE_INDEX)
        return places.reshape(rows * columns, -1), (height, width)

    def _places_along(self, tiles: int) -> tuple[Tensor, int]:
        """Along one side: each cell's place as [tiles, T], -1 if dropped; and how many places."""
        length = self.image_token_length_h
        leading, trailing = (margin // 2 for margin in self.overlap_margins)
        step = length - leading - trailing
        places = torch.arange(tiles)[:, None] * step + torch.arange(length)
        places[1:, :leading] = -1
        places[:-1, length - trailing :] = -1
        return places, tiles * step + leading + trailing

    def _check_geometry(self) -> None:
        size, patch, margins = (
            self.base_image_input_size,
            self.image_patch_size,
            self.overlap_margins,
        )
        if len(size) != 2 or size[0] != size[1]:
            raise ValueError(f"crops must be square, but base_image_input_size is {size}.")
        if patch < 1 or size[0] < 1 or size[0] % (2 * patch):
            raise ValueError(f"a crop of {size[0]} must be an even number of patches of {patch}.")
        patches = size[0] // patch
        if len(margins) != 2 or any(margin < 0 or margin % 2 for margin in margins):
            raise ValueError(f"overlap_margins must be two even numbers, not {margins}.")
        if sum(margins) >= patches:
            raise ValueError(f"overlap_margins of {margins} leave none of {patches} patches.")
        if {self.image_token_length_h, self.image_token_length_w} != {patches // 2}:
            raise ValueError(
                f"image_token_length_h and image_token_length_w must both be {patches // 2}, "
                "half the patches along a crop."
            )
        if self.max_crops < 1:
            raise ValueError(f"max_crops is {self.max_crops}; it must be 1 or more.")


def _to_pixels(image: Any) -> Tensor:
    """Returns: float32 [3, H, W], from 0 to 1."""
    if isinstance(image, Image.Image):
        image = ImageOps.exif_transpose(image).convert("RGB")
    array = np.asarray(image)
    if array.ndim != 3 or array.shape[2] != 3 or array.size == 0:
        raise ValueError(f"an image must be a PIL image or an [H, W, 3] array, not {array.shape}.")
    if not 0 <= array.min() <= array.max() <= 255:
        raise ValueError("an image's values must lie between 0 and 255.")
    return torch.from_numpy(array.astype(np.uint8, order="C")).permute(2, 0, 1) / 255


def _fit(pixels: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """Returns: The image centred on zeros, [3, height, width], and 1 where it lies, [1, ...]."""
    # In float32, as Molmo has it, although that can leave a side one pixel short.
    size = np.array(pixels.shape[1:], np.float32)
    scale = (np.array([height, width], np.float32) / size).min()
    new_height, new_width = (max(int(length), 1) for length in size * scale)
    resized = F.interpolate(pixels[None], (new_height, new_width), mode="bilinear", antialias=True)
    top, left = (height - new_height) // 2, (width - new_width) // 2
    padding = (left, width - new_width - left, top, height - new_height - top)
    return F.pad(resized[0].clamp(0, 1), padding), F.pad(torch.ones_like(resized[0, :1]), padding)


def _tiles(canvas: Tensor, side: int, stride: int) -> Tensor:
    """[C, H, W] to [tiles, C, side, side], row by row."""
    windows = canvas.unfold(1, side, stride).unfold(2, side, stride)
    return windows.flatten(1, 2).transpose(0, 1)


def _to_patches(crops: Tensor, patch: int) -> Tensor:
    """[N, 3, S, S] to [N, P * P, 3 * d * d], each patch by pixel row, pixel column, channel."""
    count = crops.shape[-1] // patch
    split = crops.reshape(-1, 3, count, patch, count, patch)
    return split.permute(0, 2, 4, 3, 5, 1).reshape(len(crops), count**2, -1)
