"""Pretrained models that are used but not trained."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn


class Frozen(nn.Module):
    """Holds a module that follows `.to()`, stays in eval mode, and is left out of checkpoints.

    The optimiser and `DistributedDataParallel` do not see it either.
    """

    module: Any

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        # Plain assignment would register it as a child.
        self.__dict__["module"] = module.eval().requires_grad_(False)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "Frozen":
        self.module._apply(fn)
        return self
