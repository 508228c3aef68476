"""The steps from a sentence to a choice: read it, measure the tracks, rank them, and choose."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from scipy.special import logit
from torch import Tensor

from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.language.query import COMPARISONS, MOTIONS, Query, Subject
from mevis_ext.modeling.encoders.image_text import ImageText
from mevis_ext.modeling.encoders.meaning import Meanings
from mevis_ext.modeling.encoders.naming import NounScorer
from mevis_ext.modeling.motion.network import MotionModel
from mevis_ext.modeling.part_ids import PartId
from mevis_ext.modeling.reader import Reader
from mevis_ext.modeling.selectors.ranking.appearance import Appearance
from mevis_ext.modeling.selectors.ranking.choice import Choice, choose
from mevis_ext.modeling.selectors.ranking.features import Features
from mevis_ext.modeling.selectors.ranking.parts import PartChooser
from mevis_ext.modeling.selectors.ranking.ranker import Ranker
from mevis_ext.modeling.selectors.ranking.reasons import explain, unused_words
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.modeling.stages import SELECTOR_REGISTRY, Selection, Selector, Wanted
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.results import ReviewItem

_CROPPED = 6  # So many of the likeliest tracks get their crops looked at, besides those asked for.
_CROPPED_FOR_PLURAL = 32
_CROP_MARGIN = 5.0  # How many log-odds behind the best they may be.
_ALSO_MEANT = 1.5  # And how many another object of the sentence may be, to count as that.
_SEARCH = 0.65  # It searches if the tracks are less likely than this to be enough.
_NEVER = -1e4


@SELECTOR_REGISTRY.register()
class RuleSelector(Selector):
    """Chooses by classes and boxes alone."""

    needs = frozenset({"labels"})
    motion: MotionModel
    _start: Ranker

    @configurable
    def __init__(
        self,
        *,
        reader: Reader,
        meanings: Meanings,
        motion: MotionModel,
        ranker: Ranker,
        threshold: float = 0.5,
        stiffness: float = 0.0,
        none_weight: float = 1.0,
        rank_weight: float = 1.0,
    ) -> None:
        """
        Args:
            threshold: How likely it must be that a sentence means a track.
            stiffness, none_weight, rank_weight: For a ranker that learns, as in MODEL.RANKER.
        """
        super().__init__()
        self.reader, self.meanings, self.rank_weight = reader, meanings, rank_weight
        self.threshold, self.stiffness, self.none_weight = threshold, stiffness, none_weight
        # What does not learn is no submodule, so it stays on the CPU and out of checkpoints.
        vars(self).update(motion=motion, _start=deepcopy(ranker).requires_grad_(False))
        if ranker.rises.requires_grad:
            self.ranker = ranker
        else:
            vars(self)["ranker"] = ranker

    @classmethod
    def from_config(cls, cfg: CfgNode, embedding_dim: int = 0) -> dict[str, Any]:
        options = cfg.MODEL.RANKER
        mode = check_choice(
            "MODEL.RANKER.MODE", options.MODE, ("frozen", "fine_tune", "from_scratch")
        )
        ranker = Ranker() if mode == "from_scratch" else Ranker().load(options.WEIGHTS)
        return {
            "reader": Reader(cfg),
            "meanings": Meanings(cfg.MODEL.RULE_SELECTOR.TEXT_ENCODER, cfg.MODEL.RUNTIME),
            "motion": MotionModel().load(cfg.MODEL.MOTION_MODEL.WEIGHTS),
            "ranker": ranker.requires_grad_(mode != "frozen"),
            "threshold": cfg.MODEL.SELECTOR.THRESHOLD,
            "stiffness": options.STIFFNESS,
            "none_weight": options.NONE_WEIGHT,
            "rank_weight": options.RANK_WEIGHT,
        }

    def read(self, sentence: str) -> Query:
        return self.reader.read(sentence)

    def features(self, tracks: Tracks, appearance: Appearance | None = None) -> Features:
        return Features(tracks.to("cpu"), appearance, self.reader, self.meanings, self.motion)

    def appearance(self, clip: Clip | None, progress: StageProgress) -> Appearance | None:
        return None

    @torch.no_grad()
    def select(
        self,
        tracks: Tracks,
        sentences: Sequence[str],
        clip: Clip | None = None,
        progress: StageProgress = no_progress,
    ) -> list[Selection]:
        appearance = self.appearance(clip, progress)
        # Parts are not ranked against whole objects.
        wholes = np.flatnonzero([PartId.parse(each) is None for each in tracks.ids.tolist()])
        features = self.features(tracks[wholes.tolist()], appearance)
        everything = cache(partial(self.features, tracks, appearance))
        parts = PartChooser(tracks.to("cpu"), features, everything, self._choose)
        rows = wholes[features.rows]
        return [self._select(tracks, rows, features, parts, self.read(x)) for x in sentences]

    def ranker_losses(self, tables: Tables) -> dict[str, Tensor]:
        losses = self.ranker.losses(tables, self.none_weight)
        losses["loss_rank"] = self.rank_weight * losses["loss_rank"]
        return losses | {"loss_stiffness": self.stiffness * self.ranker.distance(self._start)}

    def _select(
        self, tracks: Tracks, rows: np.ndarray, features: Features, parts: PartChooser, query: Query
    ) -> Selection:
        """Args: rows: those of the tracks that the features are of."""
        scores, log_odds = np.zeros(len(tracks)), np.full(len(tracks), _NEVER)
        chosen, review = set[int](), list[ReviewItem]()
        reasons, unused, wanted = list[str](), list[str](), list[Wanted]()
        if not query.is_english:
            reasons.append("It is not English, so its grammar was not read.")
        is_allowed = np.ones(len(rows), bool)
        has_wholes = len(rows) and not all(
            x.count != 1 and parts.part_for(x) for x in query.subjects
        )
        for subject in query.excluded if has_wholes else ():
            # In "the cars, except the parked one", that is a car.
            is_like = np.any([features.classes.candidates(x) for x in query.subjects], axis=0)
            among = is_allowed & (is_like | bool(subject.noun) | ~(is_like & is_allowed).any())
            is_allowed[self._choose(features, subject, among).rows] = False
        for subject in query.subjects:
            if not (subject.word or subject.conditions or subject.count != 1):
                reasons.append("The sentence names nothing, and says nothing that can be seen.")
                continue
            if part := parts.part_for(subject):
                found = parts.choose(subject, part, query.excluded)
                for row, score in found.scores.items():
                    scores[row], log_odds[row] = score, logit(min(score, 1 - 1e-6))
                chosen.update(found.scores)
                reasons, wanted = reasons + found.reasons, wanted + found.wanted
                # A single hat that is on nobody may yet be found as any other thing is.
                if found.scores or part.outline or subject.count != 1:
                    unused, review = unused + found.unused_words, review + found.review
                    continue
            choice = self._choose(features, subject, is_allowed) if is_allowed.any() else None
            if subject.noun and (choice is None or choice.is_enough < _SEARCH):
                wanted.append(wanted_for(subject))
            if choice is None:
                reasons.append("No object was found that it could mean.")
                continue
            scores[rows] = np.maximum(scores[rows], choice.scores)
            log_odds[rows] = np.maximum(log_odds[rows], choice.log_odds)
            chosen.update(rows[choice.rows].tolist())
            reasons += explain(choice, subject, features)
            unused += unused_words(choice, subject)
        return Selection(
            torch.tensor(scores, dtype=torch.float32, device=tracks.ids.device),
            tuple(sorted(chosen)),
            tuple(reasons),
            tuple(dict.fromkeys(unused)),
            tuple(wanted),
            torch.tensor(log_odds, dtype=torch.float32),
            review=tuple(review),
        )

    def _choose(
        self, features: Features, subject: Subject, is_allowed: np.ndarray, exists: bool = False
    ) -> Choice:
        """First by the boxes, and then again with the crops of those that could still be meant.

        Args:
            exists: It is known to be among those that are allowed.
        """
        threshold = 0 if exists else self.threshold

        def ranked(is_seen: np.ndarray) -> Choice:
            columns = features.columns(subject, is_seen, partial(self._narrowed, features))
            return choose(self.ranker, columns, subject.count, is_allowed, threshold)

        by_boxes = ranked(np.zeros_like(is_allowed))
        if not features.has_crops:
            return by_boxes
        odds = by_boxes.log_odds
        most = _CROPPED + subject.count - 1 if subject.count else _CROPPED_FOR_PLURAL
        least = np.sort(odds)[-(subject.count or 1) :][0] if subject.count else min(odds.max(), 0)
        is_likely = ((-odds).argsort().argsort() < most) & (odds > least - _CROP_MARGIN)
        return ranked((is_likely | ~features.classes.is_named) & is_allowed)

    def _narrowed(self, features: Features, other: Subject, is_candidate: np.ndarray) -> np.ndarray:
        is_described = other.conditions or not other.text.endswith(other.word)
        if not (is_described or other.kind.family is not other.kind):
            return is_candidate
        odds = self._choose(features, other, is_candidate).log_odds
        return is_candidate & (odds > odds.max() - _ALSO_MEANT)


def wanted_for(subject: Subject) -> Wanted:
    has_rivals = any(each.trait in (*COMPARISONS, *MOTIONS) for each in subject.conditions)
    return Wanted(
        subject.noun, subject.phrase or subject.noun, subject.count == 1 and not has_rivals
    )


@SELECTOR_REGISTRY.register()
class EvidenceSelector(RuleSelector):
    """Also looks at the crops of the likeliest tracks, if it is given their clip."""

    needs = frozenset()

    @configurable
    def __init__(self, *, image_text: ImageText, **ranking: Any) -> None:
        super().__init__(**ranking)
        self.image_text, self._scorer = image_text, NounScorer(image_text)

    @classmethod
    def from_config(cls, cfg: CfgNode, embedding_dim: int = 0) -> dict[str, Any]:
        image_text = ImageText.shared(**ImageText.arguments(cfg))
        return super().from_config(cfg) | {"image_text": image_text}

    def read(self, sentence: str) -> Query:
        """Of another language, SigLIP reads the whole, and finds the nearest English noun."""
        if (query := super().read(sentence)).is_english:
            return query
        subject, *_ = super().read(f"the {self._scorer.translate(sentence)}").subjects
        return replace(query, subjects=(replace(subject, text=sentence, count=1),))

    def appearance(self, clip: Clip | None, progress: StageProgress) -> Appearance | None:
        return None if clip is None else Appearance(self._scorer, clip, progress)
