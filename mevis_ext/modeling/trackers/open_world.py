"""The detector's tracks, and on request whatever else a phrase may name."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from pycocotools import mask as coco_mask
from torch import Tensor

from mevis_ext.common.cache import digest, result_cache
from mevis_ext.common.fingerprint import digest_code
from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.config.quality import quality_of
from mevis_ext.language.parts import Part
from mevis_ext.modeling.encoders.crops import cut_out
from mevis_ext.modeling.encoders.image_text import ImageText
from mevis_ext.modeling.encoders.naming import SCALE, Namer
from mevis_ext.modeling.encoders.owl import Owl
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.part_ids import NOBODY, PartId
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.proposals.class_free import mask_iou, propose
from mevis_ext.modeling.proposals.parts import PartDetector
from mevis_ext.modeling.stages import TRACKER_REGISTRY, Wanted
from mevis_ext.modeling.trackers.association.boxes import Tracklet
from mevis_ext.modeling.trackers.association.doubles import without_doubles
from mevis_ext.modeling.trackers.association.doubts import groups_in_doubt
from mevis_ext.modeling.trackers.association.masks import MaskLinker
from mevis_ext.modeling.trackers.detector import DetectorTracker, Linked
from mevis_ext.modeling.trackers.following import Followed, follow
from mevis_ext.modeling.trackers.movers import Movers
from mevis_ext.modeling.trackers.parts.search import find_parts
from mevis_ext.structures import Clip, Tracks, rle
from mevis_ext.structures.boxes import box_of, iou, sizes

_IDS_PER_FRAME = 1000
_CARRIED_AT_ONCE = 6  # Further objects in doubt keep their boxes.
_FOLLOW_FPS = 2.5
_MIN_SEARCH_GAP = 1.5  # Seconds.
_CLOSE_UPS = 2
_MAX_CLOSE_UP = 0.6  # A larger object is clear enough in the whole frame.
_SAME_IOU = 0.8  # Of a mask's box with a known track's, and of a mask with an earlier frame's.
_SAME_MASK_IOU = 0.5
# Margins over rival names: one that ends the search, one not worth following, and how far behind
# the best another may be.
_SURE = 3.0
_HOPELESS = -2.0
_BEHIND = 3.0


@dataclass(frozen=True, eq=False)
class _Candidate:
    id: int
    frame: int
    mask: dict[str, Any]
    embedding: Tensor


@TRACKER_REGISTRY.register()
class OpenWorldTracker(DetectorTracker):
    """Searches a few frames with SAM 2, and follows the masks that SigLIP likes best."""

    @configurable
    def __init__(
        self,
        *,
        sam: Sam2,
        image_text: ImageText,
        part_detector: PartDetector,
        search_frames: int = 12,
        followed: int = 8,
        link_by_masks: bool = True,
        movers: bool = True,
        **detecting: Any,
    ) -> None:
        """The arguments are the keys of MODEL.OPEN_WORLD_TRACKER, and `DetectorTracker`'s."""
        super().__init__(**detecting)
        self.sam, self.image_text, self._namer = sam, image_text, Namer(image_text)
        self.part_detector, self.search_frames, self.followed = (
            part_detector,
            search_frames,
            followed,
        )
        self.link_by_masks, self.movers = link_by_masks, movers
        self._surveys: tuple[str, dict[int, list[_Candidate]]] = ("", {})
        self._proposing = digest_code(propose, rle)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.OPEN_WORLD_TRACKER
        owl = Owl.shared(name=options.PART_DETECTOR, runtime=cfg.MODEL.RUNTIME)
        return super().from_config(cfg) | {
            "sam": Sam2.shared(**Sam2.arguments(cfg)),
            "image_text": ImageText.shared(**ImageText.arguments(cfg)),
            "part_detector": PartDetector(owl, result_cache(cfg)),
            "search_frames": options.SEARCH_FRAMES,
            "followed": options.FOLLOWED,
            "link_by_masks": options.LINK_BY_MASKS and quality_of(cfg).links_by_masks,
            "movers": options.MOVERS,
        }

    def settings(self, sentences: Sequence[str]) -> dict[str, Any]:
        return super().settings(sentences) | {
            "sam": [self.sam.digest, self.sam.memory_frames],
            "link_by_masks": self.link_by_masks,
            "movers": self.movers,
        }

    def _refined(self, clip: Clip, linked: Linked, progress: StageProgress) -> list[Tracklet]:
        tracklets, keyframes = linked.tracklets, clip.keyframes(self.fps)
        footage = Footage(self.sam, clip, linked.camera, linked.cuts)
        if len(keyframes) < 2 or not (self.link_by_masks or self.movers):
            return tracklets
        if self.link_by_masks:
            tracklets = without_doubles(footage, tracklets, progress)
        movers = Movers(footage, keyframes, tracklets, progress)
        if self.link_by_masks and (
            groups := groups_in_doubt(tracklets, movers.moving, self.max_gap)
        ):
            in_doubt = {each for group in groups for each in group}
            known, tracklets = tracklets, [each for each in tracklets if each not in in_doubt]
            allowance = Counter(dict.fromkeys(keyframes, _CARRIED_AT_ONCE))
            count = sum(len(each.detections) for each in in_doubt)
            advance = begin_stage(progress, count, "Linking by masks")
            for group in groups:
                linker = MaskLinker(footage, keyframes, self.max_gap, group, known)
                tracklets += linker.link(allowance, advance)
            if self.reidentify:
                tracklets = linked.identities.rejoin(tracklets)
        return [*tracklets, *(movers.others(tracklets, progress) if self.movers else ())]

    @torch.no_grad()
    def search(
        self, clip: Clip, tracks: Tracks, wanted: Wanted, progress: StageProgress
    ) -> Tracks | None:
        tracks, keyframes = tracks.to("cpu"), clip.keyframes(_FOLLOW_FPS)
        if wanted.part:
            parts = self._parts(clip, tracks, wanted.owners, wanted.part, progress)
            return parts and parts.with_fields(labels=[wanted.noun] * len(parts))
        frames = _spread(keyframes, clip.times, self.search_frames)
        advance = begin_stage(progress, len(frames), f"Searching for '{wanted.phrase}'")
        scores: dict[_Candidate, float] = {}
        for candidates in self._survey(clip, tracks, frames):
            if candidates:
                embeddings = torch.stack([each.embedding for each in candidates])
                margins = self._namer.margins(embeddings, wanted.noun, wanted.phrase)
                scores.update(zip(candidates, margins.tolist(), strict=True))
            advance(1)
            if wanted.is_one and max(scores.values(), default=0) >= _SURE:
                break
        floor = max(max(scores.values(), default=0) - _BEHIND, _HOPELESS)
        waiting = sorted((c for c in scores if scores[c] >= floor), key=lambda c: -scores[c])
        limit = min(2, self.followed) if wanted.is_one else self.followed
        found: dict[_Candidate, Followed] = {}
        while waiting := [c for c in waiting if not _is_among(c, list(found.values()))][
            : 2 * limit
        ]:
            anchor = waiting[0].frame
            batch = [each for each in waiting[: limit - len(found)] if each.frame == anchor]
            if not batch:
                break
            masks = {each.id: rle.decode(each.mask) for each in batch}
            advance = begin_stage(progress, len(keyframes) - 1, "Following")
            followed = follow(
                Footage.of(self.sam, clip, tracks), keyframes, anchor, masks, self.max_gap, advance
            )
            found.update(zip(batch, followed, strict=True))
            waiting = [each for each in waiting if each not in found]
        stopped = (
            f"the search for '{wanted.phrase}' stopped at {limit} objects, and there may be more: "
            "raise MODEL.OPEN_WORLD_TRACKER.FOLLOWED"
        )
        fields = {
            "labels": [wanted.noun],
            "limit": [stopped if waiting and not wanted.is_one else None],
        }
        new = [each.to_track(tracks, keyframes).with_fields(**fields) for each in found.values()]
        return Tracks.cat(new) if new else None

    @torch.no_grad()
    def recall(self, clip: Clip, tracks: Tracks, id: int, progress: StageProgress) -> Tracks | None:
        tracks, keyframes = tracks.to("cpu"), clip.keyframes(_FOLLOW_FPS)
        if (own := PartId.parse(id)) and own.owner in (*tracks.ids.tolist(), NOBODY):
            parts = self._parts(clip, tracks, [own.owner], own.part, progress)
            return (parts and parts[parts.ids == id]) or None
        frames = _spread(keyframes, clip.times, self.search_frames)
        order = (id - _first_id(tracks)) // _IDS_PER_FRAME
        if not 0 <= order < len(frames):
            return None
        for candidates in self._survey(clip, tracks, frames[: order + 1]):
            for each in (each for each in candidates if each.id == id):
                advance = begin_stage(progress, len(keyframes) - 1, "Following")
                masks = {id: rle.decode(each.mask)}
                found = follow(
                    Footage.of(self.sam, clip, tracks),
                    keyframes,
                    each.frame,
                    masks,
                    self.max_gap,
                    advance,
                )
                return found[0].to_track(tracks, keyframes)
        return None

    def _parts(
        self, clip: Clip, tracks: Tracks, owners: Sequence[int], part: Part, progress: StageProgress
    ) -> Tracks | None:
        return find_parts(self.part_detector, clip, tracks, owners, part, self.fps, progress)

    def _survey(self, clip: Clip, tracks: Tracks, frames: list[int]) -> Iterator[list[_Candidate]]:
        """Each frame's candidates, which depend on no sentence."""
        video = digest(clip.digest(), list(clip.times), tracks.ids.tolist())
        if self._surveys[0] != video:
            self._surveys = video, {}
        known = self._surveys[1]
        for order, frame in enumerate(frames):
            if frame not in known:
                earlier = [each for other in frames[:order] for each in known[other]]
                known[frame] = self._candidates(clip, tracks, frame, order, earlier)
            yield known[frame]

    def _candidates(
        self, clip: Clip, tracks: Tracks, frame: int, order: int, earlier: list[_Candidate]
    ) -> list[_Candidate]:
        rows = torch.arange(len(tracks))
        boxes = tracks.at("boxes", rows[tracks.at("presence", rows, frame) > 0], frame).numpy()
        close_ups = boxes[sizes(boxes) < _MAX_CLOSE_UP][:_CLOSE_UPS]  # The most prominent.
        pixels, cache = clip.pixels(frame), self.sam.cache
        key = digest(self._proposing, self.sam.digest, pixels, clip.original(frame), close_ups)
        if cache and (stored := cache.get("masks", key)):
            proposals = json.loads(stored)
        else:
            found = propose(self.sam, clip, frame, close_ups)
            proposals = [rle.encode(each.mask) for each in found]
            if cache:
                cache.put("masks", key, json.dumps(proposals).encode())
        new, pictures = [], []
        for number, encoded in enumerate(proposals):
            mask = rle.decode(encoded)
            is_known = (iou(box_of(mask), boxes) >= _SAME_IOU).any()
            if not (is_known or _is_unmoved(encoded, earlier)):
                new.append((_first_id(tracks) + order * _IDS_PER_FRAME + number, encoded))
                pictures.append(cut_out(pixels, mask))
        embeddings = self.image_text.embed_images(pictures, SCALE)
        return [
            _Candidate(track_id, frame, encoded, embedding)
            for (track_id, encoded), embedding in zip(new, embeddings, strict=True)
        ]


