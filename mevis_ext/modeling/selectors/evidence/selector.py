"""A selector that needs no training, looks at the tracks, and says why it chose."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from scipy.special import expit, logit

from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.language.parsing.descriptions import DescriptionReader
from mevis_ext.language.parsing.query import Query, Subject
from mevis_ext.modeling.encoders.image_text import ImageText
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.modeling.encoders.naming import Namer
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.motion.events import Steps, geometric_events
from mevis_ext.modeling.motion.network import SHIPPED_WEIGHTS, MotionModel
from mevis_ext.modeling.selectors.evidence.appearance import Appearance
from mevis_ext.modeling.selectors.evidence.motion import EventReader
from mevis_ext.modeling.selectors.evidence.reasons import explain
from mevis_ext.modeling.selectors.evidence.verdict import Verdict, Weights
from mevis_ext.modeling.selectors.evidence.weighing import Weigher
from mevis_ext.modeling.stages import SELECTOR_REGISTRY, Selection, Selector, Wanted
from mevis_ext.structures import Clip, Tracks

_NEVER = -20.0


@SELECTOR_REGISTRY.register()
class EvidenceSelector(Selector):
    """Adds up appearance, the detector's class, motion, place and relations, in log-odds."""

    @configurable
    def __init__(
        self,
        *,
        reader: DescriptionReader,
        sam: Sam2,
        image_text: ImageText,
        events: EventReader,
        weights: Weights | None = None,
        views: int = 3,
        threshold: float = 0.5,
    ) -> None:
        """
        Args:
            views: In how many frames a track is looked at.
            threshold: How likely it must be that a sentence means anything.
        """
        super().__init__()
        self.reader, self.sam, self.image_text = reader, sam, image_text
        self.weights, self.views, self.threshold = weights or Weights(), views, threshold
        self.events, self._namer = events, Namer(image_text)

    @classmethod
    def from_config(cls, cfg: CfgNode, embedding_dim: int = 0) -> dict[str, Any]:
        meanings = Meanings(cfg.MODEL.RULE_SELECTOR.TEXT_ENCODER, cfg.MODEL.RUNTIME)
        options = cfg.MODEL.MOTION_MODEL
        motion = MotionModel(cfg).load(options.WEIGHTS or SHIPPED_WEIGHTS)
        readers = {"learned": motion.events, "geometric": geometric_events}
        readers["both"] = partial(_both, motion)
        return {
            "reader": DescriptionReader(meanings, motion),
            "events": readers[check_choice("MODEL.MOTION_MODEL.EVENTS", options.EVENTS, readers)],
            "sam": Sam2.shared(**Sam2.arguments(cfg)),
            "image_text": ImageText.shared(**ImageText.arguments(cfg)),
            "threshold": cfg.MODEL.SELECTOR.THRESHOLD,
        }

    @torch.no_grad()
    def select(
        self,
        tracks: Tracks,
        sentences: Sequence[str],
        clip: Clip | None = None,
        progress: StageProgress = no_progress,
    ) -> list[Selection]:
        own = tracks.to("cpu")
        appearance = None
        if clip is not None:
            appearance = Appearance(self.sam, self.image_text, self.views, clip, own, progress)
        prior = self.weights.prior - logit(np.clip(self.threshold, 1e-6, 1 - 1e-6))
        weights = replace(self.weights, prior=float(prior))
        weigher = Weigher(own, appearance, self._namer, self.reader.kinds, weights, self.events)
        selections = (self._select(own, weigher, self._read(each)) for each in sentences)
        return [replace(each, scores=each.scores.to(tracks.ids.device)) for each in selections]

    def _read(self, sentence: str) -> Query:
        query = self.reader.read(sentence)
        if query.is_parsed:
            return query
        (subject,) = query.subjects
        return replace(
            query, subjects=(replace(subject, noun=self._namer.translate(subject.text)),)
        )

    def _select(self, tracks: Tracks, weigher: Weigher, query: Query) -> Selection:
        scores, rows = np.zeros(len(tracks)), weigher.rows
        log_odds = np.full(len(tracks), _NEVER)
        chosen: set[int] = set()
        reasons, unused, wanted = [], [], []
        if not query.is_parsed:
            noun = query.subjects[0].noun
            reasons.append(
                f"It is not English, so its grammar was not read. It is most like '{noun}'."
            )
        excluded = [each for s in query.excluded if rows for each in weigher.weigh(s).chosen]
        for subject in query.subjects:
            is_said = subject.text or subject.conditions or subject.claims
            if not (is_said or subject.skip or subject.count != 1):
                reasons.append("The sentence names nothing, and says nothing that can be seen.")
                continue
            verdict = weigher.weigh(subject, excluded) if rows else None
            if subject.noun and (verdict is None or verdict.is_doubtful):
                wanted.append(_wanted(subject))
            if verdict is None:
                reasons.append("No object was found in this video.")
                continue
            scores[rows] = np.maximum(scores[rows], self._scores(verdict))
            # Preferences only rank, so the best keeps its fit.
            merit = verdict.merit - (verdict.merit - verdict.fit)[verdict.merit.argmax()]
            log_odds[rows] = np.maximum(log_odds[rows], merit)
            chosen.update(rows[each] for each in verdict.chosen)
            reasons += explain(verdict, tracks[rows])
            if not verdict.looks:
                unused += " ".join([*verdict.unchecked, *subject.unread]).split()
        return Selection(
            torch.tensor(scores, dtype=torch.float32),
            tuple(sorted(chosen)),
            tuple(reasons),
            tuple(dict.fromkeys(unused)),
            tuple(wanted),
            torch.tensor(log_odds, dtype=torch.float32),
        )

    def _scores(self, verdict: Verdict) -> np.ndarray:
        """The chosen score their fit. The rest fall below the threshold, in order of merit."""
        merit = verdict.merit
        scores = 0.9 * self.threshold / (1 + merit.max() - merit) * expit(verdict.fit.max() + 2)
        fits = expit(verdict.fit[verdict.chosen] + logit(np.clip(self.threshold, 1e-6, 1 - 1e-6)))
        scores[verdict.chosen] = fits.clip(min=self.threshold)
        return scores


def _both(motion: MotionModel, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    """The two err on different tracks, so their mean is steadier than either."""
    (now, ever), (plain_now, plain_ever) = motion.events(steps), geometric_events(steps)
    return (now + plain_now) / 2, (ever + plain_ever) / 2


def _wanted(subject: Subject) -> Wanted:
    is_one = subject.is_one and all(each.color for each in subject.conditions)
    return Wanted((subject.noun, subject.word or subject.noun), subject.phrase, is_one)
