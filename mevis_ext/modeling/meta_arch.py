"""The meta-architecture: a tracker, a selector and a renderer."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn

from mevis_ext.common.errors import InputError
from mevis_ext.common.options import check_choice, registered
from mevis_ext.common.progress import Progress, StageProgress, begin_stage, no_progress
from mevis_ext.data.frames import clip_of
from mevis_ext.data.mapper import with_tokens
from mevis_ext.language.tokens import Tokenized
from mevis_ext.modeling.prediction import VideoPrediction
from mevis_ext.modeling.revision import RevisedRenderer, Reviser
from mevis_ext.modeling.stages import (
    RENDERER_REGISTRY,
    SELECTOR_REGISTRY,
    TRACKER_REGISTRY,
    Draft,
    Renderer,
    Reviewer,
    Selection,
    Selector,
    Supervision,
    Tracker,
    Wanted,
    ask,
)
from mevis_ext.modeling.track_cache import TrackCache
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.results import ReviewItem

_KEEP_BEST = ("auto", "always", "never")
_NO_PARTS = "{} does not look for parts, such as faces: use the config zero_shot"
_NOT_REVISED = "Each owner was searched for this part, so the vision-language model was not asked."


@META_ARCH_REGISTRY.register()
class ReferringSegmenter(nn.Module):
    """Tracks a video once, chooses among the tracks for each sentence, and draws the chosen."""

    _anchor: Tensor

    @configurable
    def __init__(
        self,
        *,
        tracker: Tracker,
        selector: Selector,
        renderer: Renderer,
        cache: TrackCache | None = None,
        freeze_tracker: bool = False,
        keep_best: str = "auto",
    ) -> None:
        """
        Args:
            keep_best: Whether a sentence gets its best track even when none fits: "always",
                "never", or "auto" to do so where the caller knows that it has a target.
        """
        super().__init__()
        _check_fit(tracker, type(selector), type(renderer))
        self.tracker, self.selector, self.renderer = tracker, selector, renderer
        self.cache = cache
        self.freeze_tracker = freeze_tracker
        self.keep_best = check_choice("MODEL.SELECTOR.KEEP_BEST", keep_best, _KEEP_BEST)
        if freeze_tracker:
            tracker.requires_grad_(False)
        self.register_buffer("_anchor", torch.empty(0), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        check_choice("INPUT.FORMAT", cfg.INPUT.FORMAT, ["RGB"])
        model = cfg.MODEL
        tracker_type = registered(TRACKER_REGISTRY, "MODEL.TRACKER.NAME", model.TRACKER.NAME)
        selector_type = registered(SELECTOR_REGISTRY, "MODEL.SELECTOR.NAME", model.SELECTOR.NAME)
        renderer_type = registered(RENDERER_REGISTRY, "MODEL.RENDERER.NAME", model.RENDERER.NAME)
        tracker = tracker_type(cfg)
        _check_fit(tracker, selector_type, renderer_type)  # Before their models are downloaded.
        caches = model.TRACKER.CACHE or model.TRACKER.FROZEN
        return {
            "tracker": tracker,
            "selector": selector_type(cfg, embedding_dim=tracker.embedding_dim),
            "renderer": renderer_type(cfg),
            "cache": TrackCache(model.TRACKER.CACHE_DIR) if caches else None,
            "freeze_tracker": model.TRACKER.FROZEN,
            "keep_best": model.SELECTOR.KEEP_BEST,
        }

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    @property
    def first_selector(self) -> Any:
        """The one that makes the drafts."""
        return self.selector.first if isinstance(self.selector, Reviewer) else self.selector

    def start(self) -> None:
        """Raises now what would stop it on every video, such as a server that refuses."""
        if isinstance(self.selector, Reviser):
            self.selector.start()

    def train(self, mode: bool = True) -> "ReferringSegmenter":
        super().train(mode)
        self.tracker.train(mode and not self.freeze_tracker)
        return self

    def forward(
        self, batched_inputs: list[dict[str, Any]]
    ) -> dict[str, Tensor] | list[VideoPrediction]:
        """
        Args:
            batched_inputs: The mapper's outputs. With a frozen tracker, training reads only
                the key `supervision`, and for a ranker that learns the first one's `tables`.

        Returns:
            The losses in training, else one prediction for each input.
        """
        if not self.training:
            return [self._predict(record) for record in batched_inputs]
        if self.freeze_tracker:
            losses = self.selector.losses([record["supervision"] for record in batched_inputs])
            if tables := batched_inputs[0].get("tables"):
                losses |= self.first_selector.ranker_losses(tables)
            return losses
        scenes = [record["scene"] for record in batched_inputs]
        images = [torch.stack(record["image"]) for record in batched_inputs]
        losses, all_tracks = self.tracker.losses(images, scenes)
        clips = [
            Supervision(
                tracks,
                _sentences_of(record),
                nn.functional.pad(scene.targets, (0, len(tracks) - len(scene.object_ids))),
                _training_clip(frames, scene.times),
            )
            for tracks, scene, frames, record in zip(
                all_tracks, scenes, images, batched_inputs, strict=True
            )
        ]
        return losses | self.selector.losses(clips)

    @torch.no_grad()
    def track(
        self, clip: Clip, sentences: Sequence[str], progress: Progress = no_progress
    ) -> Tracks:
        """The clip's tracks, from the cache if there is one and it has them."""
        if self.cache is None:
            return self.tracker.track(clip, sentences, progress)
        return self.cache.track(self.tracker, clip, sentences, progress).to(self.device)

    @torch.no_grad()
    def segment(
        self,
        clip: Clip,
        sentences: Sequence[str],
        has_target: bool = False,
        progress: StageProgress = no_progress,
    ) -> VideoPrediction:
        """
        Args:
            has_target: Every sentence is known to name something.
            progress: Follows the tracker and the selector. Masks are drawn as they are read.
        """
        self.start()
        tracks = self.track(clip, sentences, begin_stage(progress, len(clip)))
        keeps_best = self.keep_best == "always" or (self.keep_best == "auto" and has_target)
        drafts = self.draft(clip, tracks, sentences, progress)
        drafts, renderer = self._reviewed(clip, drafts, progress)
        answers = [
            (each.tracks, _with_best_track(each.selection) if keeps_best else each.selection)
            for each in drafts
        ]
        every = tracks
        for own, _ in answers:  # What a search found stays even if unchosen, as reasons name it.
            every = joined(every, own) if own is not tracks else every
        selections = [
            each if every is own else _reindexed(every, own, each) for own, each in answers
        ]
        return VideoPrediction(clip, every, selections, renderer)

    @torch.no_grad()
    def draft(
        self,
        clip: Clip,
        tracks: Tracks,
        sentences: Sequence[str],
        progress: StageProgress = no_progress,
    ) -> list[Draft]:
        """The answers before any review, with whatever had to be searched for."""
        selections = ask(self.first_selector, tracks, sentences, clip, progress)
        # Each sentence sees only what was found for it, so that no answer depends on another.
        drafts = (Draft(tracks, *each) for each in zip(sentences, selections, strict=True))
        return [self._searched(clip, each, progress) for each in drafts]

    def _searched(self, clip: Clip, draft: Draft, progress: StageProgress) -> Draft:
        """Selects again after each search. Parts come first, as they may leave nothing wanted."""
        tracks, limits = draft.tracks, list[str | None]()
        for are_parts in (True, False):
            own = draft.tracks
            for wanted in (x for x in self._wanted(draft.selection) if bool(x.part) == are_parts):
                if wanted.part and type(self.tracker).search is Tracker.search:
                    limits.append(_NO_PARTS.format(type(self.tracker).__name__))
                if found := self.tracker.search(clip, tracks, wanted, progress):
                    own = joined(own, found.to(self.device))
                    limits += found.limit if found.has("limit") else ()
            if own is not draft.tracks:
                (selection,) = ask(self.first_selector, own, [draft.sentence], clip, progress)
                draft = Draft(own, draft.sentence, selection)
        return _with_limits(draft, limits, clip)

    def _wanted(self, selection: Selection) -> Sequence[Wanted]:
        """A reviser that points needs a search only for faces and plates, which get outlines."""
        if isinstance(self.selector, Reviser) and self.selector.points and not _is_final(selection):
            return [each for each in selection.wanted if each.part and each.part.outline]
        return selection.wanted

    def _reviewed(
        self, clip: Clip, drafts: list[Draft], progress: StageProgress
    ) -> tuple[list[Draft], Renderer]:
        """The final answers, and the renderer for them."""
        selector, renderer = self.selector, self.renderer
        due = {at: each for at, each in enumerate(drafts) if not _is_final(each.selection)}
        if isinstance(selector, Reviser):  # The note stays on those that are not replaced below.
            drafts = [_with_reason(each, _NOT_REVISED) for each in drafts]
        if due and isinstance(selector, Reviewer):
            revision = selector.revise(list(due.values()), clip, renderer, progress)
            revised = dict(zip(due, revision.drafts, strict=True))
            drafts = [revised.get(at, each) for at, each in enumerate(drafts)]
            renderer = RevisedRenderer(renderer, revision.masks) if revision.masks else renderer
        return drafts, renderer

    def _predict(self, record: dict[str, Any]) -> VideoPrediction:
        sentences = record.get("sentences") or [with_tokens(record["sentence"], record)]
        return self.segment(clip_of(record), sentences, record.get("has_target", False))


