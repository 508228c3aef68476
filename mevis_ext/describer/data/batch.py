"""What every format comes down to: token ids, labels, crops, and the positions that they fill."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from detectron2.config import CfgNode
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mevis_ext.common.errors import InputError
from mevis_ext.data.multimodal import IGNORE_INDEX


@dataclass(frozen=True)
class SampleShape:
    """The sizes that the data and the model must agree on.

    Attributes:
        crop_size: A crop's side, in pixels.
        crop_cells: A crop fills this many tokens a side.
        max_length: The most tokens in a sample.
    """

    crop_size: int
    crop_cells: int
    max_length: int

    @classmethod
    def from_config(cls, cfg: CfgNode) -> "SampleShape":
        keys = cfg.MODEL.DESCRIBER
        return cls(keys.CROP_SIZE, keys.CROP_CELLS, keys.MAX_LENGTH)

    @property
    def tokens_per_crop(self) -> int:
        return self.crop_cells**2

    def too_long(self, name: str) -> InputError:
        return InputError(
            f"{name}: its crops and prompt leave no room for an answer in "
            f"MODEL.DESCRIBER.MAX_LENGTH ({self.max_length}) tokens."
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """One conversation of L tokens, with N crops of S by S pixels that each fill C of them.

    Attributes:
        name: Where it comes from, for messages and results.
        input_ids: int64 [L]. Where a crop's cell goes, the id does not matter.
        labels: int64 [L], the id where it is supervised, else -100.
        crops: uint8 RGB [N, 3, S, S].
        positions: int64 [N, C], the token that each cell fills, or -100 for none.
        references: Every true sentence about its subject. Empty where evaluation should write no
            sentence: without a picture, or where an earlier sample has the same subject.
    """

    name: str
    input_ids: Tensor
    labels: Tensor
    crops: Tensor
    positions: Tensor
    references: tuple[str, ...] = ()

    @property
    def prompt_length(self) -> int:
        """The tokens before the first answer."""
        return int((self.labels == IGNORE_INDEX).cumprod(0).sum())


@dataclass(frozen=True, eq=False)
class Batch:
    """B samples, padded at their ends to T tokens, and all their N crops.

    Attributes:
        input_ids, labels: int64 [B, T].
        crops: uint8 RGB [N, 3, S, S].
        positions: int64 [N, C], counted along the rows of `input_ids` laid end to end, or -100.
    """

    names: tuple[str, ...]
    input_ids: Tensor
    labels: Tensor
    prompt_lengths: tuple[int, ...]
    crops: Tensor
    positions: Tensor

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Batch":
        # No attention mask is needed: a causal model never looks ahead at the padding.
        input_ids = pad_sequence([each.input_ids for each in samples], batch_first=True)
        positions = [
            each.positions.where(each.positions < 0, each.positions + row * input_ids.shape[1])
            for row, each in enumerate(samples)
        ]
        return cls(
            names=tuple(each.name for each in samples),
            input_ids=input_ids.clamp(min=0),
            labels=pad_sequence([each.labels for each in samples], True, IGNORE_INDEX),
            prompt_lengths=tuple(each.prompt_length for each in samples),
            crops=torch.cat([each.crops for each in samples]),
            positions=torch.cat(positions),
        )
