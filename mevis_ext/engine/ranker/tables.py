"""From a subject and its targets in one real video to a table of features."""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

import numpy as np

from mevis_ext.common.progress import no_progress
from mevis_ext.language.query import Kind, Subject
from mevis_ext.modeling.selectors.ranking import RuleSelector
from mevis_ext.modeling.selectors.ranking.features import Features
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.structures import Clip, Tracks

Match = Callable[[Tracks], list[int | None]]  # The id of the object that each track follows.
REPEATS = 6  # Of people's own sentences and of searches, which the other examples outnumber.
BELONGINGS = (Kind.THING, Kind.PART)
_OF_PHOTOGRAPHS = ("area", "uncut")
_AS_VIDEO = 0.4  # This share of the tables lacks those features, as a video's does.
_ALSO_WITHOUT_CROPS = 0.35


class TableMaker:
    """Attributes: seen: The ids of the tracks whose crops are looked at."""

    def __init__(self, selector: RuleSelector, clip: Clip, match: Match, random: Random) -> None:
        self.clip, self.match, self.random = clip, match, random
        self._selector, self._appearance = selector, selector.appearance(clip, no_progress)
        self.seen: list[int] = []

    def of(
        self, features: Features, subject: Subject | None, ids: Sequence[int], is_missing: bool
    ) -> Iterator[Tables]:
        if subject and len(features.rows):
            targets = np.array([each in ids for each in self.match(features.tracks)])
            yield self.table(features, subject, targets, is_missing)
            if self.random.random() < _ALSO_WITHOUT_CROPS:
                yield self.table(features, subject, targets, is_missing, has_crops=False)

    def table(
        self,
        features: Features,
        subject: Subject,
        targets: Any,
        is_missing: bool,
        has_crops: bool = True,
    ) -> Tables:
        is_seen = np.isin(features.tracks.ids, self.seen) | ~features.classes.is_named
        columns = features.columns(subject, is_seen & has_crops)
        if self.random.random() < _AS_VIDEO:
            columns = [each for each in columns if each.feature not in _OF_PHOTOGRAPHS]
        return Tables.of(columns, subject.count, targets, is_missing)

    def features(self, tracks: Tracks) -> Features:
        return self._selector.features(tracks, self._appearance)

    def subject(self, sentence: str) -> Subject | None:
        query = self._selector.reader.read(sentence)
        is_simple = query.is_english and len(query.subjects) == 1 and not query.excluded
        return query.subjects[0] if is_simple else None


def rows_of(is_own: np.ndarray) -> list[int]:
    return np.flatnonzero(is_own).tolist()
