"""The one structure between tracker, selector and renderer."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.structures.mask_store import MaskStore

FORMAT_VERSION = 2  # Format 1 has no named fields, and no checksum.
_PER_TRACK = ("ids", "boxes", "presence", "embeddings", "labels", "colors")
_PER_VIDEO = ("times", "camera", "class_names", "camera_is_sound", "cuts")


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
        presence: [N, T], how sure the tracker is that the object is there. 0 where it is not.
        embeddings: [N, T, D], the object's appearance.
        labels: N class names, if the tracker has them.
        colors: [N, C], the share of each object in each named colour, if the tracker has them.
        masks: Low-resolution masks by id, if the tracker has them.
        class_names: The columns of the field `class_scores`.
        fields: Any further facts, each a tensor [N, ...] or [N, T, ...], or a list of N values
            that JSON can hold. They read as attributes. docs/architecture.md lists ours.
        camera_is_sound: bool [T], where `camera` was measured. Elsewhere, and everywhere without
            this, an identity may be a still camera or an unknown one.
        cuts: bool [T], the frames that begin another shot.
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
    class_names: Sequence[str] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    camera_is_sound: Tensor | None = None
    cuts: Tensor | None = None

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
        for name in self.fields:
            if not name.isidentifier() or name in {*vars(self), *vars(Tracks)}:
                raise ValueError(f"a field of Tracks cannot be called {name!r}")
        for name, value in self._per_track().items():
            if len(value) != n:
                raise ValueError(f"there are {len(value)} {name} for {n} tracks")

    def __len__(self) -> int:
        return len(self.ids)

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("fields", ()):
            raise AttributeError(f"these tracks have no field {name!r}")
        return self.fields[name]

    def has(self, name: str) -> bool:
        return getattr(self, name, None) is not None

    def with_fields(self, **values: Any) -> "Tracks":
        """A copy with these fields added or replaced."""
        own: dict[str, Any] = {name: values.pop(name) for name in vars(self) if name in values}
        return replace(self, **{"fields": {**self.fields, **values}, **own})

    def __getitem__(self, index: int | slice | Sequence[int] | Tensor) -> "Tracks":
        """Chooses tracks as `Instances` does: by a number, a slice, numbers or a boolean mask."""
        rows = torch.arange(len(self), device=self.ids.device)[index].reshape(-1).tolist()
        chosen = {
            name: value[rows] if isinstance(value, Tensor) else [value[row] for row in rows]
            for name, value in self._per_track().items()
        }
        return self.with_fields(**chosen)

    def to(self, device: torch.device | str) -> "Tracks":
        tensors = {n: v for n, v in self._values().items() if isinstance(v, Tensor)}
        return self.with_fields(**{name: tensor.to(device) for name, tensor in tensors.items()})

    @staticmethod
    def cat(parts: Sequence["Tracks"]) -> "Tracks":
        """Joins tracks of the same frames. The camera is the first part's.

        A field that a part lacks is zero there, or None in a list. A part whose ids are taken is
        numbered on from the highest so far.
        """
        first = parts[0]
        for part in parts:
            if part.image_size != first.image_size or not torch.equal(part.times, first.times):
                raise ValueError("only tracks of the same frames can be joined")
        class_names = list(dict.fromkeys(name for part in parts for name in part.class_names))
        columns = [part._with_classes(class_names)._per_track() for part in parts]
        ids: list[int] = []
        masks = next((MaskStore(part.masks.size) for part in parts if part.masks), None)
        for part in parts:
            old = new = part.ids.tolist()
            if not set(ids).isdisjoint(old):
                new = list(range(max(ids) + 1, max(ids) + 1 + len(old)))
            ids += new
            if masks and part.masks:
                masks.copy_from(part.masks, dict(zip(old, new, strict=True)))
        joined = {
            name: _cat(example, [(len(each["ids"]), each.get(name)) for each in columns])
            for name, example in {n: v for each in columns for n, v in each.items()}.items()
        }
        if "labels" in joined:
            joined["labels"] = [label or "object" for label in joined["labels"]]
        joined["ids"] = first.ids.new_tensor(ids)
        return first.with_fields(**joined, masks=masks, class_names=class_names)

    def save(self, path: str | Path) -> None:
        """Writes one safetensors file."""
        values = self._values()
        if self.masks is not None:
            values |= {f"masks.{name}": part for name, part in self.masks.to_tensors().items()}
        # No two may share memory. `contiguous()` would leave any stride on a single element.
        tensors = {
            name: value.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, value in values.items()
            if isinstance(value, Tensor)
        }
        lists = {name: list(value) for name, value in values.items() if name not in tensors}
        header = {"version": FORMAT_VERSION, "image_size": self.image_size, "lists": lists}
        text = json.dumps(header)
        metadata = {"tracks": text, "checksum": _checksum(text, tensors)}
        with atomic_path(path) as partial:
            partial.write_bytes(save(tensors, metadata=metadata))

    @classmethod
    def load(cls, path: str | Path, with_masks: bool = True) -> "Tracks":
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["tracks"])
                if header["version"] > FORMAT_VERSION:
                    raise ValueError("a later release wrote them")
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                stated = file.metadata()["checksum"] if header["version"] > 1 else None
                if stated not in (None, _checksum(file.metadata()["tracks"], tensors)):
                    raise ValueError("the file is damaged")
            values = header.get("lists") or {"labels": header["labels"]}
            values |= {name: each for name, each in tensors.items() if "." not in name}
            if with_masks and "masks.size" in tensors:
                parts = {n[len("masks.") :]: each for n, each in tensors.items() if "." in n}
                values["masks"] = MaskStore.from_tensors(parts)
            own = {name: values.pop(name) for name in cls.__dataclass_fields__ if name in values}
            return cls(image_size=tuple(header["image_size"]), **own, fields=values)
        except Exception as error:  # safetensors' own errors have no narrower base.
            raise InputError(f"cannot read tracks from {path}: {error}") from error

    def _per_track(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_PER_TRACK, *self.fields) if self.has(name)}

    def _values(self) -> dict[str, Any]:
        return self._per_track() | {n: getattr(self, n) for n in _PER_VIDEO if self.has(n)}

    def _with_classes(self, names: list[str]) -> "Tracks":
        if not self.has("class_scores"):
            return self
        columns = torch.tensor([names.index(name) for name in self.class_names]).to(self.ids)
        scores = self.class_scores.new_zeros(len(self), len(names))
        return self.with_fields(class_scores=scores.index_add(1, columns, self.class_scores))


def _checksum(header: str, tensors: Mapping[str, Tensor]) -> str:
    total = zlib.crc32(header.encode())
    for name, each in sorted(tensors.items()):
        total = zlib.crc32(f"{name}{each.dtype}{list(each.shape)}".encode(), total)
        total = zlib.crc32(each.flatten().view(torch.uint8).numpy(), total)
    return f"{total:08x}"


def _cat(example: Any, parts: list[tuple[int, Any]]) -> Any:
    """Args: parts: each part's number of tracks, and its values if it has any."""
    if not isinstance(example, Tensor):
        return [each for count, values in parts for each in values or [None] * count]
    shape = example.shape[1:]
    return torch.cat([example.new_zeros(count, *shape) if v is None else v for count, v in parts])
