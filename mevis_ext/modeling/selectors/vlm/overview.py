"""The frames that every dialogue about a video starts with."""

from functools import cached_property

import numpy as np

from mevis_ext.modeling.selectors.ranking.geometry import Geometry
from mevis_ext.modeling.selectors.vlm import prompts
from mevis_ext.modeling.selectors.vlm.chat import quoted
from mevis_ext.modeling.selectors.vlm.narration import spans_of
from mevis_ext.modeling.selectors.vlm.pictures import Picture, Pictures, covering_frames, spread
from mevis_ext.modeling.selectors.vlm.soundness import in_view, is_fragment
from mevis_ext.structures import Clip, Tracks

_OUTLINED = 12  # The most prominent.
_FPS = 2.0  # A short video needs no more frames than these, until the model asks.
_FEWEST_FRAMES = 4
_FURTHER_FRAMES = 2


class Overview:
    """What all the sentences of one video are shown alike, so that a server can keep it.

    Attributes:
        shown, outlined: The frames that it has as they are, and those with outlines.
    """

    def __init__(self, pictures: Pictures, clip: Clip, tracks: Tracks, frames: int) -> None:
        if tracks.has("class_scores"):  # What a search found belongs to one sentence.
            tracks = tracks[tracks.class_scores.any(1)]
        rows: list[int] = []
        geometry = Geometry(tracks)
        for each in np.argsort(-geometry.prominence, kind="stable"):
            if len(rows) < _OUTLINED and not is_fragment(tracks, geometry.rows[each], rows):
                rows.append(geometry.rows[each])
        self._tracks = tracks[sorted(rows)]
        self.pictures, self.clip, self.ids = pictures, clip, set(self._tracks.ids.tolist())
        enough = max(_FEWEST_FRAMES, 1 + round(_FPS * (clip.times[-1] - clip.times[0])))
        self.shown = spread(np.arange(len(clip)), min(frames, enough))
        half = (len(self.shown) + 1) // 2
        self.outlined = covering_frames(in_view(self._tracks), half, self.shown) if rows else []

    @property
    def name(self) -> str:
        return self.clip.digest()[:12]

    @cached_property
    def opening(self) -> list[str | Picture]:
        outlines = self._outlines(prompts.OUTLINED, self._tracks, self.outlined)
        return [prompts.OPENING, *map(self.pictures.plain, self.shown), *outlines]

    def further(self, tracks: Tracks) -> list[str | Picture]:
        """For candidates that the opening does not outline."""
        seen = in_view(tracks)
        frames = covering_frames(seen, _FURTHER_FRAMES, self.outlined)
        return self._outlines(prompts.FURTHER, tracks, [x for x in frames if seen[:, x].any()])

    def _outlines(self, heading: str, tracks: Tracks, frames: list[int]) -> list[str | Picture]:
        if not len(tracks):
            return []
        lines = [heading]
        for row, seen in enumerate(in_view(tracks)):
            guess = f", taken for {quoted(tracks.labels[row])}," if tracks.labels else ""
            spans = f" {spans_of(self.clip.times, seen)}" if len(self.clip) > 1 else ""
            lines.append(f"Number {int(tracks.ids[row])}{guess} is in view{spans}.")
        return ["\n".join(lines), *(self.pictures.outlined(tracks, each) for each in frames)]
