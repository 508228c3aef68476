"""Turning points and boxes into an object's layers. Only their own frame is drawn here."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import torch

from mevis_ext.data.video_input import VideoSource
from mevis_ext.inference.editing.layers import Effect, Layer, LayeredMasks, composited, decoded
from mevis_ext.inference.editing.runs import MaskRun
from mevis_ext.inference.editing.work import EditedObject
from mevis_ext.modeling.encoders.sam2 import Frame, Sam2
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.renderers.in_view import Drawn
from mevis_ext.modeling.renderers.sam2.guided import propagated
from mevis_ext.modeling.renderers.sam2.marks import Decode, Prompter
from mevis_ext.modeling.renderers.sam2.outlines import superellipse
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.boxes import WHOLE, box_of
from mevis_ext.structures.mask_ops import area_of, filled, holds, seam_of, touches, without_part
from mevis_ext.structures.picks import Box, Mark, Point

if TYPE_CHECKING:
    from mevis_ext.inference.predictor import Predictor

Window = tuple[float, float, float, float]  # A part of the frame, as a box in `Tracks`.
Turn = Callable[[], AbstractContextManager[object]]

_VIEWS_KEPT = 8
_SMALL_PART = 0.75  # Of an object's area.


class Marker:
    """
    Attributes:
        clip: The frames from which masks are propagated.
        scene: Tracks of these frames, which know where the camera moves and the shots change.
    """

    def __init__(
        self, predictor: "Predictor", source: VideoSource, decode: Decode | None, turn: Turn
    ) -> None:
        """The arguments are `Editor`'s."""
        self._predictor, self._source, self._decode, self._turn = predictor, source, decode, turn
        self.clip = predictor.clip(source)
        self.scene: Tracks | None = None
        # A video decoder of its own, so that a click neither waits for `clip`'s nor seeks it.
        self.clicked_clip = predictor.clip(source)
        self._prompter = lru_cache(_VIEWS_KEPT)(self._new_prompter)
        self._detections = lru_cache(_VIEWS_KEPT)(self._detect)

    def frame_of(self, mark: Mark) -> int:
        return 0 if mark.time is None else self._source.index_at(mark.time)

    def prepare(self, frame: int, window: Window | None) -> Prompter:
        """Does all that a mark in this frame needs, but for SAM 2's decoder."""
        self._detections(frame)
        self._prompter(frame, window)
        return self._prompter(frame, None)

    def new(self, mark: Mark, window: Window | None, outline: float) -> LayeredMasks:
        """Args: outline: as in `Tracks`, for a face or a plate."""
        frame = self.frame_of(mark)
        if not outline:
            seed = self._ask(frame, window, lambda each: each.whole(mark))
        elif isinstance(mark, Box):
            seed = filled(mark, self._source.size)
        else:
            seed = self._ask(frame, window, lambda each: each.part(mark))
        layer = self._layer(Effect.REPLACE, frame, _covered(seed, outline), True, outline=outline)
        return LayeredMasks(len(self._source), layer)

    def is_on_another(self, own: EditedObject, mark: Mark) -> bool:
        """Whether it is a point on another object. Where this one is absent, it cannot be told."""
        if isinstance(mark, Box):
            return False
        frame = self.frame_of(mark)
        if not (mask := self._mask(own, frame)).any() or holds(mask, mark):
            return False
        return self._prompter(frame, None).is_other_object(mark, mask)

    def corrected(
        self, own: EditedObject, mark: Mark, window: Window | None, may_move: bool
    ) -> LayeredMasks | None:
        """None if the mask agrees with the mark already. `may_move` is `Editor.correct`'s."""
        frame = self.frame_of(mark)
        mask, ask = self._mask(own, frame), partial(self._ask, frame, window)
        here = [x for x in own.picks if isinstance(x, Point) and self.frame_of(x) == frame]
        # The first point chose the whole object, and says nothing of the part under it.
        first = own.picks[:1] if own.masks.layers[0].frame >= 0 else ()
        rivals = [x for x in here if x.is_positive != mark.is_positive and x not in first]
        if isinstance(mark, Point) and not may_move:  # On the same part, it is a change of mind.
            rivals = [x for x in rivals if not self._prompter(frame, window).is_same_part(mark, x)]

        def whole() -> np.ndarray:
            """SAM 2 would give a face's skin, or the whole person."""
            if own.outline and (box := _box_at(mark, own, frame)):
                return filled(box, mask.shape)
            return ask(lambda each: each.whole(mark, rivals))

        effect = Effect.ADD if mark.is_positive else Effect.REMOVE
        if isinstance(mark, Box) and mark.is_positive:
            effect, part = Effect.REPLACE if may_move else effect, whole()
        elif isinstance(mark, Box):
            part = filled(mark, mask.shape) & mask
        elif holds(mask, mark) == mark.is_positive:
            return None
        elif not mark.is_positive:
            part = ask(lambda each: each.own_part(mark, mask, rivals))
        elif not mask.any():
            part = whole()
        else:
            part = ask(lambda each: each.missed_part(mark, mask, rivals))
            if may_move and not any(x.is_positive for x in here) and not touches(part, mask):
                effect, part = Effect.REPLACE, whole()
        part = _covered(part, own.outline) if mark.is_positive else part
        return self._with(own.masks, effect, frame, part, own.outline) if part.any() else None

    def _with(
        self, masks: LayeredMasks, effect: Effect, frame: int, part: np.ndarray, outline: float
    ) -> LayeredMasks:
        """One frame has at most one layer of each effect, so that more clicks cost no more."""
        base, *corrections = masks.layers
        others = [each for each in corrections if each.frame != frame]
        own = {each.effect: each for each in corrections if each.frame == frame}
        layer = partial(self._layer, frame=frame, both_ways=frame == base.frame, outline=outline)
        if effect is Effect.REPLACE:
            return masks.changed([*others, layer(effect, seed=part)], frame)
        seeds = {each: decoded(own[each].seed, self._source.size) for each in own}
        replaced = [own[Effect.REPLACE]] if Effect.REPLACE in own else []
        below = decoded(composited([base, *others, *replaced], frame), self._source.size)
        seam, seed = seam_of(below), seeds.get(effect, part) | part
        is_small = area_of(seed & below) < _SMALL_PART * area_of(below)
        own[effect] = layer(effect, seed=seed, seam=seam, is_small=is_small)
        if effect is Effect.REMOVE and (seeds.get(Effect.ADD, False) & part).any():
            del own[Effect.ADD]
            if (rest := without_part(seeds[Effect.ADD], part, seam)).any():
                own[Effect.ADD] = layer(Effect.ADD, seed=rest, seam=seam)
        return masks.changed([*others, *own.values()], frame)

    def _layer(
        self,
        effect: Effect,
        frame: int,
        seed: np.ndarray,
        both_ways: bool,
        seam: int = 0,
        is_small: bool = False,
        outline: float = 0.0,
    ) -> Layer:
        stored, ways = rle.encode(seed), [range(frame + 1, len(self._source))]
        ways += [range(frame - 1, -1, -1)] if both_ways else []
        follow = partial(self._followed, frame, stored, 0.0 if effect is Effect.REMOVE else outline)
        runs = (MaskRun(x, partial(follow, x.step)) for x in ways if x)
        return Layer(effect, tuple(runs), 0, frame, stored, seam, is_small)

    def _followed(self, frame: int, seed: rle.Rle, outline: float, way: int) -> Iterator[Drawn]:
        sam, clip, fps = self._sam, self.clip, Sam2Renderer.from_config(self._predictor.cfg)["fps"]
        footage = Footage(sam, clip) if self.scene is None else Footage.of(sam, clip, self.scene)
        masks = propagated(footage, fps, frame, rle.decode(seed), way)
        return (Drawn({0: _covered(each, outline)}) for each in islice(masks, 1, None))

    def _mask(self, own: EditedObject, frame: int) -> np.ndarray:
        """As it is shown. A track that is not yet drawn here is told by its box."""
        mask, track = own.masks.so_far(frame), own.track
        if mask or own.masks.is_drawn(frame) or not (track and track.at("presence", 0, frame)):
            return decoded(mask, self._source.size)
        box = track.at("boxes", 0, frame).cpu().numpy() * (self._source.size[::-1] * 2)
        return self._prompter(frame, None).whole(Box(*box.tolist()))

    def _ask(
        self, frame: int, window: Window | None, question: Callable[[Prompter], np.ndarray]
    ) -> np.ndarray:
        """In a window SAM 2 sees more finely, but it may not see all."""
        prompter = self._prompter(frame, window)
        mask = question(prompter)
        return question(self._prompter(frame, None)) if window and prompter.cuts_off(mask) else mask

    def _new_prompter(self, frame: int, window: Window | None) -> Prompter:
        pixels, detect = self.clicked_clip.original(frame), partial(self._detections, frame)
        with self._turn(), torch.no_grad():
            view = Frame.of(self._sam, pixels, np.array(window or WHOLE))
            return Prompter(view, self._source.size, detect, self._decode)

    def _detect(self, frame: int) -> torch.Tensor:
        image = self.clicked_clip.images[frame]
        with self._turn(), torch.no_grad():
            return self._predictor.model.tracker.boxes_in(image)

    @cached_property
    def _sam(self) -> Sam2:
        predictor = self._predictor
        return Sam2.shared(**Sam2.arguments(predictor.cfg)).to(predictor.model.device)


def _covered(mask: np.ndarray, outline: float) -> np.ndarray:
    """With the shape that hides all of a face or a plate, if there is an `outline`."""
    if not (outline and mask.any()):
        return mask
    return mask | superellipse(box_of(mask), outline, (mask.shape[0], mask.shape[1]))


def _box_at(mark: Mark, own: EditedObject, frame: int) -> Box | None:
    """Around a point, it is as large as the object is in the nearest frame that has it."""
    if isinstance(mark, Box):
        return mark
    nearest = sorted(range(len(own.masks)), key=lambda each: abs(each - frame))
    if not (mask := next(filter(None, map(own.masks.so_far, nearest)), None)):
        return None
    x0, y0, x1, y1 = rle.bounding_box(mask)
    x, y, across, down = int(mark.x) + 0.5, int(mark.y) + 0.5, (x1 - x0) / 2, (y1 - y0) / 2
    return Box(x - across, y - down, x + across, y + down)
