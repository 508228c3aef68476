"""Small models whose fitted weights come with the package."""

from pathlib import Path
from typing import ClassVar, TypeVar

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.files import atomic_path

_Model = TypeVar("_Model", bound="StoredModel")  # Python 3.10 has no typing.Self.


class StoredModel(nn.Module):
    """Attributes: shipped: Its weights in the package. Training writes a file of the same name."""

    shipped: ClassVar[Path]

    def save(self, path: Path) -> None:
        with atomic_path(path) as partial:
            partial.write_bytes(save({n: x.cpu().half() for n, x in self.state_dict().items()}))

    def load(self: _Model, path: str | Path = "") -> _Model:
        """By default, the shipped weights."""
        try:
            self.load_state_dict(self._migrated(load_file(path or self.shipped)))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"cannot read a {self.shipped.stem} model from {path or self.shipped}: {error}"
            ) from error
        return self.eval().requires_grad_(False)

    def _migrated(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return weights
