"""All that one decoded training clip can supervise."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mevis_ext.data.datasets.video import Video
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.language.tokens import token_batch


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
        views: [T, 3, 3], from shares of the source frame to shares of the augmented one.
        camera: [T, 2, 3], as `Tracks.camera`, with the frames in the order of time.
    """

    times: Tensor
    object_ids: Tensor
    masks: Tensor
    sentences: tuple[str, ...]
    tokens: Tensor
    token_mask: Tensor
    targets: Tensor
    views: Tensor | None = None
    camera: Tensor | None = None


def choose_sentences(
    record: dict[str, Any],
    own_ids: Sequence[int],
    *,
    visible: Set[int],
    flips: tuple[bool, bool],
    limit: int,
) -> list[tuple[str, Sequence[int]]]:
    """The record's sentence, then its video's others in random order, each with its objects.

    Another sentence is left out if none of its objects is `visible`, or it cannot be mirrored.
    """
    sentences = record["video"].sentences if isinstance(record.get("video"), Video) else ()
    candidates = [(record["sentence"], own_ids)] + [
        (sentence.text, ids)
        for sentence in (sentences[index] for index in np.random.permutation(len(sentences)))
        if sentence.id != str(record.get("exp_id")) and (ids := sentence.object_ids) is not None
        if not ids or not visible.isdisjoint(ids)
    ]
    mirrored = ((mirror_sentence(text, *flips), ids) for text, ids in candidates)
    return list(islice(((text, ids) for text, ids in mirrored if text is not None), limit))


def build_scene(
    times: Tensor,
    object_ids: Sequence[int],
    masks: np.ndarray,
    chosen: Sequence[tuple[str, Sequence[int]]],
) -> Scene:
    """Args: masks: bool [T, N, H, W]. chosen: from `choose_sentences`."""
    sentences = tuple(text for text, _ in chosen)
    tokens, token_mask = token_batch(sentences)
    targets = [[each in ids for each in object_ids] for _, ids in chosen]
    return Scene(
        times=times,
        object_ids=torch.tensor(object_ids, dtype=torch.int64),
        masks=torch.from_numpy(masks).transpose(0, 1),
        sentences=sentences,
        tokens=tokens,
        token_mask=token_mask,
        targets=torch.tensor(targets, dtype=torch.bool),
    )
