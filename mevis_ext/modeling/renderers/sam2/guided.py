"""Drawing objects that a person has pointed at or corrected."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from mevis_ext.data.frames import LazyFrames
from mevis_ext.modeling.encoders.sam2 import Frame, History, Prompt, Sam2
from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer, draw
from mevis_ext.modeling.renderers.sam2.marks import Detect, marked_mask
from mevis_ext.modeling.renderers.sam2.propagation import (
    FrameWindow,
    Propagation,
    Steps,
    next_patches,
    step,
)
from mevis_ext.modeling.stages import Renderer
from mevis_ext.structures import Clip, Tracks, rle
from mevis_ext.structures.picks import Mark

_BLOCK = 24  # A video file is read backwards so many frames at a time.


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
        self, plain: Renderer, sam: Sam2, fps: float, guides: Mapping[int, Guide], detect: Detect
    ) -> None:
        super().__init__()
        self.plain, self.sam, self.fps, self.guides = plain, sam, fps, guides
        self._detect = detect

    @torch.no_grad()
    def draw(self, clip: Clip, tracks: Tracks) -> Iterator[Drawn]:
        ids = tracks.ids.tolist()
        rows = [row for row, each in enumerate(ids) if each not in self.guides]
        guided = {
            row: self._masks(clip, self.guides[each])
            for row, each in enumerate(ids)
            if each in self.guides
        }
        for plain in draw(self.plain, clip, tracks[rows]):
            drawn = {rows[row]: mask for row, mask in plain.items()}
            yield drawn | {row: next(each) for row, each in guided.items()}

    def _masks(self, clip: Clip, guide: Guide) -> Iterator[np.ndarray]:
        def marked(frame: int, mask: np.ndarray) -> np.ndarray:
            image = Frame(self.sam, clip.images[frame])
            return marked_mask(image, guide.marks[frame], mask, self._detect)

        waiting = list(guide.marks)
        if guide.track is None:
            masks = self._both_ways(clip, waiting[0], marked(waiting[0], np.zeros(clip.size, bool)))
            del waiting[0]
        else:
            masks = (each[0].cpu().numpy() for each in self.plain.render(clip, guide.track))
        for frame in range(len(clip)):
            mask = next(masks)
            if frame in waiting:
                masks = self._propagated(clip, range(frame, len(clip)), marked(frame, mask))
                mask = next(masks)
            yield mask

    def _both_ways(self, clip: Clip, frame: int, mask: np.ndarray) -> Iterator[np.ndarray]:
        backwards = islice(self._propagated(clip, range(frame, -1, -1), mask), 1, None)
        yield from map(rle.decode, reversed([rle.encode(each) for each in backwards]))
        yield from self._propagated(clip, range(frame, len(clip)), mask)

    def _propagated(self, clip: Clip, frames: range, mask: np.ndarray) -> Iterator[np.ndarray]:
        """The mask of the first of `frames`, and what becomes of it in the others."""
        yield mask
        window = FrameWindow(self.sam, _part(clip, frames), self.fps)
        patches = _FromMask(window, mask).patches()
        for position in range(len(frames)):
            window.move_to(position)
            drawn = np.zeros(clip.size, bool)
            if mask.any() and (patch := next_patches(window, [patches])[0]):
                patch.paint(drawn)
            if position:
                yield drawn


class _FromMask(Propagation):
    def __init__(self, window: FrameWindow, mask: np.ndarray) -> None:
        super().__init__(window)
        self._mask = mask

    def _follow(self, position: int) -> Steps[History | None]:
        self._history: History
        if position:
            self._history = yield from step(self._keyframes[position], self._history)
        else:
            prompt = Prompt(mask=torch.from_numpy(self._mask))
            self._history = History(self._window.model.prompt(self._window[0], prompt))
        return self._history


def _part(clip: Clip, frames: range) -> Clip:
    """Some frames as a clip of their own, which may run backwards."""

    @lru_cache(2)
    def block(number: int) -> Sequence[Tensor]:
        return [clip.images[each] for each in frames[number * _BLOCK :][:_BLOCK][::-1]][::-1]

    def read(index: int) -> Tensor:
        if frames.step > 0:
            return clip.images[frames[index]]
        return block(index // _BLOCK)[index % _BLOCK]

    start = clip.times[frames[0]]
    # Forwards it has the whole clip's keyframes, whose features may be cached.
    earlier = [*clip.earlier_times, *clip.times[: frames[0]]] if frames.step > 0 else []
    return replace(
        clip,
        images=LazyFrames(read, len(frames)),
        times=[abs(clip.times[each] - start) for each in frames],
        earlier_times=[each - start for each in earlier],
    )
