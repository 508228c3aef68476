"""A tracker that needs no training: a public detector, with its boxes linked over time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from mevis_ext.common.cache import result_cache
from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import StageProgress, later_stages
from mevis_ext.common.spool import Spool
from mevis_ext.config.quality import quality_of
from mevis_ext.modeling.encoders.colors import color_layout, color_shares
from mevis_ext.modeling.motion.camera import CameraEstimator
from mevis_ext.modeling.proposals.detectors import FEATURE_DIM, Detections, Detector, load_detector
from mevis_ext.modeling.proposals.tiles import with_tiles
from mevis_ext.modeling.reader import Reader
from mevis_ext.modeling.stages import TRACKER_REGISTRY, Progress, Tracker
from mevis_ext.modeling.trackers.association.boxes import BoxLinker, Detection, Tracklet
from mevis_ext.modeling.trackers.association.identities import Reidentifier
from mevis_ext.modeling.trackers.association.stitching import stitch
from mevis_ext.structures import Clip, MaskStore, Timeline, Tracks
from mevis_ext.structures.boxes import WHOLE
from mevis_ext.structures.labels import COLORS, COMMON_CLASSES

# The presence of an object between two detections, where the detector looked and missed it.
_HIDDEN = 0.1
MASK_SIZE = (256, 256)
_GPU_BATCH = 8
# So many small things call for tiles. A photograph can afford them sooner.
_CROWD = 8
_CROWD_IN_PHOTOGRAPH = 3


@dataclass(frozen=True)
class Linked:
    """A clip's tracklets, with `camera` and `cuts` as in `Tracks`."""

    tracklets: list[Tracklet]
    identities: Reidentifier
    camera: np.ndarray
    cuts: np.ndarray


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
        reader: Reader | None = None,
        vocabulary: Sequence[str] = (),
        fps: float = 5.0,
        threshold: float = 0.7,
        max_gap: float = 2.0,
        reidentify: bool = False,
        tiles: bool = False,
        scale: float = 1.0,
    ) -> None:
        """The other arguments are the keys of MODEL.DETECTOR_TRACKER.

        Args:
            reader: Finds the nouns that an open-vocabulary detector looks for.
            scale: A share of a frame's sides.
        """
        super().__init__()
        for key, value, is_valid, rule in (
            ("FPS", fps, fps > 0, "above 0"),
            ("THRESHOLD", threshold, 0 < threshold < 1, "between 0 and 1"),
            ("MAX_GAP", max_gap, max_gap >= 0, "at least 0"),
        ):
            if not is_valid:
                raise InputError(f"MODEL.DETECTOR_TRACKER.{key} is {value}; it must be {rule}.")
        self.detector, self.reader = detector, reader
        self.vocabulary = {str(name).strip(" .").lower() for name in vocabulary} - {""}
        self.fps, self.threshold, self.max_gap = fps, threshold, max_gap
        self.reidentify, self.tiles, self.scale = reidentify, tiles, scale

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.DETECTOR_TRACKER
        detector = load_detector(
            options.DETECTOR, cfg.MODEL.RUNTIME, result_cache(cfg), options.INT8
        )
        return {
            "detector": detector,
            "reader": Reader(cfg) if detector.is_open else None,
            "vocabulary": options.VOCABULARY,
            "fps": options.FPS * quality_of(cfg).detector_rate,
            "scale": quality_of(cfg).scale,
            "threshold": options.THRESHOLD,
            "max_gap": options.MAX_GAP,
            "reidentify": options.REIDENTIFY,
            "tiles": options.TILES,
        }

    def settings(self, sentences: Sequence[str]) -> dict[str, Any]:
        return {
            "detector": self.detector.digest,
            "vocabulary": self._class_names(sentences),
            "fps": self.fps,
            "threshold": self.threshold,
            "max_gap": self.max_gap,
            "reidentify": self.reidentify,
            "tiles": self.tiles,
            "scale": self.scale,
        }

    @torch.no_grad()
    def track(self, clip: Clip, sentences: Sequence[str], progress: Progress) -> Tracks:
        names = self._class_names(sentences)
        keyframes = clip.keyframes(self.fps)
        clip.retain(keyframes)
        estimator, aspect = CameraEstimator(), clip.size[1] / clip.size[0]
        linker, layouts = BoxLinker(self.max_gap, aspect), Spool()
        camera = np.empty((len(clip), 2, 3), np.float32)
        for frame, image, detected in self._detected(clip, keyframes, names):
            if detected:
                found = detected
            camera[frame] = estimator.step(image, found.boxes)
            linker.move_camera(camera[frame])
            if estimator.cuts[-1]:
                linker.cut()
            if detected:
                detections = self._detections(found, image, frame, clip.times[frame], layouts)
                linker.link(clip.times[frame], detections, found.classes.numpy())
            progress(1)
        tracklets, cuts = stitch(linker.tracklets, linker.relinks), np.array(estimator.cuts)
        identities = Reidentifier(np.array(clip.times), camera, cuts, aspect)
        if self.reidentify:
            tracklets = identities.reidentify(tracklets)
        # A single detection is noise, unless the clip is too short to show it again.
        kept = [each for each in tracklets if len(each.detections) > 1 or len(keyframes) <= 3]
        kept = self._refined(clip, Linked(kept, identities, camera, cuts), later_stages(progress))
        visits = {
            each: identities.visits(each, self.max_gap) if self.reidentify else [each.detections]
            for each in sorted(kept, key=lambda each: -each.prominence)
        }
        tracks = self._to_tracks(visits, names, keyframes, clip, torch.from_numpy(camera))
        return tracks.with_fields(**estimator.marks()).to(self.detector.device)

    def boxes_in(self, image: Tensor) -> Tensor:
        found = self.detector.detect(image, self._class_names([]), self.threshold / 2)
        return found.boxes[found.scores >= self.threshold]

    def _refined(self, clip: Clip, linked: Linked, progress: StageProgress) -> list[Tracklet]:
        """For a subclass that has more than boxes to go by."""
        return linked.tracklets

    def _detected(
        self, clip: Clip, keyframes: list[int], names: list[str]
    ) -> Iterator[tuple[int, Tensor, Detections | None]]:
        """Every frame in turn, with its detections if it is a keyframe."""
        size = _GPU_BATCH if torch.device(self.detector.device).type == "cuda" else 1

        def detect(images: Sequence[Tensor]) -> list[Detections]:
            images = [resize(x, [round(self.scale * side) for side in x.shape[1:]]) for x in images]
            if size > 1:
                return self.detector.detect_batch(images, names, self.threshold / 2)
            return [self.detector.detect(each, names, self.threshold / 2) for each in images]

        crowd = _CROWD if len(clip) > 1 else _CROWD_IN_PHOTOGRAPH
        for first in range(0, len(keyframes), size):
            due = keyframes[first : first + size]
            frames = range(keyframes[first - 1] + 1 if first else 0, due[-1] + 1)
            images = {frame: clip.images[frame] for frame in frames}
            found = dict(zip(due, detect([images[frame] for frame in due]), strict=True))
            for frame, image in images.items():
                own = found.get(frame)
                if own and self.tiles:
                    own = with_tiles(
                        own, detect, partial(clip.original, frame), image.shape[1:], crowd
                    )
                yield frame, image, own

    def _class_names(self, sentences: Sequence[str]) -> list[str]:
        if not self.detector.is_open:
            return self.detector.class_names
        nouns = {x for each in sentences if self.reader for x in self.reader.read(each).nouns}
        return sorted(self.vocabulary | nouns or COMMON_CLASSES)

    def _detections(
        self, found: Detections, image: Tensor, frame: int, time: float, spool: Spool
    ) -> list[Detection]:
        boxes = found.boxes.numpy()
        colors = color_shares(image, boxes)
        # Roots of shares, scaled to about the spread of the detector's features.
        embeddings = np.concatenate([found.features.numpy(), 4 * np.sqrt(colors)], axis=1)
        # Detectors score on scales of their own; the threshold is what makes them compare.
        presence = np.interp(found.scores.numpy(), [0, self.threshold, 1], [0, 0.5, 1])
        pixels = image.permute(1, 2, 0).numpy()
        places = [spool.put(color_layout(pixels, x)) if self.reidentify else (0, 0) for x in boxes]
        layouts = [partial(spool.get, place, np.float32) for place in places]
        return [
            Detection(frame, time, *fields)
            for fields in zip(boxes, presence, colors, embeddings, layouts, strict=True)
        ]

    def _to_tracks(
        self,
        tracklets: dict[Tracklet, list[list[Detection]]],
        names: list[str],
        keyframes: list[int],
        clip: Clip,
        camera: Tensor,
    ) -> Tracks:
        """Args: tracklets: each with the detections of each of its stays in the picture."""
        seconds = np.asarray(clip.times, np.float64)
        times = torch.from_numpy(seconds).float()
        seen = [np.array([found.frame for found in each.detections]) for each in tracklets]
        boxes = (_boxes(each, seconds) for each in tracklets)
        presence = (_presence(visits, keyframes, seconds) for visits in tracklets.values())
        embeddings = (np.stack([d.embedding for d in each.detections]) for each in tracklets)
        observed = ((frames, np.ones(len(frames), bool)) for frames in seen)
        colors = [np.mean([found.colors for found in each.detections], 0) for each in tracklets]
        shares = [each.classes if each.votes.any() else np.zeros(len(names)) for each in tracklets]
        classes = torch.tensor(np.array(shares)).reshape(-1, len(names))
        masks = MaskStore(MASK_SIZE)
        for row, tracklet in enumerate(tracklets):
            for frame, read in ((x.frame, x.mask) for x in tracklet.detections if x.mask):
                logits = read().within(WHOLE, MASK_SIZE)
                masks.put(frame, [row], torch.from_numpy(logits)[None])
        return Tracks(
            image_size=clip.size,
            times=times,
            camera=camera,
            ids=torch.arange(len(tracklets)),
            boxes=Timeline.of_rows(times, boxes, [4], holds=True),
            presence=Timeline.of_rows(times, presence),
            embeddings=Timeline.of_rows(
                times, zip(seen, embeddings, strict=True), [self.embedding_dim], interpolates=True
            ),
            labels=[names[x.label] if x.votes.any() else "object" for x in tracklets],
            colors=torch.tensor(np.array(colors)).reshape(-1, len(COLORS)).float(),
            masks=masks if any(map(masks.frames, range(len(tracklets)))) else None,
            class_names=names,
            fields={
                "class_scores": classes.float(),
                "observed": Timeline.of_rows(times, observed, dtype=bool),
            },
        )


def _boxes(tracklet: Tracklet, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the frames from its first to its last [F], and its boxes there [F, 4]."""
    seen = [each.frame for each in tracklet.detections]
    frames, edges = np.arange(seen[0], seen[-1] + 1), np.stack([d.box for d in tracklet.detections])
    return frames, np.stack([np.interp(times[frames], times[seen], x) for x in edges.T], axis=1)


def _presence(
    visits: list[list[Detection]], keyframes: list[int], times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the frames of a track's visits [F], and its presence there [F]."""
    seen = {each.frame: each.presence for visit in visits for each in visit}
    frames = np.concatenate([np.arange(each[0].frame, each[-1].frame + 1) for each in visits])
    own = keyframes[bisect_left(keyframes, frames[0]) : bisect_right(keyframes, frames[-1])]
    return frames, np.interp(times[frames], times[own], [seen.get(x, _HIDDEN) for x in own])
