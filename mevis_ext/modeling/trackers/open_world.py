"""The detector's tracks, and on request whatever else a phrase may name."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.common.cache import result_cache
from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.config.quality import quality_of
from mevis_ext.language.parts import Part
from mevis_ext.modeling.encoders.owl import Owl
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.part_ids import NOBODY, PartId
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.proposals.parts import PartDetector
from mevis_ext.modeling.proposals.phrases import PhraseDetector
from mevis_ext.modeling.stages import TRACKER_REGISTRY, Wanted
from mevis_ext.modeling.trackers.association.boxes import Tracklet
from mevis_ext.modeling.trackers.association.doubles import without_doubles
from mevis_ext.modeling.trackers.association.doubts import groups_in_doubt
from mevis_ext.modeling.trackers.association.masks import MaskLinker
from mevis_ext.modeling.trackers.detector import DetectorTracker, Linked
from mevis_ext.modeling.trackers.movers import Movers
from mevis_ext.modeling.trackers.parts.search import find_parts
from mevis_ext.modeling.trackers.search import Search
from mevis_ext.structures import Clip, Tracks

_CARRIED_AT_ONCE = 6  # Further objects in doubt keep their boxes.


@TRACKER_REGISTRY.register()
class OpenWorldTracker(DetectorTracker):
    """Also keeps identities by masks, proposes what moves, and searches with OWL-ViT."""

    @configurable
    def __init__(
        self,
        *,
        sam: Sam2,
        phrase_detector: PhraseDetector,
        part_detector: PartDetector,
        search_frames: int = 12,
        followed: int = 8,
        link_by_masks: bool = True,
        movers: bool = True,
        **detecting: Any,
    ) -> None:
        """The arguments are the keys of MODEL.OPEN_WORLD_TRACKER, and `DetectorTracker`'s."""
        super().__init__(**detecting)
        self.sam, self.phrase_detector, self.part_detector = sam, phrase_detector, part_detector
        self.search_frames, self.followed = search_frames, followed
        self.link_by_masks, self.movers = link_by_masks, movers

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.OPEN_WORLD_TRACKER
        owl = Owl.shared(name=options.SEARCH_DETECTOR, runtime=cfg.MODEL.RUNTIME)
        return super().from_config(cfg) | {
            "sam": Sam2.shared(**Sam2.arguments(cfg)),
            "phrase_detector": PhraseDetector(owl, result_cache(cfg)),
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
                tracklets += linker.link(allowance, movers.shares, advance)
            if self.reidentify:
                tracklets = linked.identities.rejoin(tracklets)
        return [*tracklets, *(movers.others(tracklets, progress) if self.movers else ())]

    @torch.no_grad()
    def search(
        self, clip: Clip, tracks: Tracks, wanted: Wanted, progress: StageProgress
    ) -> Tracks | None:
        tracks = tracks.to("cpu")
        if wanted.part:
            parts = self._parts(clip, tracks, wanted.owners, wanted.part, progress)
            return parts and parts.with_fields(labels=[wanted.noun] * len(parts))
        return self._search(clip, tracks, progress).find(wanted, self.followed)

    @torch.no_grad()
    def recall(self, clip: Clip, tracks: Tracks, id: int, progress: StageProgress) -> Tracks | None:
        tracks = tracks.to("cpu")
        if (own := PartId.parse(id)) and own.owner in (*tracks.ids.tolist(), NOBODY):
            parts = self._parts(clip, tracks, [own.owner], own.part, progress)
            return (parts and parts[parts.ids == id]) or None
        return self._search(clip, tracks, progress).recall(id)

    def _search(self, clip: Clip, tracks: Tracks, progress: StageProgress) -> Search:
        footage, limits = Footage.of(self.sam, clip, tracks), (self.search_frames, self.max_gap)
        return Search(self.phrase_detector, footage, tracks, *limits, progress)

    def _parts(
        self, clip: Clip, tracks: Tracks, owners: Sequence[int], part: Part, progress: StageProgress
    ) -> Tracks | None:
        return find_parts(self.part_detector, clip, tracks, owners, part, self.fps, progress)
