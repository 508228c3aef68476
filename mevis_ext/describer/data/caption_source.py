"""Samples from caption records, through `CaptionDataset`."""

import os
from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import CLIPImageProcessor

from mevis_ext.common.errors import InputError
from mevis_ext.data.multimodal import IGNORE_INDEX
from mevis_ext.data.multimodal.caption_dataset import (
    DEFAULT_IMAGE_PATCH_TOKEN,
    CaptionDataset,
    CaptionRecord,
    is_prompt,
)
from mevis_ext.describer.data.batch import Sample, SampleShape


class CaptionSource:
    """Each picture is one crop, squeezed to a square."""

    def __init__(self, names: str, tokenizer: Any, shape: SampleShape) -> None:
        """Args: names: Those in `CONVERSATION_DATA`, joined by "+"."""
        square = {"height": shape.crop_size, "width": shape.crop_size}
        # The model scales and normalises the pixels, whichever source they come from.
        unscaled = {"do_center_crop": False, "do_rescale": False, "do_normalize": False}
        settings = {
            "image_token_len": shape.tokens_per_crop,
            "use_im_start_end": True,
            "image_aspect_ratio": "square",
            "image_processor": CLIPImageProcessor(size=square, crop_size=square, **unscaled),
            "image_processor_high": _unused_view,
        }
        tokenizer.model_max_length = shape.max_length
        self.shape = shape
        self.dataset = CaptionDataset(names, tokenizer, settings, random_state=None)
        for record in self.dataset.records:
            _check(record)

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> Sample:
        record, item = self.dataset.records[index], self.dataset[index]
        sample = self._sample(record.name, item["input_ids"], item["labels"], item["image"][0])
        if record.image is None:
            return sample
        if (sample.labels == IGNORE_INDEX).all():
            raise self.shape.too_long(record.name)
        answers = [turn["value"] for turn in record.turns if not is_prompt(turn)]
        return replace(sample, references=tuple(answers[:1]))

    def question(self, name: str, image: Image.Image) -> Sample:
        """A sample of any picture, with an empty answer."""
        turns = self.dataset.multimodal_processor([[{"from": "human", "value": ""}]])
        tokens = self.dataset.token_processor(turns)
        crop, _ = self.dataset.image_processor(image)
        return self._sample(name, tokens["input_ids"][0], tokens["labels"][0], crop)

    def _sample(self, name: str, input_ids: Tensor, labels: Tensor, crop: Tensor) -> Sample:
        # A later `<image>` shows the same picture again. In an answer, it is not to be predicted.
        is_patch = input_ids == self.dataset.im_patch_token
        positions = is_patch.nonzero().view(-1, self.shape.tokens_per_crop)
        crops = crop.to(torch.uint8).expand(len(positions), -1, -1, -1)
        return Sample(name, input_ids, labels.masked_fill(is_patch, IGNORE_INDEX), crops, positions)


def _unused_view(image: Image.Image) -> Tensor:
    return torch.empty(0)


def _check(record: CaptionRecord) -> None:
    """Finds before training what would otherwise stop it hours later."""
    if record.image is not None and not os.path.isfile(record.image):
        raise InputError(f"{record.name}: its image {record.image} does not exist.")
    if record.image is not None and not is_prompt(record.turns[0]):
        raise InputError(f"{record.name}: its first turn stands for the image, so must be 'human'.")
    if all(is_prompt(turn) for turn in record.turns):
        raise InputError(f"{record.name} has no answer to learn from: every turn is 'human'.")
    if any(DEFAULT_IMAGE_PATCH_TOKEN in turn["value"] for turn in record.turns):
        raise InputError(
            f"{record.name} holds {DEFAULT_IMAGE_PATCH_TOKEN}, which stands for pixels."
        )
