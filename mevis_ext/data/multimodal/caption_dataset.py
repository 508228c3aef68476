"""A data set of image-caption conversations, in the format of Vary and LLaVA."""

import random
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.utils.data import Dataset

from mevis_ext.common.checks import naming
from mevis_ext.common.errors import InputError
from mevis_ext.data.multimodal import IGNORE_INDEX
from mevis_ext.data.multimodal.reading import check_image_name, is_text, read_image, read_records

DEFAULT_IMAGE_TOKEN = "<image>"
DEFAULT_IMAGE_PATCH_TOKEN = "<imgpad>"
DEFAULT_IM_START_TOKEN = "<img>"
DEFAULT_IM_END_TOKEN = "</img>"

# name -> {"images": a folder, "annotations": a JSON file}
CONVERSATION_DATA: dict[str, dict[str, Any]] = {}

# Turns, each {"from": speaker, "value": text}.
Conversation: TypeAlias = Sequence[Mapping[str, str]]

_SHORT_SIDE = 224
_LONG_SIDE = 448
_HIGH_SIDE = 1024


@dataclass(frozen=True, slots=True)
class CaptionRecord:
    """
    Attributes:
        name: Its file and its place there, for messages.
        image: The picture's path, if it has one.
    """

    name: str
    image: str | None
    turns: Conversation


class CaptionDataset(Dataset[dict[str, Any]]):
    """An item has `input_ids` and `labels`, int64 [L], and `image` and `image_high`, each a list
    of one tensor: zeros for a record without a picture.
    """

    def __init__(
        self,
        datasets: str,
        tokenizer: Any,
        multimodal_cfg: Mapping[str, Any],
        *,
        random_state: int | None = 0,
    ) -> None:
        """
        Args:
            datasets: Names in `CONVERSATION_DATA`, joined by "+".
            tokenizer: It must already have the patch, start and end tokens.
            multimodal_cfg: `image_token_len`, `use_im_start_end`, `image_aspect_ratio`,
                `image_processor` (CLIP-style) and `image_processor_high` (PIL image to tensor).
            random_state: Seeds the one shuffle. None keeps the files' order.
        """
        self.tokenizer = tokenizer
        self.multimodal_cfg = multimodal_cfg
        self.records = [record for name in datasets.split("+") if name for record in _load(name)]
        if random_state is not None:
            random.Random(random_state).shuffle(self.records)
        self.im_patch_token, self.im_start_token, self.im_end_token = (
            tokenizer.convert_tokens_to_ids(
                [DEFAULT_IMAGE_PATCH_TOKEN, DEFAULT_IM_START_TOKEN, DEFAULT_IM_END_TOKEN]
            )
        )
        adds_bos = tokenizer.encode("a")[0] == tokenizer.bos_token_id != self._encode("a")[0]
        self._opening = [tokenizer.bos_token_id] if adds_bos else []

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> dict[str, Any]:
        record = self.records[index]
        conversations: Sequence[Conversation] = [record.turns]
        if record.image is None:
            size = self.multimodal_cfg["image_processor"].crop_size
            image = torch.zeros(3, size["height"], size["width"])
            image_high = torch.zeros(3, _HIGH_SIDE, _HIGH_SIDE)
        else:
            image, image_high = self.image_processor(read_image(record.image))
            conversations = self.multimodal_processor(conversations)
        with naming(record.name):
            tokens = self.token_processor(conversations)
        return {
            "input_ids": tokens["input_ids"][0],
            "labels": tokens["labels"][0],
            "image": [image],
            "image_high": [image_high],
        }

    def image_processor(self, image: Image.Image) -> tuple[Tensor, Tensor]:
        """Returns: `image` and `image_high`."""
        image_high = self.multimodal_cfg["image_processor_high"](image.copy())
        processor = self.multimodal_cfg["image_processor"]
        aspect = self.multimodal_cfg["image_aspect_ratio"]
        options: dict[str, Any] = {}
        if aspect == "keep":
            ratio = max(image.size) / min(image.size)
            short_side = int(min(_LONG_SIDE / ratio, _SHORT_SIDE))
            options = {"do_center_crop": False, "size": {"shortest_edge": short_side}}
        elif aspect == "pad":
            fill = tuple(int(255 * mean) for mean in processor.image_mean)
            square = (max(image.size), max(image.size))
            image = ImageOps.pad(image.convert("RGB"), square, color=fill, centering=(0, 0))
            options = {"do_center_crop": False, "size": {"shortest_edge": _SHORT_SIDE}}
        processed = processor.preprocess(image, return_tensors="pt", **options)
        return processed["pixel_values"][0], image_high

    def multimodal_processor(self, sources: Sequence[Conversation]) -> list[Conversation]:
        """Copies in which the first turn is an image, and each `<image>` is a block of patches."""
        block = DEFAULT_IMAGE_PATCH_TOKEN * self.multimodal_cfg["image_token_len"]
        if self.multimodal_cfg["use_im_start_end"]:
            block = DEFAULT_IM_START_TOKEN + block + DEFAULT_IM_END_TOKEN
        return [
            [
                {**turn, "value": turn["value"].replace(DEFAULT_IMAGE_TOKEN, block) if i else block}
                for i, turn in enumerate(turns)
            ]
            for turns in sources
        ]

    def token_processor(self, sources: Sequence[Conversation]) -> dict[str, list[Tensor]]:
        """Returns: `input_ids` and `labels`, each one int64 [L] tensor for each conversation."""
        encoded = [self._tokenize(turns) for turns in sources]
        return {
            "input_ids": [torch.tensor(ids) for ids, _ in encoded],
            "labels": [torch.tensor(labels) for _, labels in encoded],
        }

    def _encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _tokenize(self, turns: Conversation) -> tuple[list[int], list[int]]:
        ids, labels = list(self._opening), [IGNORE_INDEX] * len(self._opening)
        for turn in turns:
            tokens = self._encode(turn["value"] + "\n")
            ids += tokens
            labels += [IGNORE_INDEX] * len(tokens) if is_prompt(turn) else tokens
        eos = self.tokenizer.eos_token_id
        last = self.tokenizer.model_max_length - 1
        if len(ids) <= last:
            return [*ids, eos], [*labels, eos]
        if self._breaks_an_image(ids[:last], ids):
            raise InputError(
                f"cutting to the tokenizer's model_max_length, {last + 1}, would break an image of "
                f"{self.multimodal_cfg['image_token_len']} tokens."
            )
        closing = IGNORE_INDEX if labels[last] == IGNORE_INDEX else eos
        return [*ids[:last], eos], [*labels[:last], closing]

    def _breaks_an_image(self, kept: list[int], ids: list[int]) -> bool:
        """Whether `kept` ends inside an image block, or before the only ones that `ids` has."""
        if self.im_patch_token not in ids:
            return False
        patches = kept.count(self.im_patch_token)
        unclosed = kept.count(self.im_start_token) > kept.count(self.im_end_token)
        return unclosed or patches == 0 or patches % self.multimodal_cfg["image_token_len"] != 0


