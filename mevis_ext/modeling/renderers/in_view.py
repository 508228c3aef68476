"""Drawing only what is in view, so that a frame costs no more in a video with more tracks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from mevis_ext.modeling.stages import Renderer
from mevis_ext.structures import Clip, Tracks


class Drawn(dict[int, np.ndarray]):
    """One frame's masks by row, bool [H, W]. A track that is left out has an empty mask.

    Attributes:
        unsure: The rows whose masks the renderer itself doubts.
    """

    def __init__(self, masks: Mapping[int, np.ndarray], unsure: Iterable[int] = ()) -> None:
        super().__init__(masks)
        self.unsure = frozenset(unsure)


class InViewRenderer(Renderer):
    """A subclass has `draw`, and gets `render` from it."""

    def draw(
        self, clip: Clip, tracks: Tracks, scene: Tracks, only: Sequence[int] = ()
    ) -> Iterator[Drawn]:
        """Yields each frame in order, at the original size.

        Args:
            tracks: At least one.
            scene: All the video's tracks, whether or not they were chosen.
            only: If any, the rising frames that will be read. They get the masks of a whole run.
                The others may be left empty, and those after the last left out.
        """
        raise NotImplementedError

    def render(self, clip: Clip, tracks: Tracks) -> Iterator[Tensor]:
        for drawn in self.draw(clip, tracks, tracks):
            masks = np.zeros((len(tracks), *clip.size), bool)
            for row, mask in drawn.items():
                masks[row] = mask
            yield torch.from_numpy(masks)


def draw(
    renderer: Renderer, clip: Clip, tracks: Tracks, scene: Tracks, only: Sequence[int] = ()
) -> Iterator[Drawn]:
    """By any renderer, and of any number of tracks. An overridden `render` is used first."""
    if len(tracks) == 0:
        return (Drawn({}) for _ in range(len(clip)))
    if isinstance(renderer, InViewRenderer) and type(renderer).render is InViewRenderer.render:
        return renderer.draw(clip, tracks, scene, only)
    return (Drawn(dict(enumerate(x.cpu().numpy()))) for x in renderer.render(clip, tracks))
