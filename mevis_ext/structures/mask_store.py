"""The low-resolution masks of a video's tracks."""

import hashlib
import tempfile
import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

LOGIT_LIMIT = 16.0  # Logits are clipped to this, so the certain parts compress well.
_STEPS_PER_LOGIT = 127 / LOGIT_LIMIT
_MEMORY_BYTES = 16 << 20


class MaskStore:
    """Mask logits by track id and frame: quantised, compressed, and spilled to disk when large."""

    def __init__(self, size: tuple[int, int]) -> None:
        """Args: size: the masks' height and width. They cover the whole frame."""
        self.size = size
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._places: dict[tuple[int, int], tuple[int, int]] = {}

    def __del__(self) -> None:
        self._file.close()

    def put(self, frame: int, ids: Sequence[int], logits: Tensor) -> None:
        """Args: logits: [len(ids), h, w]."""
        levels = (logits.float().clamp(-LOGIT_LIMIT, LOGIT_LIMIT) * _STEPS_PER_LOGIT).round()
        for track_id, mask in zip(ids, levels.to(torch.int8).cpu().numpy(), strict=True):
            packed = zlib.compress(mask.tobytes(), 1)
            self._places[track_id, frame] = self._file.seek(0, 2), len(packed)
            self._file.write(packed)

    def get(self, frame: int, ids: Sequence[int]) -> Tensor:
        """Returns: [len(ids), h, w] logits, wholly negative where a track is absent."""
        levels = np.full((len(ids), *self.size), -127, np.int8)
        for row, track_id in enumerate(ids):
            if (track_id, frame) in self._places:
                start, length = self._places[track_id, frame]
                self._file.seek(start)
                levels[row].flat = np.frombuffer(zlib.decompress(self._file.read(length)), np.int8)
        return torch.from_numpy(levels) / _STEPS_PER_LOGIT

    def copy_from(self, other: "MaskStore", new_ids: Mapping[int, int]) -> None:
        """Takes over the masks of the tracks in `new_ids`, at this store's size."""
        for track_id, frame in other._places:
            if track_id in new_ids:
                logits = other.get(frame, [track_id])[None]
                self.put(
                    frame, [new_ids[track_id]], interpolate(logits, self.size, mode="bilinear")[0]
                )

    def digest(self, track_id: int) -> str:
        """Names one track's masks. Empty if it has none."""
        hashed, frames = hashlib.sha256(), sorted(t for i, t in self._places if i == track_id)
        for frame in frames:
            start, length = self._places[track_id, frame]
            self._file.seek(start)
            hashed.update(frame.to_bytes(8, "big") + self._file.read(length))
        return hashed.hexdigest() if frames else ""

    def to_tensors(self) -> dict[str, Tensor]:
        self._file.seek(0)
        places = [[*key, *place] for key, place in self._places.items()]
        return {
            "size": torch.tensor(self.size),
            "places": torch.tensor(places, dtype=torch.int64).reshape(-1, 4),
            "bytes": torch.from_numpy(np.frombuffer(bytearray(self._file.read()), np.uint8)),
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> "MaskStore":
        height, width = tensors["size"].tolist()
        store = cls((height, width))
        store._file.write(tensors["bytes"].numpy().data)
        store._places = {(i, t): (at, length) for i, t, at, length in tensors["places"].tolist()}
        return store
