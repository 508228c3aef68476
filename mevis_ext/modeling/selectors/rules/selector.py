"""A selector that needs no training, and says why it chose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.language.parsing.query import COMPARISONS, Query, Subject
from mevis_ext.language.parsing.reading import QueryReader
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.modeling.selectors.rules.judge import Judge, Verdict
from mevis_ext.modeling.stages import SELECTOR_REGISTRY, Selection, Selector
from mevis_ext.structures import Tracks

_MAX_LABELS_LISTED = 8


@SELECTOR_REGISTRY.register()
class RuleSelector(Selector):
    """Reads a sentence as a query, and measures each track's label, colour, place and motion."""

    needs = frozenset({"labels"})

    @configurable
    def __init__(self, *, reader: QueryReader, threshold: float = 0.5) -> None:
        """Args: threshold: how well a track must meet each demand of the sentence."""
        super().__init__()
        self.reader = reader
        self.threshold = threshold

    @classmethod
    def from_config(cls, cfg: CfgNode, embedding_dim: int = 0) -> dict[str, Any]:
        meanings = Meanings(cfg.MODEL.RULE_SELECTOR.TEXT_ENCODER, cfg.MODEL.RUNTIME)
        return {
            "reader": QueryReader(meanings),
            "threshold": cfg.MODEL.SELECTOR.THRESHOLD,
        }

    def select(self, tracks: Tracks, sentences: Sequence[str]) -> list[Selection]:
        judge = Judge(tracks, self.reader.kinds, self.threshold)
        return [self._select(tracks, judge, self.reader.read(each)) for each in sentences]

    def _select(self, tracks: Tracks, judge: Judge, query: Query) -> Selection:
        scores = np.zeros(len(tracks))
        chosen: set[int] = set()
        reasons, unused = [], list(query.unused_words)
        ids = tracks.ids[judge.rows].tolist()
        for subject in query.subjects:
            if not judge.rows:
                reasons = ["The tracker found no object in this video."]
            elif not (subject.noun or subject.conditions or subject.skip or subject.count != 1):
                reasons.append("The sentence names no object, and says nothing that tracks show.")
            else:
                verdict = judge.judge(subject)
                scores[judge.rows] = np.maximum(scores[judge.rows], self._scores(verdict))
                chosen.update(judge.rows[index] for index in verdict.chosen)
                reasons += _explain(subject, verdict, judge, ids)
                unused += _unmeasured_words(subject, verdict, judge.labels)
        return Selection(
            scores=torch.tensor(scores, dtype=torch.float32, device=tracks.ids.device),
            chosen=tuple(sorted(chosen)),
            reasons=tuple(reasons),
            unused_words=tuple(dict.fromkeys(unused)),
        )

    def _scores(self, verdict: Verdict) -> np.ndarray:
        """The chosen score their fit. The rest fall below the threshold, in order of merit."""
        scores = 0.9 * self.threshold * verdict.merit / verdict.merit.max()
        scores *= max(verdict.fit.max(), 0.1)
        scores[verdict.chosen] = verdict.fit[verdict.chosen]
        return scores


def _explain(subject: Subject, verdict: Verdict, judge: Judge, ids: list[int]) -> Iterator[str]:
    noun = subject.noun or "object"
    is_left = verdict.naming >= judge.threshold
    if not is_left.any():
        found = _tally(judge.labels)
        yield f"Nothing that the detector found is like '{noun}'. It found: {found}."
        return
    labels = [label for label, is_like in zip(judge.labels, is_left, strict=True) if is_like]
    yield f"'{noun}' may be: {_tally(labels)}."
    if subject.noun not in ("", "person") and labels.count("person") == len(labels) > 1:
        yield f"The detector cannot tell '{noun}' from any other person."
    for condition, truth in verdict.truths.items():
        before, is_left = is_left.sum(), is_left & (truth >= judge.threshold)
        if not is_left.any():
            yield f"'{condition.words}' is true of none of them."
            return
        yield f"'{condition.words}' is true of {is_left.sum()} of {before}."
    wanted = subject.skip + (subject.count or 1)
    if is_left.sum() < wanted:
        yield f"The sentence needs {wanted}, but only {is_left.sum()} can be meant."
    if not 0 < len(verdict.chosen) < is_left.sum():
        return
    names = ", ".join(f"{judge.labels[index]} {ids[index]}" for index in verdict.chosen)
    ranking = [c for c in subject.conditions if c.is_hint or c.color or c.trait in COMPARISONS]
    grounds = dict.fromkeys(f"'{c.words}'" for c in ranking if c not in verdict.unmeasured)
    place = f", number {subject.skip + 1} in order" if subject.skip else ""
    yield f"Chose {names}{place}, by {', '.join(grounds) + ' and ' if grounds else ''}prominence."


def _unmeasured_words(subject: Subject, verdict: Verdict, labels: Sequence[str]) -> list[str]:
    # The "police" of "police car" counts only if the detector knows it.
    qualifiers = [] if subject.noun in labels else subject.noun.split()[:-1]
    return qualifiers + [word for each in verdict.unmeasured for word in each.words.split()]


def _tally(labels: Sequence[str]) -> str:
    counts = Counter(labels).most_common()
    listed = ", ".join(f"{label} ({count})" for label, count in counts[:_MAX_LABELS_LISTED])
    return listed + (" and more" if len(counts) > _MAX_LABELS_LISTED else "")
