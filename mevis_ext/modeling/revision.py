"""Answers that go beyond the tracks: objects that a selector has found and drawn itself."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch

from mevis_ext.common.progress import StageProgress
from mevis_ext.modeling.renderers.in_view import Drawn, InViewRenderer, draw
from mevis_ext.modeling.stages import Draft, Renderer, Reviewer, Selection
from mevis_ext.structures import Clip, Timeline, Tracks, rle
from mevis_ext.structures.object_masks import ObjectMasks


class Reviser(Reviewer):
    """A reviewer that sees its answers drawn, and may add objects. A subclass has `revise`."""

    @property
    def points(self) -> bool:
        """Whether it finds by itself what the tracks lack, so that no search is needed."""
        raise NotImplementedError

    def start(self) -> None:
        """Raises, before any video is tracked, what would stop it on every one."""

    def review(
        self, drafts: Sequence[Draft], clip: Clip | None, progress: StageProgress
    ) -> list[Selection]:
        if clip is not None and drafts:
            drafts = self.revise(drafts, clip, None, progress).drafts
        return [each.selection for each in drafts]


class RevisedRenderer(InViewRenderer):
    """Gives a revision's masks as they are, and leaves the other tracks to `plain`."""

    def __init__(self, plain: Renderer, masks: Mapping[int, Sequence[rle.Rle | None]]) -> None:
        super().__init__()
        self.plain, self.masks = plain, masks

    def draw(
        self, clip: Clip, tracks: Tracks, scene: Tracks, only: Sequence[int] = ()
    ) -> Iterator[Drawn]:
        ids = tracks.ids.tolist()
        rows = [row for row, each in enumerate(ids) if each not in self.masks]
        ready = {row: self.masks[each] for row, each in enumerate(ids) if each in self.masks}
        for frame, plain in enumerate(draw(self.plain, clip, tracks[rows], scene, only)):
            drawn = {row: rle.decode(mask) for row, own in ready.items() if (mask := own[frame])}
            drawn |= {rows[row]: mask for row, mask in plain.items()}
            yield Drawn(drawn, (rows[row] for row in plain.unsure))


def drawn_track(video: Tracks, track_id: int, masks: ObjectMasks, label: str) -> Tracks:
    """Args: video: any tracks of the same frames. masks: at least one."""
    frames, times = np.array(masks.frames), video.times
    pixels = np.array([rle.bounding_box(mask) for _, mask in masks.seen()])
    boxes = pixels / (rle.mask_size(masks[frames[0]])[::-1] * 2)
    return Tracks(
        image_size=video.image_size,
        times=times,
        camera=video.camera,
        ids=torch.tensor([track_id]),
        boxes=Timeline.of_rows(times, [(frames, boxes)], [4]),
        presence=Timeline.of_rows(times, [(frames, np.ones(len(frames)))]),
        embeddings=Timeline.of(times, video[:0].embeddings).zeros(1),
        labels=[label],
    )
