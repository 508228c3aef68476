"""A tracker that needs no training: a public detector, with its boxes linked over time."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor

from mevis_ext.common.cache import result_cache
from mevis_ext.common.errors import InputError
from mevis_ext.language.noun_phrases import nouns_of
from mevis_ext.modeling.encoders.colors import color_layout, color_shares
from mevis_ext.modeling.motion.camera import CameraEstimator
from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections, Detector, load_detector
from mevis_ext.modeling.stages import TRACKER_REGISTRY, Progress, Tracker
from mevis_ext.modeling.trackers.association.boxes import BoxLinker, Detection, Tracklet
from mevis_ext.modeling.trackers.association.identities import Identities
from mevis_ext.modeling.trackers.association.stitching import stitch
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.labels import COLORS, COMMON_CLASSES

logger = logging.getLogger(__name__)

# Raise it when the same settings come to give other tracks, so that cached ones are not used.
_REVISION = 5
# The presence of an object between two detections, where the detector looked and missed it.
_HIDDEN = 0.1


@TRACKER_REGISTRY.register()
class DetectorTracker(Tracker):
    """Detects at a few frames a second, and fills in the frames between."""

    provides = frozenset(
        {"labels", "colors", "class_scores", "observed", "camera_is_sound", "cuts"}
    )
    embedding_dim = FEATURE_DIM + len(COLORS)

    @configurable
    def __init__(
        self,
        *,
        detector: Detector,
        vocabulary: Sequence[str] = (),
        fps: float = 5.0,
        threshold: float = 0.7,
        max_gap: float = 2.0,
        max_tracks: int = 200,
        reidentify: bool = False,
    ) -> None:
        """The arguments are the keys of MODEL.DETECTOR_TRACKER."""
        super().__init__()
        for key, value, is_valid, rule in (
            ("FPS", fps, fps > 0, "above 0"),
            ("THRESHOLD", threshold, 0 < threshold < 1, "between 0 and 1"),
            ("MAX_GAP", max_gap, max_gap >= 0, "at least 0"),
            ("MAX_TRACKS", max_tracks, max_tracks > 0, "at least 1"),
        ):
            if not is_valid:
                raise InputError(f"MODEL.DETECTOR_TRACKER.{key} is {value}; it must be {rule}.")
        self.detector = detector
        self.vocabulary = {str(name).strip(" .").lower() for name in vocabulary} - {""}
        self.fps, self.threshold, self.max_gap = fps, threshold, max_gap
        self.max_tracks, self.reidentify = max_tracks, reidentify

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.DETECTOR_TRACKER
        return {
            "detector": load_detector(options.DETECTOR, cfg.MODEL.RUNTIME, result_cache(cfg)),
            "vocabulary": options.VOCABULARY,
            "fps": options.FPS,
            "threshold": options.THRESHOLD,
            "max_gap": options.MAX_GAP,
            "max_tracks": options.MAX_TRACKS,
            "reidentify": options.REIDENTIFY,
        }

    def settings(self, sentences: Sequence[str]) -> dict[str, Any]:
        return {
            "revision": _REVISION,
            "detector": self.detector.digest,
            "vocabulary": self._class_names(sentences),
            "fps": self.fps,
            "threshold": self.threshold,
            "max_gap": self.max_gap,
            "max_tracks": self.max_tracks,
            "reidentify": self.reidentify,
        }

    @torch.no_grad()
    def track(self, clip: Clip, sentences: Sequence[str], progress: Progress) -> Tracks:
        names = self._class_names(sentences)
        keyframes = clip.keyframes(self.fps)
        due = set(keyframes)
        estimator = CameraEstimator()
        aspect = clip.size[1] / clip.size[0]
        linker = BoxLinker(self.max_gap, aspect)
        camera = torch.empty(len(clip), 2, 3)
        for frame, (image, time) in enumerate(zip(clip.images, clip.times, strict=True)):
            if frame in due:
                found = self.detector.detect(image, names, self.threshold / 2)
            camera[frame] = estimator.step(image, found.boxes)
            linker.move_camera(camera[frame].numpy())
            if estimator.cuts[-1]:
                linker.cut()
            if frame in due:
                linker.link(
                    time, self._detections(found, image, frame, time), found.classes.numpy()
                )
            progress(1)
        tracklets = stitch(linker.tracklets, linker.relinks)
        cuts = np.array(estimator.cuts)
        identities = Identities(np.array(clip.times), camera.numpy(), cuts, aspect)
        if self.reidentify:
            tracklets = identities.mend(tracklets)
        visits = {
            each: identities.visits(each, self.max_gap) if self.reidentify else [each.detections]
            for each in self._worth_keeping(tracklets, len(keyframes))
        }
        tracks = self._to_tracks(visits, names, keyframes, clip, camera)
        return tracks.with_fields(**estimator.marks()).to(self.detector.device)

    def boxes_in(self, image: Tensor) -> Tensor:
        found = self.detector.detect(image, self._class_names([]), self.threshold / 2)
        return found.boxes[found.scores >= self.threshold]

    def _class_names(self, sentences: Sequence[str]) -> list[str]:
        if not self.detector.is_open:
            return self.detector.class_names
        nouns = {noun for sentence in sentences for noun in nouns_of(sentence)}
        return sorted(self.vocabulary | nouns or COMMON_CLASSES)

    def _detections(
        self, found: Detections, image: Tensor, frame: int, time: float
    ) -> list[Detection]:
        boxes = found.boxes.numpy()
        colors = color_shares(image, boxes)
        # Roots of shares, scaled to about the spread of the detector's features.
        embeddings = np.concatenate([found.features.numpy(), 4 * np.sqrt(colors)], axis=1)
        # Detectors score on scales of their own; the threshold is what makes them compare.
        presence = np.interp(found.scores.numpy(), [0, self.threshold, 1], [0, 0.5, 1])
        pixels = image.permute(1, 2, 0).numpy()
        layouts = [color_layout(pixels, box) if self.reidentify else np.empty(0) for box in boxes]
        return [
            Detection(frame, time, *fields)
            for fields in zip(boxes, presence, colors, embeddings, layouts, strict=True)
        ]

    def _worth_keeping(self, tracklets: list[Tracklet], keyframes: int) -> list[Tracklet]:
        """Drops what was glimpsed once, unless the clip is too short to show it again."""
        kept = [
            tracklet for tracklet in tracklets if len(tracklet.detections) > 1 or keyframes <= 3
        ]
        if len(kept) > self.max_tracks:
            logger.warning(
                "keeping the %d most prominent of %d tracks (MODEL.DETECTOR_TRACKER.MAX_TRACKS)",
                self.max_tracks,
                len(kept),
            )
        return sorted(kept, key=_prominence, reverse=True)[: self.max_tracks]

    def _to_tracks(
        self,
        tracklets: dict[Tracklet, list[list[Detection]]],
        names: list[str],
        keyframes: list[int],
        clip: Clip,
        camera: Tensor,
    ) -> Tracks:
        """Args: tracklets: each with the detections of each of its stays in the picture."""
        times = np.asarray(clip.times, np.float64)
        boxes = torch.zeros(len(tracklets), len(times), 4)
        presence = torch.zeros(len(tracklets), len(times))
        embeddings = torch.zeros(len(tracklets), len(times), self.embedding_dim)
        colors = torch.zeros(len(tracklets), len(COLORS))
        observed = torch.zeros(len(tracklets), len(times), dtype=torch.bool)
        votes = torch.tensor(np.array([each.votes for each in tracklets])).reshape(-1, len(names))
        for row, (tracklet, visits) in enumerate(tracklets.items()):
            seen = {each.frame: each for each in tracklet.detections}
            frames = list(seen)
            observed[row, frames] = True
            span = slice(frames[0], frames[-1] + 1)
            boxes[row] = _interpolate(times, frames, [each.box for each in seen.values()])
            embeddings[row, span] = _interpolate(
                times, frames, [each.embedding for each in seen.values()]
            )[span]
            sureness = [[seen[frame].presence if frame in seen else _HIDDEN] for frame in keyframes]
            presence[row, span] = _interpolate(times, keyframes, sureness)[span, 0]
            for before, after in pairwise(visits):
                presence[row, before[-1].frame + 1 : after[0].frame] = 0
            colors[row] = torch.from_numpy(np.mean([each.colors for each in seen.values()], axis=0))
        return Tracks(
            image_size=clip.size,
            times=torch.from_numpy(times).float(),
            camera=camera,
            ids=torch.arange(len(tracklets)),
            boxes=boxes,
            presence=presence,
            embeddings=embeddings,
            labels=[names[tracklet.label] for tracklet in tracklets],
            colors=colors,
            class_names=names,
            fields={"class_scores": (votes / votes.sum(1, True)).float(), "observed": observed},
        )


def _prominence(tracklet: Tracklet) -> float:
    return sum(s.presence * np.sqrt((s.box[2:] - s.box[:2]).prod()) for s in tracklet.detections)


def _interpolate(times: np.ndarray, frames: list[int], values: Sequence[Any]) -> Tensor:
    """From the values [len(frames), D] at some frames to [T, D]."""
    columns = [np.interp(times, times[frames], column) for column in np.asarray(values).T]
    return torch.from_numpy(np.stack(columns, axis=1))
