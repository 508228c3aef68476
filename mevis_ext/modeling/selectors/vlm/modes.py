"""The two ways to ask about one sentence: in a dialogue, or for a yes or no on each candidate."""

from dataclasses import dataclass

import numpy as np

from mevis_ext.modeling.meta_arch import joined
from mevis_ext.modeling.revision import drawn_track
from mevis_ext.modeling.selectors.ranking import EvidenceSelector
from mevis_ext.modeling.selectors.vlm.chat import Chat, Refused, Turns, quoted
from mevis_ext.modeling.selectors.vlm.coordinates import Convention
from mevis_ext.modeling.selectors.vlm.dialogue import Dialogue
from mevis_ext.modeling.selectors.vlm.drawing import Drawer
from mevis_ext.modeling.selectors.vlm.narration import narrate
from mevis_ext.modeling.selectors.vlm.overview import Overview
from mevis_ext.modeling.selectors.vlm.pictures import GLANCE
from mevis_ext.modeling.selectors.vlm.soundness import is_fragment
from mevis_ext.modeling.selectors.vlm.verdict import Target, Verdict
from mevis_ext.modeling.stages import Draft
from mevis_ext.structures import Tracks

# How many log-odds behind the best a candidate may be, in a dialogue and for a yes or no.
_FAR_BEHIND = 9.0
_BEHIND = 2.5
_HEAD_START = 0.5  # In log-odds, of what the first selector chose.
_QUESTION = "Is the object outlined in red {sentence}? Answer yes or no."


@dataclass(frozen=True)
class VlmAnswer:
    """What the model made of a draft.

    Attributes:
        tracks: The draft's, and then any new ones.
        fault: Why a reply was not used.
    """

    tracks: Tracks
    chosen: tuple[int, ...]
    reasons: tuple[str, ...]
    fault: str = ""


def discuss(
    chat: Chat,
    video: Overview,
    drawer: Drawer | None,
    draft: Draft,
    *,
    first: EvidenceSelector,
    convention: Convention | None,
    candidates: int,
    rounds: int,
    checks: bool,
) -> Turns[VlmAnswer]:
    """Without a drawer, the model can only choose whole tracks, and sees no result."""
    tracks, ids = draft.tracks, draft.tracks.ids.tolist()
    rows = sorted(_shortlist(draft, _FAR_BEHIND, candidates)[0])  # The order gives no hint.
    convention = convention if drawer else None
    if not (rows or convention):
        return VlmAnswer(tracks, draft.selection.chosen, draft.selection.reasons)
    dialogue = Dialogue(chat, video, tracks, convention)
    motions = {ids[row]: narrate(tracks, row, first.motion) for row in rows}
    likeliest = {ids[row] for row in draft.selection.chosen}
    verdict = yield from dialogue.discuss(draft.sentence, motions, likeliest, rounds)
    reasons, fault = [f"The model says: {verdict.reason or 'nothing of why.'}"], ""

    def drawn(verdict: Verdict) -> dict[int, Target]:
        kept = (Target(range(len(video.clip)), x) for x in sorted(verdict.doubted & likeliest))
        targets = [*verdict.targets, *kept]
        if drawer:
            return drawer.draw(tracks, targets)
        return {each.number: each for each in targets if each.number is not None}

    objects = drawn(verdict)
    if drawer and objects and checks:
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
        drawn_track(tracks, each, drawer.masks[each], _label(draft, target, first))
        for each, target in objects.items()
        if drawer and each not in ids and drawer.masks[each].frames
    ]
    tracks = joined(tracks, Tracks.cat(new)) if new else tracks
    chosen = (row for row, each in enumerate(tracks.ids.tolist()) if each in objects)
    return VlmAnswer(tracks, tuple(chosen), tuple(reasons), fault)


def poll(chat: Chat, video: Overview, draft: Draft, candidates: int) -> Turns[VlmAnswer]:
    """A small model's odds compare within a sentence only: it says which, but not how many."""
    tracks, first = draft.tracks, draft.selection
    rows, odds = _shortlist(draft, _BEHIND, candidates)
    if not 0 < len(first.chosen) < len(rows):
        return VlmAnswer(tracks, first.chosen, first.reasons)
    question, answers = _QUESTION.format(sentence=quoted(draft.sentence)), {}
    for row in rows:
        picture = video.pictures.sheet(tracks, row, GLANCE)
        answers[row] = yield from chat.yes_or_no([picture.jpeg, question])
    ranked = sorted(rows, key=lambda row: -odds[row] - answers[row])
    chosen = tuple(sorted(ranked[: len(first.chosen)]))
    listed = ", ".join(f"{int(tracks.ids[row])}: {answers[row]:+.1f}" for row in ranked)
    verb = "agrees" if chosen == first.chosen else "changed the choice"
    said = f"The model {verb}. Its log-odds of yes, by id: {listed}."
    return VlmAnswer(tracks, chosen, (*first.reasons, said) if chosen == first.chosen else (said,))


def _shortlist(draft: Draft, behind: float, candidates: int) -> tuple[list[int], np.ndarray]:
    """Returns: rows, the likeliest first, and all rows' log-odds."""
    first = draft.selection
    assert first.log_odds is not None
    odds, chosen = first.log_odds.numpy().copy(), list(first.chosen)
    # Its choice also follows counts and orders, so it need not have the highest log-odds.
    rest = np.delete(odds, chosen).max(initial=-np.inf)
    odds[chosen] = np.maximum(odds[chosen], rest + _HEAD_START)
    least = (odds[chosen].min() if chosen else rest) - behind
    rows: list[int] = []
    for row in np.argsort(-odds, kind="stable").tolist():
        if odds[row] < least or len(rows) == len(chosen) + candidates:
            break
        if row in chosen or not is_fragment(draft.tracks, row, rows):
            rows.append(row)
    return rows, odds


def _label(draft: Draft, target: Target, first: EvidenceSelector) -> str:
    """Its track's class, or the sentence's noun. No word of a reply becomes a label."""
    if target.number is not None and draft.tracks.labels:
        return draft.tracks.labels[draft.tracks.ids.tolist().index(target.number)]
    nouns = {each.noun for each in first.read(draft.sentence).subjects}
    return (nouns.pop() if len(nouns) == 1 else "") or "object"