def _first_id(tracks: Tracks) -> int:
    """Of what a search finds: the next round number after the detector's ids."""
    return (max(tracks.ids.tolist(), default=0) // _IDS_PER_FRAME + 1) * _IDS_PER_FRAME


def _spread(keyframes: Sequence[int], times: Sequence[float], count: int) -> list[int]:
    """The middle one first, and then always the furthest in time from those so far."""
    at = np.array(times)[keyframes]
    chosen = [len(at) // 2]
    while len(chosen) < count:
        gaps = np.abs(at[:, None] - at[chosen]).min(1)
        if gaps.max() < _MIN_SEARCH_GAP:
            break
        chosen.append(int(gaps.argmax()))
    return [keyframes[each] for each in chosen]


def _is_unmoved(mask: dict[str, Any], earlier: list[_Candidate]) -> bool:
    """Whether an earlier frame had the same outline in the same place."""
    others = [each.mask for each in earlier]
    return bool(others) and coco_mask.iou([mask], others, [0] * len(others)).max() > _SAME_IOU


def _is_among(candidate: _Candidate, followed: list[Followed]) -> bool:
    mask = rle.decode(candidate.mask)
    others = (each for each in followed if each.anchor != candidate.frame)
    return any(
        mask_iou(mask, each.mask(candidate.frame, mask.shape)) > _SAME_MASK_IOU for each in others
    )
