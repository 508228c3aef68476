"""The low-resolution masks of a video's tracks."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from mevis_ext.common.spool import Place, Spool

LOGIT_LIMIT = 16.0  # Logits are clipped to this, so the certain parts compress well.
_STEPS_PER_LOGIT = 127 / LOGIT_LIMIT


class MaskStore:
    """Mask logits by track id and frame: quantised, compressed, and spilled to disk when large."""

    def __init__(self, size: tuple[int, int]) -> None:
        """Args: size: the masks' height and width. They cover the whole frame."""
        self.size = size
        self._spool = Spool()
        self._places: dict[int, dict[int, Place]] = {}  # By id, then frame.

    def put(self, frame: int, ids: Sequence[int], logits: Tensor) -> None:
        """Args: logits: [len(ids), h, w]."""
        levels = (logits.float().clamp(-LOGIT_LIMIT, LOGIT_LIMIT) * _STEPS_PER_LOGIT).round()
        for track_id, mask in zip(ids, levels.to(torch.int8).cpu().numpy(), strict=True):
            self._places.setdefault(track_id, {})[frame] = self._spool.put(mask)

    def get(self, frame: int, ids: Sequence[int]) -> Tensor:
        """Returns: [len(ids), h, w] logits, wholly negative where a track is absent."""
        levels = np.full((len(ids), *self.size), -127, np.int8)
        for row, track_id in enumerate(ids):
            if place := self._places.get(track_id, {}).get(frame):
                levels[row].flat = self._spool.get(place, np.int8)
        return torch.from_numpy(levels) / _STEPS_PER_LOGIT

    def frames(self, track_id: int) -> list[int]:
        """Those in which a track has a mask, rising."""
        return sorted(self._places.get(track_id, ()))

    def copy_from(self, other: "MaskStore", new_ids: Mapping[int, int]) -> None:
        """Takes over the masks of the tracks in `new_ids`, at this store's size."""
        for old, new in new_ids.items():
            for frame in other.frames(old):
                logits = other.get(frame, [old])[None]
                self.put(frame, [new], interpolate(logits, self.size, mode="bilinear")[0])

    def digest(self, track_id: int) -> str:
        """Names one track's masks. Empty if it has none."""
        hashed, frames = hashlib.sha256(), self.frames(track_id)
        for frame in frames:
            content = self._spool.compressed(self._places[track_id][frame])
            hashed.update(frame.to_bytes(8, "big") + content)
        return hashed.hexdigest() if frames else ""

    def to_tensors(self) -> dict[str, Tensor]:
        self._spool.file.seek(0)
        places = [[i, t, *place] for i, own in self._places.items() for t, place in own.items()]
        return {
            "size": torch.tensor(self.size),
            "places": torch.tensor(places, dtype=torch.int64).reshape(-1, 4),
            "bytes": torch.from_numpy(np.frombuffer(bytearray(self._spool.file.read()), np.uint8)),
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> "MaskStore":
        height, width = tensors["size"].tolist()
        store = cls((height, width))
        store._spool.file.write(tensors["bytes"].numpy().data)
        for track_id, frame, start, length in tensors["places"].tolist():
            store._places.setdefault(track_id, {})[frame] = start, length
        return store