def _is_final(selection: Selection) -> bool:
    """Whether it asks for several parts, of which a reviewer's few frames would miss some."""
    return any(each.part and not each.is_one for each in selection.wanted)


def _with_reason(draft: Draft, reason: str) -> Draft:
    reasons = (*draft.selection.reasons, reason)
    return replace(draft, selection=replace(draft.selection, reasons=reasons))


def _with_limits(draft: Draft, limits: Sequence[str | None], clip: Clip) -> Draft:
    """Lists each reason why a search may have left objects out, once, for the whole clip."""
    distinct = dict.fromkeys(filter(None, limits))
    items = (ReviewItem(clip.times[0], clip.times[-1], each) for each in distinct)
    review = (*items, *draft.selection.review)
    return replace(draft, selection=replace(draft.selection, review=review))


def _sentences_of(record: dict[str, Any]) -> list[str]:
    scene = record["scene"]
    own, *others = map(Tokenized.of, scene.sentences, scene.tokens, scene.token_mask)
    return [with_tokens(own, record), *others]


def _training_clip(images: Tensor, times: Tensor) -> Clip:
    order = times.argsort(stable=True).tolist()  # As its tracks: the mapper may have shuffled them.
    return Clip(
        images=[images[frame] for frame in order],
        times=times[order].tolist(),
        size=(images.shape[2], images.shape[3]),
        digest=lambda: hashlib.sha256(images[order].numpy().data).hexdigest(),
    )


