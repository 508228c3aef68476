"""From a subject and a video's tracks to the columns of the table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mevis_ext.language.query import COMPARISONS, RELATIONS, Kind, Subject
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.modeling.motion.network import MotionModel
from mevis_ext.modeling.reader import Reader
from mevis_ext.modeling.selectors.ranking.actions import Actions
from mevis_ext.modeling.selectors.ranking.appearance import Appearance, colors_of
from mevis_ext.modeling.selectors.ranking.classes import Classes
from mevis_ext.modeling.selectors.ranking.geometry import Geometry
from mevis_ext.modeling.selectors.ranking.relations import relation
from mevis_ext.modeling.selectors.ranking.table import Column
from mevis_ext.modeling.selectors.ranking.views import best_views
from mevis_ext.structures import Tracks

# Says which of some tracks, bool [N], another object of the sentence is.
Narrowing = Callable[[Subject, np.ndarray], np.ndarray]


class Features:
    """Serves all of a video's sentences. Its N rows are the tracks that are ever present."""

    def __init__(
        self,
        tracks: Tracks,
        appearance: Appearance | None,
        reader: Reader,
        meanings: Meanings,
        motion: MotionModel,
    ) -> None:
        self.geometry, self._appearance = Geometry(tracks), appearance
        self.has_crops = appearance is not None
        self.rows = np.array(self.geometry.rows, int)
        self.tracks = tracks[self.geometry.rows]
        self.classes = Classes(self.tracks, reader, meanings)
        self._actions = Actions(self.geometry, motion)
        self._views = cache(partial(best_views, self.tracks, self.geometry, self.classes))

    def columns(
        self, subject: Subject, is_seen: np.ndarray, narrow: Narrowing = lambda _, rows: rows
    ) -> list[Column]:
        """Args: is_seen: bool [N], the tracks whose crops are worth their cost."""
        is_seen = is_seen & self.has_crops
        found = [*self._of_boxes(subject, narrow), *self.classes.columns(subject, is_seen)]
        for condition, noun in colors_of(subject):
            found += self.classes.color(condition, noun != subject.noun, is_seen)
        if self._appearance and is_seen.any():
            rows = is_seen.nonzero()[0].tolist()
            seen, views = self.tracks[rows], list(map(self._views, rows))
            classes = (x[is_seen] for x in (self.classes.is_named, self.classes.of_class(subject)))
            for each in self._appearance.columns(subject, seen, views, *classes):
                values = np.full(len(is_seen), np.nan)
                values[is_seen] = each.values
                found.append(Column(each.feature, each.words, values, each.is_negated))
        return found if subject.count == 1 else _any_color(found)

    def _of_boxes(self, subject: Subject, narrow: Narrowing) -> Iterator[Column]:
        geometry, classes = self.geometry, self.classes
        is_candidate = classes.candidates(subject)
        is_candidate |= not is_candidate.any()
        yield from geometry.priors(subject, is_candidate, classes.is_named)
        if geometry.is_video:
            yield from self._actions.columns(subject.conditions)
        for each in subject.conditions:
            if each.trait in COMPARISONS:
                yield from geometry.comparison(each, is_candidate, geometry.says_motion(subject))
            elif each.trait in RELATIONS and (other := each.other):
                # "Another one" is of the subject's own class.
                is_other = is_candidate if other.kind is Kind.ANY else classes.candidates(other)
                if is_other.sum() > 1:
                    is_other = narrow(other, is_other)
                yield from relation(geometry, each, np.flatnonzero(is_other))


def _any_color(columns: list[Column]) -> list[Column]:
    """Each of "the red and blue cars" need have only one of those colours."""
    for feature in ("color", "pixels", "pixels.seen"):
        if own := [each for each in columns if each.feature == feature and not each.is_negated]:
            best = replace(own[0], values=np.max([each.values for each in own], axis=0))
            columns = [best, *(each for each in columns if each not in own)]
    return columns
