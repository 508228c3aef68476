"""The default selector makes a shortlist, and a vision-language model chooses from it."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable

from mevis_ext.common.cache import Cache, digest, result_cache
from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice
from mevis_ext.common.progress import StageProgress, begin_stage
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.motion.trajectory import trajectories_of
from mevis_ext.modeling.selectors.ranking import EvidenceSelector
from mevis_ext.modeling.selectors.vlm import dialogue
from mevis_ext.modeling.selectors.vlm.chat import Chat, Refused, Vlm, quoted
from mevis_ext.modeling.selectors.vlm.local import LocalVlm
from mevis_ext.modeling.selectors.vlm.narration import narrate
from mevis_ext.modeling.selectors.vlm.overview import Overview
from mevis_ext.modeling.selectors.vlm.pictures import (
    CLOSER,
    GLANCE,
    LOOK,
    Pictures,
    in_view,
)
from mevis_ext.modeling.selectors.vlm.server import ServedVlm
from mevis_ext.modeling.stages import SELECTOR_REGISTRY, Draft, Reviewer, Selection
from mevis_ext.structures import Clip

logger = logging.getLogger(__name__)

_MAX_CHOSEN = 16
# How many log-odds behind the best a candidate may be, in a dialogue and for a yes or no.
_FAR_BEHIND = 9.0
_BEHIND = 2.5
_HEAD_START = 0.5  # Of what the evidence chose.
_QUESTION = "Is the object outlined in red {sentence}? Answer yes or no."


@SELECTOR_REGISTRY.register()
class VlmSelector(Reviewer):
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
        frames: int = 8,
        rounds: int = 2,
        concurrency: int = 4,
        dialogue_dir: str = "",
        cache: Cache | None = None,
        weight: float = 1.0,
    ) -> None:
        """Args: weight: of a yes or no beside the other evidence. The rest are config keys."""
        super().__init__()
        counts = {"CANDIDATES": candidates, "FRAMES": frames, "CONCURRENCY": concurrency}
        for key, value in (counts | {"ROUNDS": rounds}).items():
            if value < (least := int(key in counts)):
                raise InputError(f"MODEL.VLM_SELECTOR.{key} is {value}; the least is {least}.")
        self.first, self.model, self.sam, self.cache = first, model, sam, cache
        self.mode = check_choice("MODEL.VLM_SELECTOR.MODE", mode, ("dialogue", "yes_no"))
        self.candidates, self.frames, self.rounds = candidates, frames, rounds
        self.concurrency, self.dialogue_dir, self.weight = concurrency, dialogue_dir, weight

    @classmethod
    def from_config(cls, cfg: CfgNode, embedding_dim: int = 0) -> dict[str, Any]:
        options = cfg.MODEL.VLM_SELECTOR
        mode = check_choice("MODEL.VLM_SELECTOR.MODE", options.MODE, ("auto", "dialogue", "yes_no"))
        model: ServedVlm | LocalVlm
        if options.BASE_URL:
            limits = options.TIMEOUT, options.RETRIES
            model = ServedVlm(options.BASE_URL, options.MODEL, options.REQUEST, *limits)
            model.check()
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
            "concurrency": options.CONCURRENCY,
            "dialogue_dir": options.DIALOGUE_DIR,
            "cache": result_cache(cfg),
        }

    def review(
        self, drafts: Sequence[Draft], clip: Clip | None, progress: StageProgress
    ) -> list[Selection]:
        if clip is None or not drafts:
            return [each.selection for each in drafts]
        advance = begin_stage(progress, len(drafts), "Asking")
        video = Overview(Pictures(self.sam, clip), clip, drafts[0].tracks.to("cpu"), self.frames)
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            distinct = {each.sentence: each for each in drafts}
            jobs = {text: pool.submit(self._answer, video, x) for text, x in distinct.items()}
            for job in as_completed(jobs.values()):
                job.result()
                advance(1)
        finally:
            pool.shutdown(cancel_futures=True)
        advance(len(drafts) - len(jobs))
        answers = [jobs[each.sentence].result() for each in drafts]
        # A sentence that was given twice is paid for once.
        return [
            each if distinct[draft.sentence] is draft else replace(each, usage={})
            for draft, each in zip(drafts, answers, strict=True)
        ]

    @torch.no_grad()
    def _answer(self, video: Overview, draft: Draft) -> Selection:
        chat, first = Chat(self.model, self.cache), draft.selection
        ask = self._discuss if self.mode == "dialogue" else self._poll
        try:
            chosen, reasons = ask(chat, video, replace(draft, tracks=draft.tracks.to("cpu")))
        except Refused as error:
            logger.warning("the model's answer to %r is not used: %s", draft.sentence, error)
            chat.usage["fallbacks"] += 1
            chosen = first.chosen
            reasons = (f"The model was asked in vain: {error}", *first.reasons)
        chat.usage["changed"] += chosen != first.chosen
        if self.dialogue_dir and chat.messages:
            words = "-".join(re.findall(r"[a-z0-9]+", draft.sentence.lower()))[:60]
            name = f"{words}-{digest(draft.sentence)[:6]}"
            chat.save(Path(self.dialogue_dir).expanduser() / video.name / name)
        # What changes sides lands just past the threshold.
        scores, threshold = first.scores.clone(), self.first.threshold
        scores[list(set(chosen) - set(first.chosen))] = (1 + threshold) / 2
        scores[list(set(first.chosen) - set(chosen))] = 0.9 * threshold
        return Selection(scores, chosen, reasons, usage=dict(chat.usage))

    def _shortlist(self, draft: Draft, behind: float) -> tuple[list[int], np.ndarray]:
        """Returns: rows, the likeliest first, and all rows' log-odds."""
        first = draft.selection
        assert first.log_odds is not None
        odds, chosen = first.log_odds.numpy().copy(), list(first.chosen)
        # It also counts and orders, so what it chose need not be what it likes best.
        rest = np.delete(odds, chosen).max(initial=-np.inf)
        odds[chosen] = np.maximum(odds[chosen], rest + _HEAD_START)
        least = (odds[chosen].min() if chosen else rest) - behind
        is_near = (odds >= least) & in_view(draft.tracks).any(1)
        ranked = [row for row in np.argsort(-odds, kind="stable").tolist() if is_near[row]]
        return ranked[: len(chosen) + self.candidates], odds

    def _discuss(
        self, chat: Chat, video: Overview, draft: Draft
    ) -> tuple[tuple[int, ...], tuple[str, ...]]:
        tracks, first = draft.tracks, draft.selection
        rows, _ = self._shortlist(draft, _FAR_BEHIND)
        if not rows or len(first.chosen) > _MAX_CHOSEN:
            return first.chosen, first.reasons
        rows = sorted(rows, key=lambda row: int(tracks.ids[row]))  # Their order gives nothing away.
        row_of = {track_id: row for row, track_id in enumerate(tracks.ids.tolist())}
        parts = video.frames_of(tracks[[r for r in rows if int(tracks.ids[r]) not in video.ids]])
        for row, trajectory in zip(rows, trajectories_of(tracks[rows]), strict=True):
            assert trajectory is not None
            parts.append(
                f"Candidate {int(tracks.ids[row])}. {narrate(trajectory, self.first.motion)}"
            )
            parts.append(video.pictures.sheet(tracks, row, LOOK, video.shown))
        verdict = dialogue.discuss(
            chat,
            draft.sentence,
            video.opening(),
            parts,
            lambda each: [f"Candidate {each}:", video.pictures.sheet(tracks, row_of[each], CLOSER)],
            {*video.ids, *tracks.ids[rows].tolist()},
            tracks.ids[list(first.chosen)].tolist(),
            self.rounds,
        )
        chosen = {row_of[each] for each in verdict.accepted}
        reasons = [f"The model says: {verdict.reason or 'nothing of why.'}"]
        if verdict.doubted:
            chosen |= {row_of[each] for each in verdict.doubted} & set(first.chosen)
            listed = ", ".join(map(str, sorted(verdict.doubted)))
            reasons.append(f"It stayed in doubt of {listed}, so the other evidence decided there.")
        return tuple(sorted(chosen)), tuple(reasons)

    def _poll(
        self, chat: Chat, video: Overview, draft: Draft
    ) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """A small model's odds compare within a sentence only: it says which, but not how many."""
        tracks, first = draft.tracks, draft.selection
        rows, odds = self._shortlist(draft, _BEHIND)
        if not 0 < len(first.chosen) < len(rows) or len(first.chosen) > _MAX_CHOSEN:
            return first.chosen, first.reasons
        question, answers = _QUESTION.format(sentence=quoted(draft.sentence)), {}
        for row in rows:
            yes = chat.yes_or_no([video.pictures.sheet(tracks, row, GLANCE), question])
            if yes is None:
                raise Refused("it answered neither yes nor no.")
            answers[row] = yes
        ranked = sorted(rows, key=lambda row: -odds[row] - self.weight * answers[row])
        chosen = tuple(sorted(ranked[: len(first.chosen)]))
        listed = ", ".join(f"{int(tracks.ids[row])}: {answers[row]:+.1f}" for row in ranked)
        verb = "agrees" if chosen == first.chosen else "changed the choice"
        said = f"The model {verb}. Its log-odds of yes, by id: {listed}."
        return chosen, (*first.reasons, said) if chosen == first.chosen else (said,)
