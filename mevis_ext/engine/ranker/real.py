"""The ranker's examples from one real video: its sentences, and what can be made of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
import torch

from mevis_ext.common.progress import no_progress
from mevis_ext.data.datasets.video import Video
from mevis_ext.language.query import Kind, Subject, Trait
from mevis_ext.modeling import Tracker
from mevis_ext.modeling.meta_arch import joined
from mevis_ext.modeling.selectors.ranking import RuleSelector
from mevis_ext.modeling.selectors.ranking.appearance import colors_of
from mevis_ext.modeling.selectors.ranking.features import Features
from mevis_ext.modeling.selectors.ranking.selector import wanted_for
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.simulation.wording import Speaker
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.boxes import iou
from mevis_ext.structures.labels import COLORS

Match = Callable[[Tracks], list[int | None]]  # The id of the object that each track follows.
_LOOKED = 6
_REPEATS = 6  # Of people's own sentences and of searches, which the other examples outnumber.
_NEAREST = 6  # Of so many classes like the target's, one takes its place in a near miss.
_HELD = 0.5  # So much of a belonging's box lies in its owner's.
_FOUND = 0.5  # The IoU from which a search has found a hidden track.
_MISNAMED = 0.15
_OF_PHOTOGRAPHS = ("area", "uncut")
_AS_VIDEO = 0.4  # This share of the tables lacks those features, as a video's does.
_NOTICED = 0.25  # A plural without "all" leaves out what has less of its kin's prominence.
_VISIBLE = (Trait.COLOR, Trait.LOOKS, Trait.WITH)
_BELONGINGS = (Kind.THING, Kind.PART)
_LIMBS = ("hand", "arm", "leg", "foot")  # One that is alone in view is the detector's "person".
_OPPOSITES = {Kind.MAN: "woman", Kind.WOMAN: "man", Kind.BOY: "woman", Kind.GIRL: "man"}


class VideoExamples:
    """The tables of one real video. Plurals and belongings go by the detector's classes."""

    def __init__(
        self,
        selector: RuleSelector,
        tracker: Tracker,
        video: Video,
        clip: Clip,
        match: Match,
    ) -> None:
        self._selector, self._tracker, self._video = selector, tracker, video
        self._clip, self._match = clip, match
        self._appearance, self._random = selector.appearance(clip, no_progress), Random(video.name)
        self._speaker = Speaker(self._random.randrange(2**31))
        self._seen: list[int] = []

    def tables(self, tracks: Tracks, borrowed: Sequence[str], searched: float) -> Iterator[Tables]:
        """
        Args:
            borrowed: Sentences of other videos.
            searched: The share of videos in which the target is hidden and searched for.
        """
        if not len((whole := self._features(tracks)).rows):
            return
        tracks, labels = whole.tracks, np.array(whole.tracks.labels or [""] * len(whole.rows))
        owners = self._match(tracks)
        is_kin = np.isin(labels, labels[[each is not None for each in owners]])
        order = np.lexsort((-whole.geometry.prominence, ~is_kin))
        self._seen = tracks.ids[order[:_LOOKED]].tolist()
        others = [x for x in map(self._subject, borrowed) if x and x.count == 1]
        absent = [x for x in others if whole.classes.knows(x) and not whole.classes.has(x)]
        searches = self._random.random() < searched
        kinds = (self._subject(f"the {each}") or Subject() for each in labels)
        is_owner = np.array([each.kind.moves for each in kinds])
        for sentence in self._video.sentences:
            subject, ids = self._subject(sentence.text), sentence.object_ids or ()
            rows = [row for row, owner in enumerate(owners) if owner in ids]
            # People say "helmet" for its wearer, and "bananas" for one bunch. Users do not.
            if not subject or (subject.count != 1 and len(ids) == 1):
                continue
            if subject.kind in _BELONGINGS and subject.noun not in _LIMBS and is_owner[rows].any():
                continue
            yield from [*self._of(whole, subject, ids, bool(ids) and not rows)] * _REPEATS
            # What it holds or wears shows in its crop, but is another thing.
            for other in (x.other for x in subject.conditions if x.trait is Trait.WITH):
                if other and other.kind in _BELONGINGS and not whole.classes.has(other):
                    yield from self._of(whole, replace(other, count=1), (), True)
            if rows and subject.count == 1:
                is_kin = labels == labels[rows[0]]
                yield from self._changed(whole, subject, ids, is_kin, others)
                if subject.noun and whole.classes.has(subject):
                    yield from self._hidden(tracks, subject, ids, is_kin)
                    yield from self._near_miss(whole, subject)
                    if searches:
                        lacking, searches = [*absent[:2], *self._like(whole, subject)], False
                        yield from self._searched(tracks, is_kin, subject, lacking)
        same = [x for x in absent if whole.classes.kin(x).any()]  # Of the same kind, at least.
        for subject in (*absent[:1], *same[:1]):
            number = self._random.choice([1, 1, 1, None])
            yield from self._absent(whole, replace(subject, count=number))
        part = self._subject(self._speaker.text("the {||$color} {$garment|$accessory|$part}"))
        if part and part.kind is Kind.PART and not whole.classes.has(part):
            yield from self._of(whole, part, (), True)
        if "person" in labels:
            pattern = "the {man|woman|person} {%2 {wearing|with} a $accessory|holding a $gadget}"
            yield from self._of(whole, self._subject(self._speaker.text(pattern)), (), False)
        yield from self._plurals(whole, labels)
        yield from self._belongings(whole, labels, is_owner)

    def _belongings(
        self, whole: Features, labels: np.ndarray, is_owner: np.ndarray
    ) -> Iterator[Tables]:
        """What someone holds or rides, as a search would find it: without a class."""
        owners, inside = _rows(is_owner), whole.geometry.inside

        def is_owned(row: int) -> bool:
            pairs = ((inside(row, each), inside(each, row)) for each in owners if each != row)
            return (labels == labels[row]).sum() == 1 and any(max(x) > _HELD for x in pairs)

        for row in list(filter(is_owned, _rows(labels != "person")))[:2]:
            subject = self._subject(f"the {labels[row]}")
            if not (subject and subject.noun and whole.tracks.has("class_scores")):
                continue
            if not is_owner[row]:
                subject = replace(subject, kind=self._random.choice(_BELONGINGS))
            tracks = _unnamed(_without_class(whole.tracks, labels[row]), row)
            is_own = labels == labels[row]
            yield self._table(found := self._features(tracks), subject, is_own, False)
            if other := self._subject(
                f"the {self._random.choice(whole.classes.absent_like(subject))}"
            ):
                yield self._table(found, replace(other, kind=subject.kind), False, True)
            rest = self._features(tracks[_rows(~is_own)])
            yield from [self._table(rest, subject, False, True)] * _REPEATS

    def _near_miss(self, whole: Features, subject: Subject) -> Iterator[Tables]:
        for each in self._like(whole, subject):
            yield from self._absent(whole, each)

    def _like(self, whole: Features, subject: Subject) -> Iterator[Subject]:
        """With a like class that is absent in place of its noun."""
        nouns = whole.classes.absent_like(subject)[:_NEAREST]
        if nouns and subject.kind.family is not Kind.PERSON:
            near = self._subject(subject.text.replace(subject.word, self._random.choice(nouns)))
            if near and near.noun and not whole.classes.has(near):
                yield near

    def _absent(self, whole: Features, subject: Subject) -> Iterator[Tables]:
        if self._random.random() < 0.35:
            whole = self._features(_without_class(whole.tracks, subject.noun))
        return self._of(whole, subject, (), True)

    def _changed(
        self, whole: Features, subject: Subject, ids: Any, is_kin: np.ndarray, others: list[Subject]
    ) -> Iterator[Tables]:
        """With one attribute changed. Without its rivals, nothing else can then be meant."""
        if not (subject.kind in _OPPOSITES or any(x.trait in _VISIBLE for x in subject.conditions)):
            return
        texts, colors = [], [x.color for x, _ in colors_of(subject) if x.color in subject.text]
        if colors:
            color = self._random.choice([x for x in COLORS if x not in colors])
            texts.append(re.sub(rf"\b{colors[0]}\b", color, subject.text))
            yield from self._of(whole, self._subject(texts[0]), (), False)
        if subject.kind in _OPPOSITES:
            texts.append(re.sub(rf"\b{subject.word}\b", _OPPOSITES[subject.kind], subject.text))
        described = (x for x in others if any(each.trait in _VISIBLE for each in x.conditions))
        texts += [x.text for x in described if x.noun == subject.noun][:1]
        is_target = np.isin(np.array(self._match(whole.tracks)), ids)
        alone = self._features(whole.tracks[_rows(is_target | ~is_kin)])
        for text, own in [(subject.text, ids), *((x, ()) for x in texts[-2:])][: 3 * bool(texts)]:
            if each := self._subject(text):
                each = replace(
                    each, conditions=tuple(x for x in each.conditions if x.trait in _VISIBLE)
                )
                yield from self._of(alone, each, own, False)
                yield from self._of(alone, replace(each, count=None), own, False)

    def _hidden(self, tracks: Tracks, subject: Subject, ids: Any, is_kin: Any) -> Iterator[Tables]:
        """As if the detector had missed the target's class, or did not know it."""
        renamed = _renamed(tracks, is_kin)
        if renamed is not tracks:
            yield from self._of(self._features(renamed), subject, ids, False)
            # What has no class, as a thing that motion found, need not be what that noun means.
            if others := [x for x in _rows(~is_kin) if int(tracks.ids[x]) in self._seen]:
                beside = _unnamed(renamed, self._random.choice(others))
                yield from self._of(self._features(beside), subject, ids, False)
            # It may have been trained on these frames, and will misname more elsewhere.
            if self._random.random() < _MISNAMED:
                misnamed = Tracks.cat([tracks[:0], renamed])  # The class is back, with no share.
                yield from self._of(self._features(misnamed), subject, ids, False)
        if self._random.random() < 0.3:
            rest = renamed if self._random.random() < 0.7 else tracks
            yield from self._of(self._features(rest[_rows(~is_kin)]), subject, ids, True)

    def _searched(
        self, tracks: Tracks, is_kin: np.ndarray, subject: Subject, lacking: list[Subject]
    ) -> Iterator[Tables]:
        """What a search finds for bare nouns, once the subject's class is hidden."""
        renamed = _renamed(tracks, is_kin)
        rest, hidden = renamed[_rows(~is_kin)], tracks[_rows(is_kin)].boxes.numpy()
        for each in (subject, *lacking):
            bare = replace(each, phrase=each.word, text=f"the {each.word}", conditions=())
            if found := self._tracker.search(self._clip, rest, wanted_for(bare), no_progress):
                overlaps = iou(found.boxes.numpy()[:, None], hidden).mean(2).max(1)
                is_target = (overlaps > _FOUND) & (each is subject)
                features = self._features(joined(rest, found))
                targets = np.isin(features.tracks.ids, found.ids[_rows(is_target)])
                table = self._table(features, bare, targets, not targets.any())
                # What users ask for is mostly there.
                yield from [table] * (_REPEATS if each is subject else _REPEATS // len(lacking))
                if each is subject:  # Beside the hidden tracks, it would find only other things.
                    features = self._features(joined(renamed, found[_rows(~is_target)]))
                    targets = np.isin(features.tracks.ids, tracks.ids[_rows(is_kin)])
                    yield from [self._table(features, bare, targets, False)] * _REPEATS

    def _plurals(self, whole: Features, labels: np.ndarray) -> Iterator[Tables]:
        if not (name := self._random.choice(labels[:_LOOKED].tolist())) or name == "object":
            return
        prominence, is_kin = whole.geometry.prominence, labels == name
        is_noticed = is_kin & (prominence > _NOTICED * prominence[is_kin].max())
        numbers = {"all": is_kin, "many": is_noticed, min(int(is_noticed.sum()), 10): is_noticed}
        renamed = _renamed(whole.tracks, is_kin)
        for number, targets in numbers.items():
            subject = self._subject(self._speaker.text(f"@{number} $determiner {name}*n"))
            if subject and number != 1:
                yield self._table(whole, subject, targets, False)
                if renamed is not whole.tracks:
                    yield self._table(self._features(renamed), subject, targets, True)

    def _of(
        self, features: Features, subject: Subject | None, ids: Sequence[int], is_missing: bool
    ) -> Iterator[Tables]:
        if subject and len(features.rows):
            targets = np.array([each in ids for each in self._match(features.tracks)])
            yield self._table(features, subject, targets, is_missing)
            if self._random.random() < 0.35:
                yield self._table(features, subject, targets, is_missing, looks=False)

    def _table(
        self,
        features: Features,
        subject: Subject,
        targets: Any,
        is_missing: bool,
        looks: bool = True,
    ) -> Tables:
        is_seen = np.isin(features.tracks.ids, self._seen) | ~features.classes.is_named
        columns = features.columns(subject, is_seen & looks)
        if self._random.random() < _AS_VIDEO:
            columns = [each for each in columns if each.feature not in _OF_PHOTOGRAPHS]
        return Tables.of(columns, subject.count, targets, is_missing)

    def _features(self, tracks: Tracks) -> Features:
        return self._selector.features(tracks, self._appearance)

    def _subject(self, sentence: str) -> Subject | None:
        query = self._selector.reader.read(sentence)
        is_simple = query.is_english and len(query.subjects) == 1 and not query.excluded
        return query.subjects[0] if is_simple else None


def _rows(is_own: np.ndarray) -> list[int]:
    return np.flatnonzero(is_own).tolist()


def _renamed(tracks: Tracks, is_kin: np.ndarray) -> Tracks:
    """Without the class of those tracks, unless they are people, whom every detector knows."""
    name = (tracks.labels or [])[int(is_kin.argmax())]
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
