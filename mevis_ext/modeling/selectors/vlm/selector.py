"""The default selector makes a shortlist, and a vision-language model chooses from it or points."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.common.cache import Cache, digest, result_cache
from mevis_ext.common.errors import InputError, ModelError
from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.meta_arch import joined
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.revision import Reviser, Revision, drawn_track
from mevis_ext.modeling.selectors.ranking import EvidenceSelector
from mevis_ext.modeling.selectors.vlm.chat import Chat, Refused, Turns, Vlm, quoted, take_turns
from mevis_ext.modeling.selectors.vlm.coordinates import CONVENTIONS, Convention, convention_of
from mevis_ext.modeling.selectors.vlm.dialogue import CHECKED_FRAMES, Dialogue
from mevis_ext.modeling.selectors.vlm.drawing import Drawer
from mevis_ext.modeling.selectors.vlm.local import LocalVlm
from mevis_ext.modeling.selectors.vlm.narration import narrate
from mevis_ext.modeling.selectors.vlm.overview import Overview
from mevis_ext.modeling.selectors.vlm.pictures import GLANCE, Pictures, blank_frame
from mevis_ext.modeling.selectors.vlm.server import ServedVlm
from mevis_ext.modeling.selectors.vlm.soundness import is_fragment
from mevis_ext.modeling.selectors.vlm.verdict import MAX_OBJECTS, Target, Verdict
from mevis_ext.modeling.stages import SELECTOR_REGISTRY, Draft, Renderer, Selection
from mevis_ext.structures import Clip, Tracks

logger = logging.getLogger(__name__)

_FIRST_NEW_ID = 90_001
# How many log-odds behind the best a candidate may be, in a dialogue and for a yes or no.
_FAR_BEHIND = 9.0
_BEHIND = 2.5
_HEAD_START = 0.5  # Of what the evidence chose.
_QUESTION = "Is the object outlined in red {sentence}? Answer yes or no."


@dataclass(frozen=True)
class _Answer:
    """
    Attributes:
        tracks: The draft's, and then any new ones.
        fault: Why a reply was not used.
    """

    tracks: Tracks
    chosen: tuple[int, ...]
    reasons: tuple[str, ...]
    fault: str = ""


@SELECTOR_REGISTRY.register()
class VlmSelector(Reviser):
    first: EvidenceSelector

    @configurable
    def __init__(
        self,
        *,
        first: EvidenceSelector,
        model: Vlm,
        sam: Sam2,
        mode: str = "dialogue",
        candidates: int = 6,
        frames: int = 12,
        rounds: int = 2,
        convention: Convention | None = CONVENTIONS["pixels"],
        checks: bool = True,
        fps: float = 0.0,
        max_failures: int = 5,
        concurrency: int = 4,
        dialogue_dir: str = "",
        cache: Cache | None = None,
        weight: float = 1.0,
    ) -> None:
        """Most arguments are keys of MODEL.VLM_SELECTOR.

        Args:
            convention: How the model points. None if it may not.
            fps: Of the keyframes on which SAM 2 follows what it points at.
            weight: Of a yes or no beside the other evidence.
        """
        super().__init__()
        counts = {"CANDIDATES": candidates, "FRAMES": frames, "CONCURRENCY": concurrency}
        for key, value in (counts | {"ROUNDS": rounds, "MAX_FAILURES": max_failures}).items():
            if value < (least := int(key in counts)):
                raise InputError(f"MODEL.VLM_SELECTOR.{key} is {value}; the least is {least}.")
        self.first, self.model, self.sam, self.cache = first, model, sam, cache
        self.mode = check_choice("MODEL.VLM_SELECTOR.MODE", mode, ("dialogue", "yes_no"))
        self.candidates, self.frames, self.rounds = candidates, frames, rounds
        self.concurrency, self.dialogue_dir, self.weight = concurrency, dialogue_dir, weight
        self.convention, self.checks, self.fps = convention, checks, fps
        self.max_failures, self._failures, self._has_started = max_failures, 0, False

    @classmethod
    def from_config(cls, cfg: CfgNode, embedding_dim: int = 0) -> dict[str, Any]:
        options = cfg.MODEL.VLM_SELECTOR
        mode = check_choice("MODEL.VLM_SELECTOR.MODE", options.MODE, ("auto", "dialogue", "yes_no"))
        model: ServedVlm | LocalVlm
        if options.BASE_URL:
            limits = options.TIMEOUT, options.RETRIES
            model = ServedVlm(options.BASE_URL, options.MODEL, options.REQUEST, *limits)
        else:
            model = LocalVlm(options.MODEL, cfg.MODEL.RUNTIME)
        if mode == "auto":
            mode = "yes_no" if isinstance(model, LocalVlm) and model.is_small else "dialogue"
        return {
            "first": EvidenceSelector(cfg, embedding_dim=embedding_dim),
            "model": model,
            "sam": Sam2.shared(**Sam2.arguments(cfg)),
            "mode": mode,
            "candidates": options.CANDIDATES,
            "frames": options.FRAMES,
            "rounds": options.ROUNDS,
            "convention": convention_of(options.COORDINATES, options.MODEL),
            "checks": options.CHECK,
            "fps": Sam2Renderer.from_config(cfg)["fps"],
            "max_failures": options.MAX_FAILURES,
            "concurrency": options.CONCURRENCY,
            "dialogue_dir": options.DIALOGUE_DIR,
            "cache": result_cache(cfg),
        }

    @property
    def points(self) -> bool:
        return self.mode == "dialogue" and self.convention is not None

    def start(self) -> None:
        if not self._has_started:
            count = 2 * self.frames + CHECKED_FRAMES if self.mode == "dialogue" else 1
            self.model.check([blank_frame()] * count, self.mode == "yes_no")
            self._has_started = True

    @torch.no_grad()
    def revise(
        self,
        drafts: Sequence[Draft],
        clip: Clip,
        renderer: Renderer | None,
        progress: StageProgress,
    ) -> Revision:
        tracks = drafts[0].tracks.to("cpu")
        video, drawer = Overview(Pictures(self.sam, clip), clip, tracks, self.frames), None
        if renderer:
            ids = (each + 1 for draft in drafts for each in draft.tracks.ids.tolist())
            footage = Footage.of(self.sam, clip, tracks)
            drawer = Drawer(footage, self.fps, renderer, max([_FIRST_NEW_ID, *ids]), progress)
        distinct, done = {each.sentence: each for each in drafts}, list[Draft]()
        senders, faults = ThreadPoolExecutor(self.concurrency), dict[str, str]()

        def answer(draft: Draft) -> Turns[Draft]:
            chat = Chat(self.model, self.cache, senders)
            done.append(revised := (yield from self._answer(chat, video, drawer, draft, faults)))
            progress("Asking", len(done), len(distinct))
            return revised

        progress("Asking", 0, len(distinct))
        try:
            answers = {each.sentence: each for each in take_turns(map(answer, distinct.values()))}
        finally:
            senders.shutdown(cancel_futures=True)
        for sentence in (each for each in distinct if each in faults):
            self._count(sentence, faults[sentence])
        revised = []
        for each in drafts:
            revised.append(own := answers[each.sentence])
            # A sentence that was given twice is paid for once.
            usage = {"fallbacks": own.selection.usage["fallbacks"]}
            answers[each.sentence] = replace(own, selection=replace(own.selection, usage=usage))
        return Revision(revised, drawer.masks if drawer else {})

    def _answer(
        self,
        chat: Chat,
        video: Overview,
        drawer: Drawer | None,
        draft: Draft,
        faults: dict[str, str],
    ) -> Turns[Draft]:
        """Args: faults: gets the sentence's, or an empty one, if the model was asked."""
        first, own = draft.selection, replace(draft, tracks=draft.tracks.to("cpu"))
        try:
            if len(first.chosen) > MAX_OBJECTS:
                answer = _Answer(own.tracks, first.chosen, first.reasons)
            elif self.mode == "dialogue":
                answer = yield from self._discuss(chat, video, drawer, own)
            else:
                answer = yield from self._poll(chat, video, own)
        except Refused as error:
            reasons = (f"The model was asked in vain: {error}", *first.reasons)
            answer = _Answer(own.tracks, first.chosen, reasons, str(error))
        if self.dialogue_dir and chat.messages:
            words = "-".join(re.findall(r"[a-z0-9]+", draft.sentence.lower()))[:60]
            name = f"{words}-{digest(draft.sentence)[:6]}"
            chat.save(Path(self.dialogue_dir).expanduser() / video.name / name)
        if chat.messages:
            faults[draft.sentence] = answer.fault
        # What changes sides lands just past the threshold.
        chosen, threshold = answer.chosen, self.first.threshold
        scores = torch.nn.functional.pad(first.scores, (0, len(answer.tracks) - len(own.tracks)))
        scores[list(set(chosen) - set(first.chosen))] = (1 + threshold) / 2
        scores[list(set(first.chosen) - set(chosen))] = 0.9 * threshold
        outcome = {"fallbacks": int(bool(answer.fault)), "changed": int(chosen != first.chosen)}
        selection = Selection(scores, chosen, answer.reasons, usage={**chat.usage, **outcome})
        tracks = draft.tracks if answer.tracks is own.tracks else answer.tracks.to(scores.device)
        return Draft(tracks, draft.sentence, selection)

    def _count(self, sentence: str, fault: str) -> None:
        """Stops a run whose replies keep failing, through however many videos."""
        self._failures = self._failures + 1 if fault else 0
        if fault:
            logger.warning("the model's reply about %r is not used: %s", sentence, fault)
        if 0 < self.max_failures <= self._failures:
            self._failures = 0
            raise ModelError(
                f"the model failed on {self.max_failures} sentences in a row, so the run stops "
                f"(MODEL.VLM_SELECTOR.MAX_FAILURES). On the last, {fault}"
            )

    def _shortlist(self, draft: Draft, behind: float) -> tuple[list[int], np.ndarray]:
        """Returns: rows, the likeliest first, and all rows' log-odds."""
        first = draft.selection
        assert first.log_odds is not None
        odds, chosen = first.log_odds.numpy().copy(), list(first.chosen)
        # It also counts and orders, so what it chose need not be what it likes best.
        rest = np.delete(odds, chosen).max(initial=-np.inf)
        odds[chosen] = np.maximum(odds[chosen], rest + _HEAD_START)
        least = (odds[chosen].min() if chosen else rest) - behind
        rows: list[int] = []
        for row in np.argsort(-odds, kind="stable").tolist():
            if odds[row] < least or len(rows) == len(chosen) + self.candidates:
                break
            if row in chosen or not is_fragment(draft.tracks, row, rows):
                rows.append(row)
        return rows, odds

    def _discuss(
        self, chat: Chat, video: Overview, drawer: Drawer | None, draft: Draft
    ) -> Turns[_Answer]:
        """Without a drawer, the model can only choose whole tracks, and sees no result."""
        tracks, ids = draft.tracks, draft.tracks.ids.tolist()
        rows = sorted(self._shortlist(draft, _FAR_BEHIND)[0])  # Their order gives nothing away.
        convention = self.convention if drawer else None
        if not (rows or convention):
            return _Answer(tracks, draft.selection.chosen, draft.selection.reasons)
        dialogue = Dialogue(chat, video, tracks, convention)
        candidates = {ids[row]: narrate(tracks, row, self.first.motion) for row in rows}
        likeliest = {ids[row] for row in draft.selection.chosen}
        verdict = yield from dialogue.discuss(draft.sentence, candidates, likeliest, self.rounds)
        reasons, fault = [f"The model says: {verdict.reason or 'nothing of why.'}"], ""

        def drawn(verdict: Verdict) -> dict[int, Target]:
            kept = (Target(range(len(video.clip)), x) for x in sorted(verdict.doubted & likeliest))
            targets = [*verdict.targets, *kept]
            if drawer:
                return drawer.draw(tracks, targets)
            return {each.number: each for each in targets if each.number is not None}

        objects = drawn(verdict)
        if drawer and objects and self.checks:
            try:
                second = yield from dialogue.check({each: drawer.masks[each] for each in objects})
                if not second.confirms and (corrected := drawn(second)).keys() != objects.keys():
                    objects, verdict = corrected, second
                    reasons.append(f"It corrected what was drawn. {second.reason}".strip())
            except Refused as error:
                fault = str(error)
                reasons.append(f"It was asked in vain to check what was drawn: {error}")
        if verdict.doubted:
            listed = ", ".join(map(str, sorted(verdict.doubted)))
            reasons.append(f"It stayed in doubt of {listed}, so the other evidence decided there.")
        new = [
            drawn_track(tracks, each, drawer.masks[each], self._label(draft, target))
            for each, target in objects.items()
            if drawer and each not in ids and drawer.masks[each].frames
        ]
        tracks = joined(tracks, Tracks.cat(new)) if new else tracks
        chosen = (row for row, each in enumerate(tracks.ids.tolist()) if each in objects)
        return _Answer(tracks, tuple(chosen), tuple(reasons), fault)

    def _label(self, draft: Draft, target: Target) -> str:
        """Its track's class, or the sentence's noun. No word of a reply becomes a label."""
        if target.number is not None and draft.tracks.labels:
            return draft.tracks.labels[draft.tracks.ids.tolist().index(target.number)]
        nouns = {each.noun for each in self.first.read(draft.sentence).subjects}
        return (nouns.pop() if len(nouns) == 1 else "") or "object"

    def _poll(self, chat: Chat, video: Overview, draft: Draft) -> Turns[_Answer]:
        """A small model's odds compare within a sentence only: it says which, but not how many."""
        tracks, first = draft.tracks, draft.selection
        rows, odds = self._shortlist(draft, _BEHIND)
        if not 0 < len(first.chosen) < len(rows):
            return _Answer(tracks, first.chosen, first.reasons)
        question, answers = _QUESTION.format(sentence=quoted(draft.sentence)), {}
        for row in rows:
            picture = video.pictures.sheet(tracks, row, GLANCE)
            answers[row] = yield from chat.yes_or_no([picture.jpeg, question])
        ranked = sorted(rows, key=lambda row: -odds[row] - self.weight * answers[row])
        chosen = tuple(sorted(ranked[: len(first.chosen)]))
        listed = ", ".join(f"{int(tracks.ids[row])}: {answers[row]:+.1f}" for row in ranked)
        verb = "agrees" if chosen == first.chosen else "changed the choice"
        said = f"The model {verb}. Its log-odds of yes, by id: {listed}."
        return _Answer(
            tracks, chosen, (*first.reasons, said) if chosen == first.chosen else (said,)
        )
