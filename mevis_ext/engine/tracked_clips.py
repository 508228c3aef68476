"""Training data for a selector alone: whole-video tracks from the cache, matched to the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils import comm

from mevis_ext.common import stopping
from mevis_ext.common.cache import digest, mark_used
from mevis_ext.common.errors import InputError, TrainingError
from mevis_ext.common.files import digest_files
from mevis_ext.common.progress import with_progress_bar
from mevis_ext.data.datasets.catalog import load_records
from mevis_ext.data.datasets.video import Video, annotated_objects, video_of
from mevis_ext.data.frames import clip_of
from mevis_ext.data.loaders import TrainLoader, VideoLoader, build_mapper, build_train_loader
from mevis_ext.data.scene import choose_sentences
from mevis_ext.engine.track_augmentation import cropped, mirrored, roughened
from mevis_ext.language.mirror import mirror_sentence
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.meta_arch import joined
from mevis_ext.modeling.motion.network import SHIPPED_WEIGHTS
from mevis_ext.modeling.selectors.correcting import CorrectingSelector, prior_of
from mevis_ext.modeling.stages import Draft, Supervision
from mevis_ext.structures import Clip, Tracks, rle
from mevis_ext.structures.boxes import iou

# A track follows the object whose box it overlaps most, if by this much on average.
_MIN_IOU = 0.4
_REVISION = 1  # Raise it when the untrained evidence comes to choose otherwise.
_IDLE_KEYS = ("WEIGHTS", "DEVICE", "MOTION_SELECTOR")  # The evidence does not depend on these.


@dataclass(frozen=True)
class _Tracked:
    """
    Attributes:
        owners: For each track, the id of the object that it follows, if any.
        sentences: The video's, with the mapper's tokens. They are the columns of a field `priors`.
    """

    path: Path
    owners: list[int | None]
    clip: Clip
    sentences: list[str]


def build_tracked_loader(cfg: CfgNode, model: ReferringSegmenter) -> TrainLoader:
    """Tracks each training video once, which is slow only the first time."""
    mapper = build_mapper(cfg, is_train=False)
    records = (record for name in cfg.DATASETS.TRAIN for record in load_records(name))
    videos = list({_key(video): video for video in map(video_of, records)}.values())
    # Each machine fills its own cache, as they need not share a disk.
    processes, tracked = comm.get_local_size(), {}
    for first in with_progress_bar(range(0, len(videos), processes), "tracking", "round"):
        for video in videos[first : first + processes][comm.get_local_rank() :][:1]:
            [mapped] = next(iter(VideoLoader([video], mapper, has_target=False)))
            tracked[_key(video)] = _track(cfg, model, mapped)
        stopping.stop_if_requested()  # Meeting each round, no process waits into a time-out.
    first_rank = comm.get_rank() - comm.get_local_rank()
    for others in comm.all_gather(tracked)[first_rank : first_rank + processes]:
        tracked |= others
    options = cfg.INPUT.SENTENCES_PER_CLIP, cfg.INPUT.AUGMENT_TRACKS
    return build_train_loader(cfg, _TrackMapper(tracked, *options))


def _key(video: Video) -> tuple[str, str]:
    # Two data sets may hold the same frames, with other objects.
    return video.file_names[0], " ".join(sentence.text for sentence in video.sentences)


def _track(cfg: CfgNode, model: ReferringSegmenter, mapped: dict[str, Any]) -> _Tracked:
    assert model.cache is not None
    clip, sentences = clip_of(mapped), mapped["sentences"]
    tracks, path = model.track(clip, sentences), model.cache.path(model.tracker, clip, sentences)
    if not path.exists():
        raise TrainingError(f"cannot write tracks to {path.parent}; set MODEL.TRACKER.CACHE_DIR.")
    if isinstance(model.selector, CorrectingSelector):
        options = {key: str(value) for key, value in cfg.MODEL.items() if key not in _IDLE_KEYS}
        weights = digest_files([cfg.MODEL.MOTION_MODEL.WEIGHTS or SHIPPED_WEIGHTS])
        path = path.with_stem(digest(_REVISION, path.stem, sentences, options, weights))
        try:
            tracks = Tracks.load(path)
            mark_used(path)
        except InputError:
            tracks = _with_priors(model.draft(clip, tracks, sentences))
            tracks.save(path)
    return _Tracked(path, match_tracks(tracks.to("cpu"), mapped["video"]), clip, sentences)


def _with_priors(drafts: Sequence[Draft]) -> Tracks:
    """All that was found for any sentence, with the field `priors` [N, S]."""
    tracks = reduce(joined, (replace(each.tracks, masks=None) for each in drafts)).to("cpu")
    priors = torch.full((len(tracks), len(drafts)), -torch.inf)
    for column, each in enumerate(drafts):
        rows, own = torch.nonzero(tracks.ids[:, None] == each.tracks.ids.cpu()).T
        priors[rows, column] = prior_of(each.selection)[own]
    return tracks.with_fields(priors=priors)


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
    tracked: dict[tuple[str, str], _Tracked]
    sentences_per_clip: int
    augments: bool = False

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
        tracks, clip = Tracks.load(tracked.path, with_masks=False), tracked.clip
        mark_used(tracked.path)  # A run of days must not lose its tracks to the cache's limit.
        columns = [tracked.sentences.index(text) for text, _ in chosen]
        sentences: list[Any] = [tracked.sentences[each] for each in columns]
        if self.augments:
            if np.random.rand() < 0.5 and mirror_sentence(chosen[0][0]) is not None:
                tracks, clip = mirrored(tracks, clip)
                sentences = [x if (m := mirror_sentence(str(x))) == x else m for x in sentences]
            tracks, clip = cropped(roughened(tracks), clip)
        rows = [row for row, each in enumerate(sentences) if each is not None]
        targets = [[owner in ids for owner in tracked.owners] for _, ids in chosen]
        supervision = Supervision(
            tracks,
            [sentences[row] for row in rows],
            torch.tensor(targets, dtype=torch.bool)[rows],
            clip,
            tracks.priors.T[columns][rows] if tracks.has("priors") else None,
        )
        return {"video_name": video.name, "supervision": supervision}
