"""Training data for a selector alone: whole-video tracks from the cache, matched to the truth."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import MapDataset
from detectron2.utils import comm

from mevis_ext.common import stopping
from mevis_ext.common.cache import digest, mark_used
from mevis_ext.common.errors import FrameError, InputError, TrainingError
from mevis_ext.common.progress import with_progress_bar
from mevis_ext.data.datasets.video import Video, annotated_objects, video_of
from mevis_ext.data.frames import clip_of, frame_size, read_frame
from mevis_ext.data.loaders import (
    Record,
    SkippedFrames,
    VideoLoader,
    build_mapper,
    mixed_batches,
    training_records,
)
from mevis_ext.data.transforms.clip_reader import ClipReader
from mevis_ext.engine.data.track_mapper import TrackedVideo, TrackMapper
from mevis_ext.engine.ranker import Examples
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.fingerprint import fingerprint
from mevis_ext.modeling.meta_arch import joined
from mevis_ext.modeling.selectors.correcting import CorrectingSelector, prior_of
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.modeling.stages import Draft
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import iou

# A track follows the object whose box it overlaps most, if by this much on average.
_MIN_IOU = 0.4


def build_tracked_loader(cfg: CfgNode, model: ReferringSegmenter) -> Iterable[Any]:
    """Tracks each training video once, which is slow only the first time."""
    skipped = SkippedFrames(cfg.DATALOADER.MAX_SKIPPED_CLIPS)
    evidence, tables = _evidence_fingerprint(cfg, model), list[Tables]()
    examples = Examples.for_learning(cfg, model)

    def load(name: str) -> MapDataset:
        records, mapper = training_records(name), build_mapper(cfg, is_train=False)
        videos = {_key(video): video for video in map(video_of, records)}
        track = partial(_track, model, evidence, examples, mapper)
        tracked = _in_turns(videos, partial(_track_readable, track, skipped))
        for key, each in tracked.items():
            tables.extend(each.tables if each else ())
            tracked[key] = each and replace(each, tables=[])
        # The masks are not kept: they are most of a data set's memory, and are not read again.
        bare = {key: replace(video, objects=()) for key, video in videos.items()}
        samples = [
            {
                "video": bare[key],
                "sentence": record["sentence"],
                "exp_id": record.get("exp_id", 0),
                "object_ids": [each.id for each in annotated_objects(record)],
                "tracked": tracked[key],
            }
            for record in records
            if tracked[key := _key(video_of(record))]
        ]
        if not samples:
            raise TrainingError(f"no frame of {name!r} can be read. {SkippedFrames.ADVICE}")
        options = cfg.INPUT.SENTENCES_PER_CLIP, cfg.INPUT.AUGMENT_TRACKS
        return MapDataset(samples, TrackMapper(*options))

    loader = mixed_batches(cfg, load)
    return _with_tables(loader, examples.batches(tables)) if examples else loader


def _with_tables(loader: Iterable[Any], batches: Iterator[Tables]) -> Iterator[list[Record]]:
    for (first, *others), tables in zip(loader, batches, strict=True):
        yield [first | {"tables": tables}, *others]


def _evidence_fingerprint(cfg: CfgNode, model: ReferringSegmenter) -> str:
    """Of what makes the priors from the tracks. Empty if the selector takes none."""
    if not isinstance(model.selector, CorrectingSelector):
        return ""
    parts = model.tracker, model.selector.first, _with_priors
    return fingerprint(cfg, *parts, without="INPUT.* MODEL.MOTION_SELECTOR.*")


def _key(video: Video) -> tuple[str, str]:
    # Plain records may hold the same frames, with other objects.
    return video.file_names[0], " ".join(sentence.text for sentence in video.sentences)


def _in_turns(videos: dict[Any, Video], work: Callable[[Video], Any]) -> dict[Any, Any]:
    """Shares the work among a machine's processes: machines need not share a cache."""
    keys, processes, done = list(videos), comm.get_local_size(), {}
    for first in with_progress_bar(range(0, len(keys), processes), "tracking", "round"):
        for key in keys[first : first + processes][comm.get_local_rank() :][:1]:
            done[key] = work(videos[key])
        stopping.stop_if_requested()  # It synchronises the processes, so that none times out.
    first_rank = comm.get_rank() - comm.get_local_rank()
    for others in comm.all_gather(done)[first_rank : first_rank + processes]:
        done |= others
    return done


