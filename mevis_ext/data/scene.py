"""All that one decoded training clip can supervise."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True, eq=False)
class Scene:
    """A clip's N annotated objects over T frames, and S sentences, the record's own first.

    Attributes:
        times: [T], in seconds.
        object_ids: int64 [N], rising.
        masks: bool [N, T, H, W], after augmentation.
        sentences: Mirrored if the clip is.
        tokens, token_mask: int64 [S, 40], as `lang_tokens` and `lang_mask`.
        targets: bool [S, N], which objects each sentence names.
    """

    times: Tensor
    object_ids: Tensor
    masks: Tensor
    sentences: tuple[str, ...]
    tokens: Tensor
    token_mask: Tensor
    targets: Tensor
