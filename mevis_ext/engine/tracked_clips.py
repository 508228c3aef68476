"""Training data for a selector alone: whole-video tracks from the cache, matched to the truth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils import comm

from mevis_ext.common import stopping
from mevis_ext.common.errors import TrainingError
from mevis_ext.common.progress import with_progress_bar
from mevis_ext.data.datasets.catalog import load_records
from mevis_ext.data.datasets.video import Video, annotated_objects, to_records, video_of
from mevis_ext.data.frames import clip_of
from mevis_ext.data.loaders import TrainLoader, build_mapper, build_train_loader
from mevis_ext.data.scene import choose_sentences
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.stages import Supervision
from mevis_ext.structures import Clip, Tracks, rle
from mevis_ext.structures.boxes import iou

# A track follows the object whose box it overlaps most, if by this much on average.
_MIN_IOU = 0.4


@dataclass(frozen=True)
class _Tracked:
    """Attributes: owners: for each track, the id of the object that it follows, if any."""

    path: Path
    owners: list[int | None]
    clip: Clip


def build_tracked_loader(cfg: CfgNode, model: ReferringSegmenter) -> TrainLoader:
    """Tracks each training video once, which is slow only the first time."""
    mapper = build_mapper(cfg, is_train=False)
    records = (record for name in cfg.DATASETS.TRAIN for record in load_records(name))
    videos = list({_key(video): video for video in map(video_of, records)}.values())
    # Each machine fills its own cache, as they need not share a disk.
    processes, tracked = comm.get_local_size(), {}
    for first in with_progress_bar(range(0, len(videos), processes), "tracking", "round"):
        for video in videos[first : first + processes][comm.get_local_rank() :][:1]:
            tracked[_key(video)] = _track(model, video, clip_of(mapper(to_records([video])[0])))
        stopping.stop_if_requested()  # Meeting each round, no process waits into a time-out.
    first_rank = comm.get_rank() - comm.get_local_rank()
    for others in comm.all_gather(tracked)[first_rank : first_rank + processes]:
        tracked |= others
    return build_train_loader(cfg, _TrackMapper(tracked, cfg.INPUT.SENTENCES_PER_CLIP))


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
    return _Tracked(path, match_tracks(tracks, video), clip)


def match_tracks(tracks: Tracks, video: Video) -> list[int | None]:
    """Several tracks may follow one object, each for a part of the video."""
    if not video.objects:
        return [None] * len(tracks)
    height, width = tracks.image_size
    true_boxes = np.array(
        [
            [
                rle.bounding_box(rle.to_rle(m, (height, width))) if m else (0,) * 4
                for m in each.masks
            ]
            for each in video.objects
        ]
    ) / ([width, height] * 2)
    seen = (tracks.presence > 0).numpy()[:, None]
    per_frame = iou(tracks.boxes.numpy()[:, None], true_boxes)
    overlaps = np.where(seen, per_frame, 0).sum(2) / seen.sum(2).clip(min=1)
    return [
        video.objects[int(row.argmax())].id if row.max() >= _MIN_IOU else None for row in overlaps
    ]


@dataclass(frozen=True)
class _TrackMapper:
    """It never flips: an embedding may tell where its object is, and which way it faces."""

    tracked: dict[tuple[str, str], _Tracked]
    sentences_per_clip: int

    def __call__(self, record: dict[str, Any]) -> dict[str, Any]:
        video = video_of(record)
        tracked = self.tracked[_key(video)]
        chosen = choose_sentences(
            record,
            [each.id for each in annotated_objects(record)],
            visible={owner for owner in tracked.owners if owner is not None},
            flips=(False, False),
            limit=self.sentences_per_clip,
        )
        targets = [[owner in ids for owner in tracked.owners] for _, ids in chosen]
        supervision = Supervision(
            Tracks.load(tracked.path, with_masks=False),
            [text for text, _ in chosen],
            torch.tensor(targets, dtype=torch.bool),
            tracked.clip,
        )
        return {"video_name": video.name, "supervision": supervision}