def _track_readable(
    track: Callable[[Video, Sequence[int]], TrackedVideo], skipped: SkippedFrames, video: Video
) -> TrackedVideo | None:
    """Tracks the video without the frames that the mapper would refuse, if any are left."""
    # Finding all bad frames takes a pass of its own, so try first.
    with suppress(OSError):  # A FrameError, or a missing file as the cache hashes the frames.
        return track(video, range(len(video.file_names)))
    frames = _readable_frames(video, skipped)
    return track(video, frames) if frames else None


def _readable_frames(video: Video, skipped: SkippedFrames) -> list[int]:
    """Empty if they show none of the video's objects: nothing could be learnt from them."""
    sizes, readable, faults, shows_object = {}, [], [], not video.objects
    for frame, file in enumerate(video.file_names):
        with suppress(FrameError):
            sizes[frame] = frame_size(file)
    counts = Counter(sizes.values())
    reference = max(sizes, key=lambda frame: counts[sizes[frame]], default=0)
    for frame, file in enumerate(video.file_names):
        try:
            reader = ClipReader(video.file_names, reference, "RGB")
            read_frame(file, reader.size)
            shows_object |= bool(reader.boxes(video.objects, frame).any())
            readable.append(frame)
        except FrameError as fault:
            faults.append(fault)
    if faults and not (readable and shows_object):
        skipped.add(faults[0], f"leaving out video {video.name!r}")
        return []
    for each in faults:
        skipped.add(each, "leaving out a frame")
    return readable


def _track(
    model: ReferringSegmenter,
    evidence: str,
    examples: Examples | None,
    mapper: Callable[[Record], Record],
    video: Video,
    frames: Sequence[int],
) -> TrackedVideo:
    assert model.cache is not None
    reader = ClipReader(video.file_names, frames[0], "RGB")
    truth = np.stack([reader.boxes(video.objects, frame) for frame in frames], axis=1)
    part = replace(video, file_names=[video.file_names[frame] for frame in frames], objects=())
    [mapped] = next(iter(VideoLoader([part], mapper, has_target=False)))
    clip, sentences = clip_of(mapped | {"frame_idx": frames}), mapped["sentences"]
    tracks, path = model.track(clip, sentences), model.cache.path(model.tracker, clip, sentences)
    if not path.exists():
        raise TrainingError(f"cannot write tracks to {path.parent}; set MODEL.TRACKER.CACHE_DIR.")
    is_annotated = np.isin(frames, video.annotated_frames or frames)

    def owners_of(tracks: Tracks) -> list[int | None]:
        rows = match_tracks(tracks.to("cpu"), truth, is_annotated)
        return [None if row is None else video.objects[row].id for row in rows]

    tables = (
        examples.of(video, clip, tracks, owners_of, digest(path.stem, truth)) if examples else []
    )
    if evidence:
        path = path.with_stem(digest(evidence, path.stem, sentences))
        try:
            tracks = Tracks.load(path)
            mark_used(path)
        except InputError:
            tracks = _with_priors(model.draft(clip, tracks, sentences))
            tracks.save(path)
    return TrackedVideo(path, owners_of(tracks), clip, sentences, tables)


def _with_priors(drafts: Sequence[Draft]) -> Tracks:
    """All that was found for any sentence, with the field `priors` [N, S]."""
    tracks = reduce(joined, (replace(each.tracks, masks=None) for each in drafts)).to("cpu")
    priors = torch.full((len(tracks), len(drafts)), -torch.inf)
    for column, each in enumerate(drafts):
        rows, own = torch.nonzero(tracks.ids[:, None] == each.tracks.ids.cpu()).T
        priors[rows, column] = prior_of(each.selection)[own]
    return tracks.with_fields(priors=priors)


def match_tracks(tracks: Tracks, truth: np.ndarray, is_annotated: np.ndarray) -> list[int | None]:
    """Each track's object. Several tracks may follow one, each for a part of the video.

    Args:
        truth: [N, T, 4], the objects' boxes. is_annotated: bool [T], where they are known.
    """
    if len(truth) == 0:
        return [None] * len(tracks)
    seen = (tracks.presence > 0).numpy()[:, None] & is_annotated
    per_frame = iou(tracks.boxes.numpy()[:, None], truth)
    overlaps = np.where(seen, per_frame, 0).sum(2) / seen.sum(2).clip(min=1)
    return [int(row.argmax()) if row.max() >= _MIN_IOU else None for row in overlaps]
