"""The default selector makes a shortlist, and a vision-language model chooses from it or points."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.common.cache import Cache, digest, result_cache
from mevis_ext.common.errors import InputError, ModelError
from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.propagation.footage import Footage
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.revision import Reviser
from mevis_ext.modeling.selectors.ranking import EvidenceSelector
from mevis_ext.modeling.selectors.vlm.chat import Chat, Refused, Turns, Vlm, take_turns
from mevis_ext.modeling.selectors.vlm.coordinates import CONVENTIONS, Convention, convention_of
from mevis_ext.modeling.selectors.vlm.dialogue import CHECKED_FRAMES
from mevis_ext.modeling.selectors.vlm.drawing import Drawer
from mevis_ext.modeling.selectors.vlm.local import LocalVlm
from mevis_ext.modeling.selectors.vlm.modes import VlmAnswer, discuss, poll
from mevis_ext.modeling.selectors.vlm.overview import Overview
from mevis_ext.modeling.selectors.vlm.pictures import Pictures, blank_frame
from mevis_ext.modeling.selectors.vlm.server import ServedVlm
from mevis_ext.modeling.selectors.vlm.verdict import MAX_OBJECTS
from mevis_ext.modeling.stages import SELECTOR_REGISTRY, Draft, Renderer, Revision, Selection
from mevis_ext.structures import Clip

logger = logging.getLogger(__name__)

_FIRST_NEW_ID = 90_001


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
    ) -> None:
        """Most arguments are keys of MODEL.VLM_SELECTOR.

        Args:
            convention: How the model points. None if it may not.
            fps: Of the keyframes on which SAM 2 follows what it points at.
        """
        super().__init__()
        counts = {"CANDIDATES": candidates, "FRAMES": frames, "CONCURRENCY": concurrency}
        for key, value in (counts | {"ROUNDS": rounds, "MAX_FAILURES": max_failures}).items():
            if value < (least := int(key in counts)):
                raise InputError(f"MODEL.VLM_SELECTOR.{key} is {value}; the least is {least}.")
        self.first, self.model, self.sam, self.cache = first, model, sam, cache
        self.mode = check_choice("MODEL.VLM_SELECTOR.MODE", mode, ("dialogue", "yes_no"))
        self.candidates, self.frames, self.rounds = candidates, frames, rounds
        self.concurrency, self.dialogue_dir = concurrency, dialogue_dir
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
                answer = VlmAnswer(own.tracks, first.chosen, first.reasons)
            elif self.mode == "dialogue":
                answer = yield from discuss(
                    chat,
                    video,
                    drawer,
                    own,
                    first=self.first,
                    convention=self.convention,
                    candidates=self.candidates,
                    rounds=self.rounds,
                    checks=self.checks,
                )
            else:
                answer = yield from poll(chat, video, own, self.candidates)
        except Refused as error:
            reasons = (f"The model was asked in vain: {error}", *first.reasons)
            answer = VlmAnswer(own.tracks, first.chosen, reasons, str(error))
        if self.dialogue_dir and chat.messages:
            words = "-".join(re.findall(r"[a-z0-9]+", draft.sentence.lower()))[:60]
            name = f"{words}-{digest(draft.sentence)[:6]}"
            chat.save(Path(self.dialogue_dir).expanduser() / video.name / name)
        if chat.messages:
            faults[draft.sentence] = answer.fault
        # A track that the model added or dropped gets a score on that side of the threshold.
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
