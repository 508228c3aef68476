"""The ranker's examples from one real video: its sentences, and what can be made of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from mevis_ext.data.datasets.video import Video
from mevis_ext.engine.ranker import missed
from mevis_ext.engine.ranker.tables import BELONGINGS, REPEATS, Match, TableMaker, rows_of
from mevis_ext.language.query import Kind, Subject, Trait
from mevis_ext.modeling import Tracker
from mevis_ext.modeling.selectors.ranking import RuleSelector
from mevis_ext.modeling.selectors.ranking.appearance import colors_of
from mevis_ext.modeling.selectors.ranking.features import Features
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.simulation.wording import Speaker
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.labels import COLORS

_CROPPED = 6
_NEAREST = 6  # Of so many classes like the target's, one takes its place in a near miss.
_NOTICED = 0.25  # A plural without "all" leaves out what has less of the most prominence.
_TRUE = (0.55, 0.95)  # Between these scores, a detection grows from surely false to surely true.
_VISIBLE = (Trait.COLOR, Trait.LOOKS, Trait.WITH)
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
        self._tracker, self._video = tracker, video
        self._maker = TableMaker(selector, clip, match, Random(video.name))
        self._speaker = Speaker(self._maker.random.randrange(2**31))

    def tables(self, tracks: Tracks, borrowed: Sequence[str], searched: float) -> Iterator[Tables]:
        """
        Args:
            borrowed: Sentences of other videos.
            searched: The share of videos in which the target is hidden and searched for.
        """
        if not len((whole := self._maker.features(tracks)).rows):
            return
        tracks, labels = whole.tracks, np.array(whole.tracks.labels or [""] * len(whole.rows))
        owners = self._maker.match(tracks)
        is_candidate = np.isin(labels, labels[[each is not None for each in owners]])
        order = np.lexsort((-whole.geometry.prominence, ~is_candidate))
        self._maker.seen = tracks.ids[order[:_CROPPED]].tolist()
        others = [x for x in map(self._maker.subject, borrowed) if x and x.count == 1]
        absent = [x for x in others if whole.classes.knows(x) and not whole.classes.has(x)]
        searches = self._maker.random.random() < searched
        kinds = (self._maker.subject(f"the {each}") or Subject() for each in labels)
        is_owner = np.array([each.kind.moves for each in kinds])
        for sentence in self._video.sentences:
            subject, ids = self._maker.subject(sentence.text), sentence.object_ids or ()
            rows = [row for row, owner in enumerate(owners) if owner in ids]
            # People say "helmet" for its wearer, and "bananas" for one bunch. Users do not.
            if not subject or (subject.count != 1 and len(ids) == 1):
                continue
            if subject.kind in BELONGINGS and subject.noun not in _LIMBS and is_owner[rows].any():
                continue
            yield from [*self._maker.of(whole, subject, ids, bool(ids) and not rows)] * REPEATS
            # What it holds or wears shows in its crop, but is another thing.
            for other in (x.other for x in subject.conditions if x.trait is Trait.WITH):
                if other and other.kind in BELONGINGS and not whole.classes.has(other):
                    yield from self._maker.of(whole, replace(other, count=1), (), True)
            if rows and subject.count == 1:
                is_candidate = labels == labels[rows[0]]
                yield from self._changed(whole, subject, ids, is_candidate, others)
                if subject.noun and whole.classes.has(subject):
                    yield from missed.hidden(self._maker, tracks, subject, ids, is_candidate)
                    yield from self._near_miss(whole, subject)
                    if searches:
                        lacking, searches = [*absent[:2], *self._like(whole, subject)], False
                        yield from missed.searched(
                            self._maker, self._tracker, tracks, is_candidate, subject, lacking
                        )
        of_same_kind = [x for x in absent if whole.classes.candidates(x).any()]
        for subject in (*absent[:1], *of_same_kind[:1]):
            number = self._maker.random.choice([1, 1, 1, None])
            yield from missed.absent(self._maker, whole, replace(subject, count=number))
        part = self._maker.subject(self._speaker.text("the {||$color} {$garment|$accessory|$part}"))
        if part and part.kind is Kind.PART and not whole.classes.has(part):
            yield from self._maker.of(whole, part, (), True)
        if "person" in labels:
            pattern = "the {man|woman|person} {%2 {wearing|with} a $accessory|holding a $gadget}"
            yield from self._maker.of(
                whole, self._maker.subject(self._speaker.text(pattern)), (), False
            )
        yield from self._plurals(whole, labels)
        yield from missed.belongings(self._maker, whole, labels, is_owner)

    def _near_miss(self, whole: Features, subject: Subject) -> Iterator[Tables]:
        for each in self._like(whole, subject):
            yield from missed.absent(self._maker, whole, each)

    def _like(self, whole: Features, subject: Subject) -> Iterator[Subject]:
        """With a like class that is absent in place of its noun."""
        nouns = whole.classes.absent_like(subject)[:_NEAREST]
        if nouns and subject.kind.family is not Kind.PERSON:
            near = self._maker.subject(
                subject.text.replace(subject.word, self._maker.random.choice(nouns))
            )
            if near and near.noun and not whole.classes.has(near):
                yield near

    def _changed(
        self,
        whole: Features,
        subject: Subject,
        ids: Any,
        is_candidate: np.ndarray,
        others: list[Subject],
    ) -> Iterator[Tables]:
        """With one attribute changed. Without its rivals, nothing else can then be meant."""
        if not (subject.kind in _OPPOSITES or any(x.trait in _VISIBLE for x in subject.conditions)):
            return
        texts, colors = [], [x.color for x, _ in colors_of(subject) if x.color in subject.text]
        if colors:
            color = self._maker.random.choice([x for x in COLORS if x not in colors])
            texts.append(re.sub(rf"\b{colors[0]}\b", color, subject.text))
            yield from self._maker.of(whole, self._maker.subject(texts[0]), (), False)
        if subject.kind in _OPPOSITES:
            texts.append(re.sub(rf"\b{subject.word}\b", _OPPOSITES[subject.kind], subject.text))
        described = (x for x in others if any(each.trait in _VISIBLE for each in x.conditions))
        texts += [x.text for x in described if x.noun == subject.noun][:1]
        is_target = np.isin(np.array(self._maker.match(whole.tracks)), ids)
        alone = self._maker.features(whole.tracks[rows_of(is_target | ~is_candidate)])
        for text, own in [(subject.text, ids), *((x, ()) for x in texts[-2:])][: 3 * bool(texts)]:
            if each := self._maker.subject(text):
                each = replace(
                    each, conditions=tuple(x for x in each.conditions if x.trait in _VISIBLE)
                )
                yield from self._maker.of(alone, each, own, False)
                yield from self._maker.of(alone, replace(each, count=None), own, False)

    def _plurals(self, whole: Features, labels: np.ndarray) -> Iterator[Tables]:
        random = self._maker.random
        if not (name := random.choice(labels[:_CROPPED].tolist())) or name == "object":
            return
        prominence, is_candidate = whole.geometry.prominence, labels == name
        is_noticed = is_candidate & (prominence > _NOTICED * prominence[is_candidate].max())
        scores = whole.tracks.presence.amax(1).numpy()
        is_true = scores > [random.uniform(*_TRUE) for _ in scores]
        # A count teaches the ranking, in which only people's own sentences may weigh the scores.
        numbers: dict[str | int, np.ndarray] = {min(int(is_noticed.sum()), 10): is_noticed}
        numbers |= {"all": is_candidate & is_true, "many": is_noticed & is_true}
        renamed = missed.renamed_as_unknown(whole.tracks, is_candidate)
        for number, targets in numbers.items():
            subject = self._maker.subject(self._speaker.text(f"@{number} $determiner {name}*n"))
            if subject and number != 1:
                yield self._maker.table(whole, subject, targets, False)
                if renamed is not whole.tracks:
                    yield self._maker.table(self._maker.features(renamed), subject, targets, True)
