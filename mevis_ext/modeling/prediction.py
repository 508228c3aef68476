"""What the model answers for one video."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress

import numpy as np
import torch

from mevis_ext.common.usage import total_usage
from mevis_ext.modeling.renderers.in_view import Drawn, draw
from mevis_ext.modeling.stages import Renderer, Selection
from mevis_ext.structures import Clip, Tracks


@dataclass(frozen=True, eq=False)
class FrameMasks:
    """One frame's masks, bool [H, W] at the original size. Treat them as read-only.

    Attributes:
        objects: By row of the tracks, for every track that some sentence chose.
        sentences: For each sentence, the union of its objects.
        in_view: Those of `objects` that are not empty.
    """

    objects: Mapping[int, np.ndarray]
    sentences: list[np.ndarray]
    in_view: Drawn


@dataclass(frozen=True, eq=False)
class VideoPrediction:
    """The tracks and each sentence's choice. Masks are drawn only as `frames` is read."""

    clip: Clip
    tracks: Tracks
    selections: Sequence[Selection]
    renderer: Renderer

    @property
    def usage(self) -> dict[str, int]:
        """The sums of the selections' own."""
        return total_usage(each.usage for each in self.selections)

    @torch.no_grad()
    def frames(self, only: Sequence[int] = ()) -> Iterator[FrameMasks]:
        """Draws each chosen track once, however many sentences chose it.

        Args:
            only: If any, the rising frames to give. Their masks are those of a whole run.
        """
        rows = sorted({row for selection in self.selections for row in selection.chosen})
        empty = np.zeros(self.clip.size, bool)
        nothing = dict.fromkeys(rows, empty)
        choices = [frozenset(selection.chosen) for selection in self.selections]
        frames = draw(self.renderer, self.clip, self.tracks[rows], self.tracks, only)
        if only:
            frames = compress(frames, (frame in only for frame in range(only[-1] + 1)))
        for drawn in frames:
            shown = {rows[row]: mask for row, mask in drawn.items() if mask.any()}
            in_view = Drawn(shown, (rows[row] for row in drawn.unsure))
            unions = {}
            for chosen in set(choices):
                masks = [mask for row, mask in in_view.items() if row in chosen]
                unions[chosen] = reduce(np.logical_or, masks) if masks else empty
            yield FrameMasks(ChainMap(in_view, nothing), [unions[x] for x in choices], in_view)
