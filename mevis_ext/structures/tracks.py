"""The one structure between tracker, selector and renderer."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path
from mevis_ext.structures.mask_store import MaskStore
from mevis_ext.structures.timeline import Index, Timeline, any_by_frame

# Format 2 has no timelines. Format 1 also has no named fields, and no checksum.
FORMAT_VERSION = 3
_PER_TRACK = ("ids", "boxes", "presence", "embeddings", "labels", "colors")
_PER_VIDEO = ("image_size", "times", "camera", "masks", "class_names", "camera_is_sound", "cuts")
_ARRAYS = (Tensor, Timeline)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Tracks:
    """N objects over T frames. Positions are shares of the frame's width and height.

    What is [N, T, ...] may be given as a `Timeline`, whose size follows what is in view. It
    becomes a tensor once it is read as an attribute, which `dataclasses.replace` does to all. So
    code for long videos uses `frames_of`, `at` and `with_fields`, or takes a few rows at a time.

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
    labels: Sequence[str] | None
    colors: Tensor | None
    masks: MaskStore | None
    class_names: Sequence[str]
    fields: Mapping[str, Any]
    camera_is_sound: Tensor | None
    cuts: Tensor | None

    def __init__(
        self,
        image_size: tuple[int, int],
        times: Tensor,
        camera: Tensor,
        ids: Tensor,
        boxes: Tensor | Timeline,
        presence: Tensor | Timeline,
        embeddings: Tensor | Timeline,
        labels: Sequence[str] | None = None,
        colors: Tensor | None = None,
        masks: MaskStore | None = None,
        class_names: Sequence[str] = (),
        fields: Mapping[str, Any] | None = None,
        camera_is_sound: Tensor | None = None,
        cuts: Tensor | None = None,
    ) -> None:
        n, t = len(ids), len(times)
        shapes = {
            "camera": (camera.shape, (t, 2, 3)),
            "boxes": (boxes.shape, (n, t, 4)),
            "presence": (presence.shape, (n, t)),
            "embeddings": (embeddings.shape[:-1], (n, t)),
        }
        for name, (shape, expected) in shapes.items():
            if tuple(shape) != expected:
                raise ValueError(f"{name} is {tuple(shape)} for {n} tracks over {t} frames")
        for name in fields or ():
            if not name.isidentifier() or name in {*self.__dataclass_fields__, *vars(Tracks)}:
                raise ValueError(f"a field of Tracks cannot be called {name!r}")
        per_track = ids, boxes, presence, embeddings, labels, colors
        per_video = image_size, times, camera, masks, class_names, camera_is_sound, cuts
        own = zip((*_PER_TRACK, *_PER_VIDEO), (*per_track, *per_video), strict=True)
        # Kept apart from the attributes, so that `__getattr__` sees who asks for a whole tensor.
        vars(self)["_stored"] = {**dict(own), **(fields or {})}
        for name, value in self._per_track().items():
            if len(value) != n:
                raise ValueError(f"there are {len(value)} {name} for {n} tracks")

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Tracks({len(self)} over {len(self.times)} frames: {', '.join(self._per_track())})"

    def __getattr__(self, name: str) -> Any:
        stored = vars(self).get("_stored", {})
        if name == "fields":
            return {each: getattr(self, each) for each in self._named()}
        if name not in stored:
            raise AttributeError(f"these tracks have no field {name!r}")
        if isinstance(value := stored[name], Timeline):
            stored[name] = value.dense()  # It stays, for a caller that loops or writes to it.
        return stored[name]

    def has(self, name: str) -> bool:
        return self._stored.get(name) is not None

    def at(self, name: str, rows: Index, frames: Index) -> Tensor:
        """As `tracks.boxes[rows, frames]` for the name "boxes", without making all of [N, T]."""
        value = self._stored[name]
        if isinstance(value, Timeline):
            return value.at(rows, frames)
        return value[torch.as_tensor(rows).long(), torch.as_tensor(frames).long()]

    def frames_of(self, row: int, name: str = "presence") -> Tensor:
        """int64 [F], the frames in which a track is present, or has another value that is not 0."""
        value = self._stored[name]
        if isinstance(value, Timeline):
            return value.nonzero(row)
        return any_by_frame(value[row]).nonzero()[:, 0]

    def is_finite(self, name: str) -> bool:
        """Whether a field has no NaN and no infinity, in any frame."""
        value = self._stored[name]
        return bool((value.values if isinstance(value, Timeline) else value).isfinite().all())

    def with_fields(self, **values: Any) -> "Tracks":
        """A copy with these fields added or replaced."""
        own = {name: values.pop(name, self._stored[name]) for name in (*_PER_TRACK, *_PER_VIDEO)}
        return type(self)(**own, fields=values.pop("fields", self._named() | values))

    def __getitem__(self, index: int | slice | Sequence[int] | Tensor) -> "Tracks":
        """Chooses tracks as `Instances` does: by a number, a slice, numbers or a boolean mask."""
        rows = torch.arange(len(self), device=self.ids.device)[index].reshape(-1).tolist()
        chosen = {
            name: value[rows] if isinstance(value, _ARRAYS) else [value[row] for row in rows]
            for name, value in self._per_track().items()
        }
        return self.with_fields(**chosen)

    def to(self, device: torch.device | str) -> "Tracks":
        arrays = {n: v for n, v in self._stored.items() if isinstance(v, _ARRAYS)}
        return self.with_fields(**{name: each.to(device) for name, each in arrays.items()})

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
            name: _cat([(len(each["ids"]), each.get(name)) for each in columns])
            for name in dict.fromkeys(name for each in columns for name in each)
        }
        if "labels" in joined:
            joined["labels"] = [label or "object" for label in joined["labels"]]
        joined["ids"] = first.ids.new_tensor(ids)
        return first.with_fields(**joined, masks=masks, class_names=class_names)

    def save(self, path: str | Path) -> None:
        """Writes one safetensors file."""
        values: dict[str, Any] = {}
        for name, value in self._stored.items():
            if isinstance(value, Timeline):
                values |= {f"{name}.keys": value.keys, f"{name}.values": value.values}
            elif isinstance(value, MaskStore):
                values |= {f"masks.{part}": each for part, each in value.to_tensors().items()}
            elif value is not None and name != "image_size":
                values[name] = value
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
            for name in (each.removesuffix(".keys") for each in tensors if each.endswith(".keys")):
                keys, stored = tensors[f"{name}.keys"], tensors[f"{name}.values"]
                values[name] = Timeline(tensors["times"], keys, stored)
            if with_masks and "masks.size" in tensors:
                parts = {each: tensors[f"masks.{each}"] for each in ("size", "places", "bytes")}
                values["masks"] = MaskStore.from_tensors(parts)
            own = {name: values.pop(name) for name in cls.__dataclass_fields__ if name in values}
            return cls(image_size=tuple(header["image_size"]), **own, fields=values)
        except Exception as error:  # safetensors' own errors have no narrower base.
            raise InputError(f"cannot read tracks from {path}: {error}") from error

    def _named(self) -> dict[str, Any]:
        return {n: v for n, v in self._stored.items() if n not in self.__dataclass_fields__}

    def _per_track(self) -> dict[str, Any]:
        return {n: v for n, v in self._stored.items() if n not in _PER_VIDEO and v is not None}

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


def _cat(parts: list[tuple[int, Any]]) -> Any:
    """Args: parts: each part's number of tracks, and its values if it has any."""
    given = [values for _, values in parts if values is not None]
    if not isinstance(given[-1], _ARRAYS):
        return [each for count, values in parts for each in values or [None] * count]
    lines = [each for each in given if isinstance(each, Timeline)]
    if lines and not any(isinstance(each, Tensor) and each.requires_grad for each in given):
        packed = (
            (n, Timeline.of(lines[0].times, v) if torch.is_tensor(v) else v) for n, v in parts
        )
        return Timeline.cat([lines[0].zeros(count) if v is None else v for count, v in packed])
    dense = [(count, v.dense() if isinstance(v, Timeline) else v) for count, v in parts]
    example = next(values for _, values in dense if values is not None)
    shape = example.shape[1:]
    return torch.cat([example.new_zeros(count, *shape) if v is None else v for count, v in dense])
