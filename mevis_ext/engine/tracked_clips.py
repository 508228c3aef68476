"""Training data for a selector alone: whole-video tracks from the cache, matched to the truth."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from torch import Tensor

from mevis_ext.common.errors import TrainingError
from mevis_ext.data.datasets.catalog import load_records
from mevis_ext.data.datasets.video import Video, annotated_objects, to_records, video_of
from mevis_ext.data.frames import clip_of
from mevis_ext.data.loaders import TrainLoader, build_mapper, build_train_loader
from mevis_ext.data.scene import choose_sentences
from mevis_ext.engine import stopping
from mevis_ext.engine.console import progress_bar
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.stages import Supervision
from mevis_ext.structures import Clip, Tracks, rle

# A track follows the object whose box it overlaps most, if by this much on average.
_MIN_IOU = 0.4


@dataclass(frozen=True)
class _Tracked:
    """Attributes: owners: for each track, the id of the object that it follows, if any."""

    path: Path
    owners: list[int | None]


def build_tracked_loader(cfg: CfgNode, model: ReferringSegmenter) -> TrainLoader:
    """Tracks each training video once, which is slow only the first time."""
    mapper = build_mapper(cfg, is_train=False)
    records = (record for name in cfg.DATASETS.TRAIN for record in load_records(name))
    videos = list({_key(video): video for video in map(video_of, records)}.values())
    # Each machine fills its own cache, as they need not share a disk.
    share = videos[comm.get_local_rank() :: comm.get_local_size()]
    tracked = {}
    for video in progress_bar(share, "tracking", "video"):
        if stopping.is_requested():
            break
        tracked[_key(video)] = _track(model, video, clip_of(mapper(to_records([video])[0])))
    stopping.stop_if_requested()
    for others in comm.all_gather(tracked):
        tracked = others | tracked
    may_flip = cfg.INPUT.RANDOM_FLIP in ("horizontal", "flip_by_clip")
    return build_train_loader(cfg, _TrackMapper(tracked, cfg.INPUT.SENTENCES_PER_CLIP, may_flip))


def _key(video: Video) -> tuple[str, str]:
    # Two data sets may hold the same frames, with other objects.
    return video.file_names[0], " ".join(sentence.text for sentence in video.sentences)


def _track(model: ReferringSegmenter, video: Video, clip: Clip) -> _Tracked:
    assert model.cache is not None
    sentences = [sentence.text for sentence in video.sentences]
    tracks = model.track(clip, sentences).to("cpu")
    path = model.cache.path(model.tracker, clip, sentences)
    if not path.exists():
        raise TrainingError(f"cannot write tracks to {path.parent}; set MODEL.TRACKER.CACHE_DIR.")
    return _Tracked(path, match_tracks(tracks, video))


def match_tracks(tracks: Tracks, video: Video) -> list[int | None]:
    """Several tracks may follow one object, each for a part of the video."""
    if not video.objects:
        return [None] * len(tracks)
    height, width = tracks.image_size
    true_boxes = torch.tensor(
        [
            [
                rle.bounding_box(rle.to_rle(m, (height, width))) if m else (0,) * 4
                for m in each.masks
            ]
            for each in video.objects
        ]
    ) / torch.tensor([width, height] * 2)
    seen = (tracks.presence > 0)[:, None]
    overlaps = (_iou(tracks.boxes[:, None], true_boxes) * seen).sum(2) / seen.sum(2).clamp(min=1)
    return [
        video.objects[int(row.argmax())].id if row.max() >= _MIN_IOU else None for row in overlaps
    ]


def _iou(a: Tensor, b: Tensor) -> Tensor:
    corners = torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:])
    shared = (corners[1] - corners[0]).clamp(min=0).prod(-1)
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return shared / (areas - shared).clamp(min=1e-9)


@dataclass(frozen=True)
class _TrackMapper:
    tracked: dict[tuple[str, str], _Tracked]
    sentences_per_clip: int
    may_flip: bool

    def __call__(self, record: dict[str, Any]) -> dict[str, Any]:
        video = video_of(record)
        tracked = self.tracked[_key(video)]
        tracks = Tracks.load(tracked.path, with_masks=False)
        flip = (
            self.may_flip
            and np.random.uniform() < 0.5
            and bool(mirror_sentence(record["sentence"]))
        )
        followed = {owner for owner in tracked.owners if owner is not None}
        own = [each.id for each in annotated_objects(record)]
        chosen = choose_sentences(
            record, own, visible=followed, flips=(flip, False), limit=self.sentences_per_clip
        )
        targets = [[owner in ids for owner in tracked.owners] for _, ids in chosen]
        supervision = Supervision(
            mirror_tracks(tracks) if flip else tracks,
            [text for text, _ in chosen],
            torch.tensor(targets, dtype=torch.bool),
        )
        return {"video_name": video.name, "supervision": supervision}


def mirror_tracks(tracks: Tracks) -> Tracks:
    x0, y0, x1, y1 = tracks.boxes.unbind(2)
    mirror = torch.tensor([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
    camera = torch.cat([tracks.camera, mirror[2:].expand(len(tracks.camera), 1, 3)], dim=1)
    return replace(
        tracks,
        boxes=torch.stack([1 - x1, y0, 1 - x0, y1], dim=2),
        camera=(mirror @ camera @ mirror)[:, :2],
    )