def is_prompt(turn: Mapping[str, str]) -> bool:
    """Every other speaker is learnt from, so a stray space or colon must not make another."""
    return unicodedata.normalize("NFKC", turn["from"]).lower().strip(" \t\r\n.:") == "human"


def _load(name: str) -> list[CaptionRecord]:
    if name not in CONVERSATION_DATA:
        known = ", ".join(sorted(CONVERSATION_DATA)) or "none"
        raise InputError(f"{name!r} is not in CONVERSATION_DATA. Registered there: {known}.")
    folder, path = Path(CONVERSATION_DATA[name]["images"]), CONVERSATION_DATA[name]["annotations"]
    return [
        _parse(entry, folder, f"{path}, record {index}")
        for index, entry in enumerate(read_records(path))
    ]


def _parse(entry: Any, folder: Path, name: str) -> CaptionRecord:
    fields = entry if isinstance(entry, dict) else {"conversations": entry}
    image, turns = fields.get("image"), fields.get("conversations")
    if not isinstance(turns, list) or not turns:
        raise InputError(f"{name} must be a list of turns, or have one as its 'conversations'.")
    for index, turn in enumerate(turns):
        if not (
            isinstance(turn, dict) and is_text(turn.get("from")) and is_text(turn.get("value"))
        ):
            raise InputError(f"{name}: turn {index} needs a 'from' and a 'value', both text.")
    if image is not None and not is_text(image):
        raise InputError(f"{name}: its 'image' must be a path, not {image!r:.60}.")
    check_image_name(image or "", name)
    return CaptionRecord(name, None if image is None else str(folder / image), turns)
