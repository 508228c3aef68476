"""The frames that every dialogue about a video starts with."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.modeling.selectors.ranking.geometry import Geometry
from mevis_ext.modeling.selectors.vlm import dialogue
from mevis_ext.modeling.selectors.vlm.chat import Part
from mevis_ext.modeling.selectors.vlm.pictures import Pictures, covering_frames, in_view
from mevis_ext.structures import Clip, Tracks

_OUTLINED = 12  # The most prominent.


class Overview:
    """What all the sentences of one video are shown alike, so that a server can keep it."""

    def __init__(self, pictures: Pictures, clip: Clip, tracks: Tracks, frames: int) -> None:
        if tracks.has("class_scores"):  # What a search found belongs to one sentence.
            tracks = tracks[tracks.class_scores.any(1)]
        geometry = Geometry(tracks)
        order = np.argsort(-geometry.prominence, kind="stable")[:_OUTLINED]
        self._tracks = tracks[[geometry.rows[each] for each in order]]
        self.pictures, self._clip, self.ids = pictures, clip, set(self._tracks.ids.tolist())
        self.shown = covering_frames(self._tracks, frames)
        self._opening: list[Part] = []

    @property
    def name(self) -> str:
        return self._clip.digest()[:12]

    def opening(self) -> list[Part]:
        if not self._opening:
            self._opening = [dialogue.OPENING, *self._frames(self._tracks, self.shown)]
        return self._opening

    def frames_of(self, tracks: Tracks) -> list[Part]:
        """For candidates that the opening does not outline."""
        if not len(tracks):
            return []
        seen = in_view(tracks).any(0)
        frames = [each for each in covering_frames(tracks, 3) if seen[each]]
        return ["These frames outline further candidates.", *self._frames(tracks, frames)]

    def _frames(self, tracks: Tracks, frames: Sequence[int]) -> list[Part]:
        return [
            part
            for each in frames
            for part in (f"At {self._clip.times[each]:.1f} s:", self.pictures.frame(tracks, each))
        ]
