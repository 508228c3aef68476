"""Writing a sentence for each object that a tracker finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import registered
from mevis_ext.common.progress import StageProgress, begin_stage, no_progress
from mevis_ext.config.loading import apply_overrides, load_config
from mevis_ext.data.video_input import VideoSource
from mevis_ext.describer.data.batch import Batch
from mevis_ext.describer.data.sources import object_prompter
from mevis_ext.describer.data.track_prompt import TrackExcerpt
from mevis_ext.describer.model import Describer
from mevis_ext.modeling import TRACKER_REGISTRY, Tracker
from mevis_ext.modeling.build import load_model, resolve_device
from mevis_ext.modeling.checkpoint import Checkpoint, load_weights
from mevis_ext.modeling.track_cache import TrackCache
from mevis_ext.structures import Tracks

# Below this share of a track's best presence, a box is likely a guess across a gap.
_SEEN = 0.5


@dataclass(frozen=True)
class TrackDescription:
    """
    Attributes:
        start, end: When the object is first and last seen, in seconds of the whole video.
        place: The x and y of its centre at `start`, in pixels.
    """

    id: int
    start: float
    end: float
    place: tuple[int, int]
    sentence: str


def load_describer(weights: str | Path, overrides: Sequence[Any] = ()) -> tuple[CfgNode, Describer]:
    cfg, model = load_model(weights, overrides)
    if not isinstance(model, Describer):
        raise InputError(
            f"{weights} holds a {type(model).__name__}, not a Describer. The configs under "
            "describer/ train one; a segmenter's checkpoint goes after --tracker-weights."
        )
    return cfg, model


@torch.no_grad()
def track_video(
    video: VideoSource,
    weights: str | Path | None,
    overrides: Sequence[Any] = (),
    progress: StageProgress = no_progress,
) -> Tracks:
    """Args: weights: A segmenter's checkpoint, or None for the tracker that needs no training."""
    cfg, tracker = _load_tracker(weights, overrides)
    clip = video.clip(cfg.INPUT.MIN_SIZE_TEST, cfg.INPUT.MAX_SIZE_TEST)
    advance = begin_stage(progress, len(video))
    if cfg.MODEL.TRACKER.CACHE:
        return TrackCache(cfg.MODEL.TRACKER.CACHE_DIR).track(tracker, clip, [], advance)
    return tracker.track(clip, [], advance)


def _load_tracker(weights: str | Path | None, overrides: Sequence[Any]) -> tuple[CfgNode, Tracker]:
    """Without its selector and renderer, whose models would be downloaded for nothing."""
    checkpoint = None if weights is None else Checkpoint.load(weights)
    cfg = load_config("zero_shot_rules") if checkpoint is None else checkpoint.config.clone()
    if cfg.MODEL.META_ARCHITECTURE == "Describer":
        raise InputError(f"{weights} holds a Describer, which has no tracker.")
    cfg.MODEL.DEVICE, cfg.MODEL.TRACKER.CACHE, cfg.MODEL.TRACKER.CACHE_DIR = "auto", True, ""
    apply_overrides(cfg, overrides)
    tracker = registered(TRACKER_REGISTRY, "MODEL.TRACKER.NAME", cfg.MODEL.TRACKER.NAME)(cfg)
    if checkpoint is not None:
        own = {key: value for key, value in checkpoint.model.items() if key.startswith("tracker.")}
        holder = nn.ModuleDict({"tracker": tracker})
        load_weights(holder, cfg, replace(checkpoint, model=own), str(weights))
    return cfg, tracker.to(resolve_device(cfg.MODEL.DEVICE)).eval()


def describe_tracks(
    cfg: CfgNode, describer: Describer, video: VideoSource, tracks: Tracks
) -> Iterator[TrackDescription]:
    """Args: cfg: The one that the describer was trained with."""
    ask, read = object_prompter(cfg, describer.tokenizer), video.reader()
    tracks = tracks.to("cpu")
    for row, track_id in enumerate(tracks.ids.tolist()):
        track = tracks[row]
        presence = track.presence[0].float().numpy()
        frames = np.flatnonzero(presence > _SEEN * presence.max())
        if len(frames) == 0:
            continue
        times = np.array(video.times)[frames]
        boxes = track.boxes[0].double().clamp(0, 1).numpy()[frames]
        sample = ask(f"object {track_id}", TrackExcerpt(frames, times, boxes), read)
        x, y = (boxes[0, :2] + boxes[0, 2:]) / 2 * video.size[::-1]
        (sentence,) = describer.describe(Batch.of([sample]))
        yield TrackDescription(track_id, times[0], times[-1], (round(x), round(y)), sentence)