def joined(tracks: Tracks, more: Tracks) -> Tracks:
    """With those of `more` whose ids are new."""
    new = more[~torch.isin(more.ids, tracks.ids)]
    if not len(new):
        return tracks
    if new.masks and any(map(new.masks.frames, new.ids.tolist())):
        return Tracks.cat([tracks, new])
    # `cat` would copy every mask, and SAM 3's are of the video's size.
    bare = [each.with_fields(masks=None) for each in (tracks, new)]
    return Tracks.cat(bare).with_fields(masks=tracks.masks)


def _reindexed(tracks: Tracks, own: Tracks, selection: Selection) -> Selection:
    """A selection among the tracks `own`, as one among `tracks`, which hold all that it chose."""
    rows = {track_id: row for row, track_id in enumerate(tracks.ids.tolist())}
    places = torch.tensor([rows.get(each, -1) for each in own.ids.tolist()], dtype=torch.int64)
    scores = torch.zeros(len(tracks))
    scores[places[places >= 0]] = selection.scores.float().cpu()[places >= 0]
    chosen = sorted(places[list(selection.chosen)].tolist())
    labels = {int(places[row]): own.labels[row] for row in selection.chosen if own.labels}
    return replace(selection, scores=scores, chosen=tuple(chosen), log_odds=None, labels=labels)


def _with_best_track(selection: Selection) -> Selection:
    if selection.chosen or len(selection.scores) == 0:
        return selection
    reason = "No track fits well; the best is kept, as the sentence must name something."
    best = int(selection.scores.argmax())
    return replace(selection, chosen=(best,), reasons=(*selection.reasons, reason))


def _check_fit(tracker: Tracker, *stages: type[Selector] | type[Renderer]) -> None:
    for stage in stages:
        if missing := stage.needs - tracker.provides:
            raise InputError(
                f"{stage.__name__} needs tracks with {' and '.join(sorted(missing))}, "
                f"which {type(tracker).__name__} does not give."
            )
