"""The one structure between tracker, selector and renderer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.structures.mask_store import MaskStore

FORMAT_VERSION = 1
_PER_TRACK = ("ids", "boxes", "presence", "embeddings", "colors")
_PER_VIDEO = ("times", "camera")


@dataclass(frozen=True, eq=False)
class Tracks:
    """N objects over T frames. Positions are shares of the frame's width and height.

    Attributes:
        image_size: The frame's height and width, in pixels.
        times: [T], in seconds.
        camera: [T, 2, 3], the affine map that takes a background point from the frame before
            to this one. The first is the identity.
        ids: int64 [N]. An id stays with its track through indexing.
        boxes: [N, T, 4], as x0, y0, x1, y1. Meaningless where the object is absent.
        presence: [N, T], how sure the tracker is that it sees the object. 0 where it does not.
        embeddings: [N, T, D], the object's look.
        labels: N class names, if the tracker has them.
        colors: [N, C], the share of each object in each named colour, if the tracker has them.
        masks: Low-resolution masks by id, if the tracker has them.
    """

    image_size: tuple[int, int]
    times: Tensor
    camera: Tensor
    ids: Tensor
    boxes: Tensor
    presence: Tensor
    embeddings: Tensor
    labels: Sequence[str] | None = None
    colors: Tensor | None = None
    masks: MaskStore | None = None

    def __post_init__(self) -> None:
        n, t = len(self.ids), len(self.times)
        shapes = {
            "camera": (self.camera.shape, (t, 2, 3)),
            "boxes": (self.boxes.shape, (n, t, 4)),
            "presence": (self.presence.shape, (n, t)),
            "embeddings": (self.embeddings.shape[:-1], (n, t)),
        }
        for name, (shape, expected) in shapes.items():
            if tuple(shape) != expected:
                raise ValueError(f"{name} is {tuple(shape)} for {n} tracks over {t} frames")
        if self.labels is not None and len(self.labels) != n:
            raise ValueError(f"there are {len(self.labels)} labels for {n} tracks")

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int | slice | Sequence[int] | Tensor) -> "Tracks":
        """Chooses tracks as `Instances` does: by a number, a slice, numbers or a boolean mask."""
        rows = torch.arange(len(self), device=self.ids.device)[index].reshape(-1)
        chosen: dict[str, Any] = {name: t[rows] for name, t in self._tensors(_PER_TRACK).items()}
        if self.labels is not None:
            chosen["labels"] = [self.labels[row] for row in rows.tolist()]
        return replace(self, **chosen)

    def to(self, device: torch.device | str) -> "Tracks":
        tensors = self._tensors(_PER_TRACK + _PER_VIDEO)
        moved: dict[str, Any] = {name: tensor.to(device) for name, tensor in tensors.items()}
        return replace(self, **moved)

    def save(self, path: str | Path) -> None:
        """Writes one safetensors file."""
        tensors = self._tensors(_PER_TRACK + _PER_VIDEO)
        if self.masks is not None:
            tensors |= {f"masks.{name}": part for name, part in self.masks.to_tensors().items()}
        header = {"version": FORMAT_VERSION, "image_size": self.image_size, "labels": self.labels}
        on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        with atomic_path(path) as partial:
            partial.write_bytes(save(on_cpu, metadata={"tracks": json.dumps(header)}))

    @classmethod
    def load(cls, path: str | Path, with_masks: bool = True) -> "Tracks":
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["tracks"])
                if header["version"] > FORMAT_VERSION:
                    raise ValueError("a later release wrote them")
                names = file.keys()
                fields = {name: file.get_tensor(name) for name in names if "." not in name}
                if with_masks and "masks.size" in names:
                    parts = {n[len("masks.") :]: file.get_tensor(n) for n in names if "." in n}
                    fields["masks"] = MaskStore.from_tensors(parts)
            return cls(image_size=tuple(header["image_size"]), labels=header["labels"], **fields)
        except Exception as error:  # safetensors' own errors have no narrower base.
            raise InputError(f"cannot read tracks from {path}: {error}") from error

    def _tensors(self, names: Sequence[str]) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
