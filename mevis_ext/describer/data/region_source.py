"""Samples from SBU regions, through the builder and the Molmo processor."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.data.multimodal import IGNORE_INDEX
from mevis_ext.data.multimodal.molmo_processor import MolmoImageProcessor, MolmoProcessor
from mevis_ext.data.multimodal.reading import read_image
from mevis_ext.describer.data.batch import Sample, SampleShape

_QUESTION = "Describe."


class RegionPrompter:
    """Shows a picture as a global view and tiles."""

    @configurable
    def __init__(self, *, tokenizer: Any, shape: SampleShape, max_tiles: int, margin: int) -> None:
        """Args: margin: The cells on each side that a tile shares with its neighbour."""
        # Molmo pools two patches to a cell. Its patches are put together again as crops, so
        # they need not be the size of the encoder's.
        patch_size, rest = divmod(shape.crop_size, 2 * shape.crop_cells)
        if rest or not 0 <= 2 * margin < shape.crop_cells:
            raise InputError(
                f"tiles need MODEL.DESCRIBER.CROP_CELLS ({shape.crop_cells}) to divide half of "
                f"CROP_SIZE ({shape.crop_size}), and to be over twice INPUT.TILE_MARGIN ({margin})."
            )
        images = MolmoImageProcessor(
            max_crops=max_tiles,
            overlap_margins=(2 * margin, 2 * margin),
            base_image_input_size=(shape.crop_size, shape.crop_size),
            image_token_length_w=shape.crop_cells,
            image_token_length_h=shape.crop_cells,
            image_patch_size=patch_size,
            image_padding_mask=False,
            do_normalize=False,
        )
        self.processor, self.shape = MolmoProcessor(images, tokenizer), shape

    @classmethod
    def from_config(cls, cfg: CfgNode, tokenizer: Any) -> dict[str, Any]:
        return {
            "tokenizer": tokenizer,
            "shape": SampleShape.from_config(cfg),
            "max_tiles": cfg.INPUT.MAX_TILES,
            "margin": cfg.INPUT.TILE_MARGIN,
        }

    def sample(self, name: str, image: Image.Image, caption: str = "") -> Sample:
        tokenizer, limit = self.processor.tokenizer, self.shape.max_length
        inputs = self.processor.process(_QUESTION, image)
        prompt = inputs["input_ids"]
        if len(prompt) >= limit:
            raise self.shape.too_long(name)
        # The name of a special token in a caption stays text.
        as_text = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        words = tokenizer.encode(" " + " ".join(caption.split()), **as_text)
        answer = torch.tensor([*words, tokenizer.eos_token_id])
        crops = self.processor.image_processor.to_crops(inputs["images"])
        return Sample(
            name=name,
            input_ids=torch.cat([prompt, answer])[:limit],
            labels=torch.cat([torch.full_like(prompt, IGNORE_INDEX), answer])[:limit],
            crops=(crops * 255).round().to(torch.uint8),
            positions=inputs["image_input_idx"].long(),
            references=(caption,),
        )


class RegionSource:
    def __init__(self, rows: Any, prompter: RegionPrompter) -> None:
        """Args: rows: The builder's, with `image` left undecoded."""
        self.rows, self.prompter = rows, prompter

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Sample:
        row = self.rows[index]
        return self.prompter.sample(
            f"SBU record {row['image_id']} ({row['file_name']})",
            read_image(row["image"]["path"], upright=True),
            row["regions"][0]["phrases"][0],
        )
