"""Drawing objects that a person has pointed at or corrected."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from mevis_ext.modeling.encoders.sam2 import Prompt, Sam2
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.propagation.trail import Steps, Trail, run_together
from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer, draw
from mevis_ext.modeling.renderers.sam2.keyframes import KeyframedMasks, keyframes_of
from mevis_ext.modeling.renderers.sam2.marks import marked_mask
from mevis_ext.modeling.stages import Renderer
from mevis_ext.structures import Clip, Tracks, rle
from mevis_ext.structures.patch import Patch
from mevis_ext.structures.picks import Mark


@dataclass(frozen=True)
class Guide:
    """
    Attributes:
        marks: By frame, the defining ones first.
        track: What is corrected. None for an object that the marks alone define.
    """

    marks: Mapping[int, Sequence[Mark]]
    track: Tracks | None = None


class GuidedRenderer(InViewRenderer):
    """Draws the tracks that have a guide from their marks, and leaves the rest to `plain`."""

    def __init__(
        self,
        plain: Renderer,
        sam: Sam2,
        fps: float,
        guides: Mapping[int, Guide],
        detect: Callable[[Tensor], Tensor],
    ) -> None:
        super().__init__()
        self.plain, self.sam, self.fps, self.guides = plain, sam, fps, guides
        self._detect = detect

    @torch.no_grad()
    def draw(self, clip: Clip, tracks: Tracks, scene: Tracks) -> Iterator[Drawn]:
        ids, footage = tracks.ids.tolist(), Footage.of(self.sam, clip, tracks)
        rows = [row for row, each in enumerate(ids) if each not in self.guides]
        scene = scene[[each not in self.guides for each in scene.ids.tolist()]]
        guided = {
            row: self._masks(footage, self.guides[each], scene)
            for row, each in enumerate(ids)
            if each in self.guides
        }
        for plain in draw(self.plain, clip, tracks[rows], scene):
            drawn = {rows[row]: mask for row, mask in plain.items()}
            yield drawn | {row: next(each) for row, each in guided.items()}

    def _masks(self, footage: Footage, guide: Guide, scene: Tracks) -> Iterator[np.ndarray]:
        clip, waiting = footage.clip, list(guide.marks)
        empty = np.zeros(clip.size, bool)

        def marked(frame: int, mask: np.ndarray) -> np.ndarray:
            boxes = partial(self._detect, clip.images[frame])
            return marked_mask(footage.view(frame), guide.marks[frame], mask, boxes)

        if guide.track is None:
            masks = self._both_ways(footage, waiting[0], marked(waiting[0], empty))
            del waiting[0]
        else:
            masks = (each.get(0, empty) for each in draw(self.plain, clip, guide.track, scene))
        for frame in range(len(clip)):
            mask = next(masks)
            if frame in waiting:
                masks = propagated(footage, self.fps, frame, marked(frame, mask), 1)
                mask = next(masks)
            yield mask

    def _both_ways(self, footage: Footage, frame: int, mask: np.ndarray) -> Iterator[np.ndarray]:
        backwards = islice(propagated(footage, self.fps, frame, mask, -1), 1, None)
        yield from map(rle.decode, reversed([rle.encode(each) for each in backwards]))
        yield from propagated(footage, self.fps, frame, mask, 1)


def propagated(
    footage: Footage, fps: float, frame: int, mask: np.ndarray, way: int
) -> Iterator[np.ndarray]:
    """A frame's mask, and what becomes of it in those after it, or with `way` -1 before it."""
    yield mask
    clip = footage.clip
    others = [each for each in keyframes_of(clip, fps) if (each - frame) * way > 0][::way]
    patches = _FromMask(footage, mask).patches([frame, *others])
    for position in range(abs(others[-1] - frame) + 1 if others else 0):
        patch = run_together(footage.sam, [patches])[0] if mask.any() else None
        if position:
            yield patch.mask(clip.size) if patch else np.zeros(clip.size, bool)


class _FromMask(KeyframedMasks):
    def __init__(self, footage: Footage, mask: np.ndarray) -> None:
        super().__init__(footage)
        self._patch = Patch.of_mask(mask)

    def _at(self, position: int, frame: int) -> Steps[Trail | None]:
        self._trail: Trail
        if position:
            self._trail = yield from self._step(self._trail, frame)
        else:
            view = self._footage.view(frame, self._footage.window(self._patch.box))
            self._trail = Trail.start(view.model.prompt(view, Prompt(mask=self._patch)), frame)
        return self._trail
