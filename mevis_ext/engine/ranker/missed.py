"""The ranker's examples of what a detector misses, misnames or was never taught."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from mevis_ext.common.progress import no_progress
from mevis_ext.engine.ranker.tables import BELONGINGS, REPEATS, TableMaker, rows_of
from mevis_ext.language.query import Subject
from mevis_ext.modeling import Tracker
from mevis_ext.modeling.meta_arch import joined
from mevis_ext.modeling.selectors.ranking.features import Features
from mevis_ext.modeling.selectors.ranking.selector import wanted_for
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.structures import Tracks
from mevis_ext.structures.boxes import iou

_HELD = 0.5  # So much of a belonging's box lies in its owner's, or of a rider's in the mount's.
_FOUND = 0.5  # The IoU from which a search has found a hidden track.
_MISNAMED = 0.15
_MISSED = 0.3  # So often a target is also shown as undetected,
_MISSED_UNTAUGHT = 0.7  # and in this share of those its class is unknown too.
_UNTAUGHT = 0.35  # The share of absent classes that the detector does not know either.


def belongings(
    maker: TableMaker, whole: Features, labels: np.ndarray, is_owner: np.ndarray
) -> Iterator[Tables]:
    """What someone holds or rides, as a search would find it: without a class."""
    owners, inside = rows_of(is_owner), whole.geometry.inside

    def is_owned(row: int) -> bool:
        pairs = ((inside(row, each), inside(each, row)) for each in owners if each != row)
        return (labels == labels[row]).sum() == 1 and any(max(x) > _HELD for x in pairs)

    for row in list(filter(is_owned, rows_of(labels != "person")))[:2]:
        subject = maker.subject(f"the {labels[row]}")
        if not (subject and subject.noun and whole.tracks.has("class_scores")):
            continue
        if not is_owner[row]:
            subject = replace(subject, kind=maker.random.choice(BELONGINGS))
        tracks = _unnamed(_without_class(whole.tracks, labels[row]), row)
        is_own = labels == labels[row]
        yield maker.table(found := maker.features(tracks), subject, is_own, False)
        if other := maker.subject(f"the {maker.random.choice(whole.classes.absent_like(subject))}"):
            yield maker.table(found, replace(other, kind=subject.kind), False, True)
        rest = maker.features(tracks[rows_of(~is_own)])
        yield from [maker.table(rest, subject, False, True)] * REPEATS


def absent(maker: TableMaker, whole: Features, subject: Subject) -> Iterator[Tables]:
    if maker.random.random() < _UNTAUGHT:
        whole = maker.features(_without_class(whole.tracks, subject.noun))
    return maker.of(whole, subject, (), True)


def hidden(
    maker: TableMaker, tracks: Tracks, subject: Subject, ids: Any, is_candidate: Any
) -> Iterator[Tables]:
    """As if the detector had missed the target's class, or did not know it."""
    renamed = renamed_as_unknown(tracks, is_candidate)
    if renamed is not tracks:
        yield from maker.of(maker.features(renamed), subject, ids, False)
        # What has no class, as a thing that motion found, need not be what that noun means.
        if others := [x for x in rows_of(~is_candidate) if int(tracks.ids[x]) in maker.seen]:
            beside = _unnamed(renamed, maker.random.choice(others))
            yield from maker.of(maker.features(beside), subject, ids, False)
        # It may have been trained on these frames, and will misname more elsewhere.
        if maker.random.random() < _MISNAMED:
            misnamed = Tracks.cat([tracks[:0], renamed])  # The class is back, with no share.
            yield from maker.of(maker.features(misnamed), subject, ids, False)
    if maker.random.random() < _MISSED:
        rest = renamed if maker.random.random() < _MISSED_UNTAUGHT else tracks
        yield from maker.of(maker.features(rest[rows_of(~is_candidate)]), subject, ids, True)


def searched(
    maker: TableMaker,
    tracker: Tracker,
    tracks: Tracks,
    is_candidate: np.ndarray,
    subject: Subject,
    lacking: list[Subject],
) -> Iterator[Tables]:
    """What a search finds for bare nouns, once the subject's class is hidden."""
    renamed = renamed_as_unknown(tracks, is_candidate)
    rest, boxes = renamed[rows_of(~is_candidate)], tracks[rows_of(is_candidate)].boxes.numpy()
    for each in (subject, *lacking):
        bare = replace(each, phrase=each.word, text=f"the {each.word}", conditions=())
        if found := tracker.search(maker.clip, rest, wanted_for(bare), no_progress):
            overlaps = iou(found.boxes.numpy()[:, None], boxes).mean(2).max(1)
            is_target = (overlaps > _FOUND) & (each is subject)
            features = maker.features(joined(rest, found))
            targets = np.isin(features.tracks.ids, found.ids[rows_of(is_target)])
            table = maker.table(features, bare, targets, not targets.any())
            # What users ask for is mostly there.
            yield from [table] * (REPEATS if each is subject else REPEATS // len(lacking))
            if each is subject:  # Beside the hidden tracks, it would find only other things.
                features = maker.features(joined(renamed, found[rows_of(~is_target)]))
                targets = np.isin(features.tracks.ids, tracks.ids[rows_of(is_candidate)])
                yield from [maker.table(features, bare, targets, False)] * REPEATS


def renamed_as_unknown(tracks: Tracks, is_candidate: np.ndarray) -> Tracks:
    """Without the class of those tracks, unless they are people, whom every detector knows."""
    name = (tracks.labels or [])[int(is_candidate.argmax())]
    return tracks if name == "person" else _without_class(tracks, name)


def _unnamed(tracks: Tracks, row: int) -> Tracks:
    return tracks.with_fields(class_scores=tracks.class_scores.index_fill(0, torch.tensor(row), 0))


def _without_class(tracks: Tracks, name: str) -> Tracks:
    """As a detector that was not taught that class would name them."""
    if not tracks.has("class_scores"):
        return tracks
    kept = [column for column, each in enumerate(tracks.class_names) if each != name]
    scores = torch.nn.functional.normalize(tracks.class_scores[:, kept], p=1, eps=1e-30)
    return tracks.with_fields(
        class_scores=scores, class_names=[tracks.class_names[x] for x in kept]
    )
