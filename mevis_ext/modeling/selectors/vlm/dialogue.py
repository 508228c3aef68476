"""One sentence's dialogue: the question, closer looks, and the check of what was drawn."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np

from mevis_ext.modeling.selectors.vlm import prompts
from mevis_ext.modeling.selectors.vlm.chat import Chat, MessagePart, Turns
from mevis_ext.modeling.selectors.vlm.coordinates import Convention
from mevis_ext.modeling.selectors.vlm.overview import Overview
from mevis_ext.modeling.selectors.vlm.pictures import (
    CLOSER,
    STRIP,
    Picture,
    covering_frames,
    spread,
)
from mevis_ext.modeling.selectors.vlm.verdict import FrameRequest, Verdict, VerdictReader
from mevis_ext.structures import Tracks, rle
from mevis_ext.structures.boxes import sizes
from mevis_ext.structures.object_masks import ObjectMasks

CHECKED_FRAMES = 8
_LOOKED_FRAMES = 6
_MAX_CLOSE_UPS = 4  # In one round.
_SMALL = 0.15  # Of the frame's size. The frames themselves show a larger object well enough.


class Dialogue:
    def __init__(
        self, chat: Chat, video: Overview, tracks: Tracks, convention: Convention | None
    ) -> None:
        self._chat, self._video, self._tracks = chat, video, tracks
        self._convention, self._pictures = convention, video.pictures
        self._rows = {track_id: row for row, track_id in enumerate(tracks.ids.tolist())}
        self._ids, self._shown = set(video.ids), list[Picture]()
        self._reader = VerdictReader(self._ids, self._shown, video.clip.times, convention)

    def discuss(
        self, sentence: str, candidates: dict[int, str], likeliest: Collection[int], rounds: int
    ) -> Turns[Verdict]:
        """
        Args:
            candidates: By id, each one's motion in words.
            likeliest: What the other evidence chose. If the model chooses none, it is asked again.
        """
        self._ids.update(candidates)
        further = self._tracks[[self._rows[x] for x in candidates if x not in self._video.ids]]
        items = [*self._video.opening, prompts.description(sentence)]
        items += [*self._video.further(further), *self._introduce(candidates)]
        items.append(prompts.question(sentence, self._convention))
        seen_closely: set[int] = set()
        for left in range(rounds, -1, -1):
            verdict = yield from self._say(
                [*items, prompts.offer(self._convention, left)], left > 0
            )
            is_none = not (verdict.targets or verdict.doubted or verdict.looks)
            closer = sorted({*(likeliest if is_none else verdict.doubted)} - seen_closely)
            if not left or not (closer or verdict.looks):
                break
            items = [prompts.NONE if is_none else prompts.CLOSER]
            items += [picture for each in verdict.looks for picture in self._denser(each)]
            for each in closer[:_MAX_CLOSE_UPS]:
                items.append(self._pictures.sheet(self._tracks, self._rows[each], CLOSER))
            seen_closely.update(closer if is_none else closer[:_MAX_CLOSE_UPS])
        return verdict

    def check(self, drawn: dict[int, ObjectMasks]) -> Turns[Verdict]:
        """Args: drawn: by id, the masks of the last answer."""
        seen = np.zeros((len(drawn), len(self._video.clip)), bool)
        for own, masks in zip(seen, drawn.values(), strict=True):
            own[masks.frames] = True
        items: list[str | Picture] = [prompts.CHECK]
        for frame in covering_frames(seen, min(CHECKED_FRAMES, len(self._video.shown))):
            here = {i: rle.decode(mask) for i, own in drawn.items() if (mask := own[frame])}
            items.append(self._pictures.tinted(frame, here, numbered=self._ids))
        return self._say([*items, prompts.after_check(self._convention)], False, may_confirm=True)

    def _introduce(self, candidates: dict[int, str]) -> Iterator[str | Picture]:
        if candidates:
            yield prompts.CANDIDATES
        for number, motion in candidates.items():
            tracks, row = self._tracks, self._rows[number]
            yield f"Candidate {number}. {motion}"
            if np.median(sizes(tracks.at("boxes", row, tracks.frames_of(row)).numpy())) < _SMALL:
                yield self._pictures.sheet(tracks, row, STRIP, self._video.outlined)

    def _denser(self, look: FrameRequest) -> list[Picture]:
        frames = spread(np.array(look.span), _LOOKED_FRAMES)
        return [self._pictures.plain(each, look.window) for each in frames]

    def _say(
        self, items: Sequence[str | Picture], may_look: bool, may_confirm: bool = False
    ) -> Turns[Verdict]:
        parts: list[MessagePart] = []
        for each in items:
            if isinstance(each, str):
                parts.append(each)
                continue
            self._shown.append(each)
            is_in_pixels = self._convention and not self._convention.scale
            size = " ({}x{})".format(*each.size) if is_in_pixels and each.frame is not None else ""
            parts += [f"Picture {len(self._shown)}{size}, {each.caption}:", each.jpeg]
        return self._chat.say(
            parts, partial(self._reader.read, may_look=may_look, may_confirm=may_confirm)
        )
