"""Segmenting your own videos from Python."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode

from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.common.text import without_control_codes
from mevis_ext.config.loading import apply_overrides, load_config
from mevis_ext.data.video_input import VideoSource, open_video
from mevis_ext.inference.long_sentences import with_unread_words
from mevis_ext.inference.nouns import nouns_in
from mevis_ext.inference.picking import Picker, checked_picks, no_tracks
from mevis_ext.inference.results import Segmentation, SegmentedFrame
from mevis_ext.modeling import ReferringSegmenter, Selection, VideoPrediction
from mevis_ext.modeling.build import build_model, load_model, needs_weights
from mevis_ext.modeling.encoders.sam2 import Sam2
from mevis_ext.modeling.renderers import Sam2Renderer
from mevis_ext.modeling.renderers.sam2.guided import GuidedRenderer
from mevis_ext.modeling.selectors import RuleSelector
from mevis_ext.structures import Clip, Tracks
from mevis_ext.structures.picks import Mark, Pick

VideoLike = str | Path | VideoSource
Sentences = str | Sequence[str]

_DOUBT = 0.3  # The probability that some track is wrongly chosen, or wrongly left out.
_ADVICE = "This answer is in doubt. A large vision-language model is more often right: see --vlm."


class Predictor:
    """Finds what sentences name in videos.

    Example:
        predictor = Predictor()
        for frame in predictor("clip.mp4", "the car turning left"):
            print(frame.name, frame.masks[0].sum())
    """

    def __init__(
        self,
        config: str | Path | CfgNode | None = None,
        *,
        weights: str | Path | None = None,
        overrides: Sequence[Any] = (),
        quality: str | None = None,
        vlm: str | None = None,
        vlm_url: str | None = None,
    ) -> None:
        """
        Args:
            config: A shipped name, a path or a config. By default the one in `weights`, or
                without those "zero_shot", the pipeline that needs no training.
            weights: A trained checkpoint.
            overrides: KEY, VALUE, KEY, VALUE, ... as on the command line.
            quality: "fast", "balanced" or "best". By default the config's, which is "balanced".
            vlm: A vision-language model that chooses and points: a server's name for it, or else
                a hub id or a folder.
            vlm_url: The address of its OpenAI-compatible server, to which frames are then sent.
        """
        quality_keys = () if quality is None else ("MODEL.QUALITY", quality)
        overrides = [*quality_keys, *_vlm_keys(vlm, vlm_url), *overrides]
        if config is None and weights is not None:
            cfg, model = load_model(weights, ["MODEL.TRACKER.CACHE", True, *overrides])
        else:
            cfg = _own_config("zero_shot" if config is None else config)
            if weights is not None:
                apply_overrides(cfg, ["MODEL.WEIGHTS", weights, "MODEL.TRACKER.CACHE", True])
            apply_overrides(cfg, overrides)
            model = build_model(cfg)
        if not isinstance(model, ReferringSegmenter):
            raise InputError(f"this model is a {type(model).__name__}, which does not segment.")
        if needs_weights(model) and weights is None and not cfg.MODEL.WEIGHTS:
            raise InputError(
                "this config's model must be trained first. Give a checkpoint as weights."
            )
        model.start()
        self.cfg, self.model = cfg, model

    def __call__(
        self, video: VideoLike, sentences: Sentences = (), *, picks: Sequence[Pick | Mark] = ()
    ) -> Iterator[SegmentedFrame]:
        """Tracks the video, then yields the masks of one frame after another."""
        return self.segment(video, sentences, picks=picks).frames()

    def segment(
        self,
        video: VideoLike,
        sentences: Sentences = (),
        progress: StageProgress = no_progress,
        *,
        picks: Sequence[Pick | Mark] = (),
    ) -> Segmentation:
        """Tracks the video and chooses each sentence's objects.

        Args:
            video: A path, or what `open_video` returns, which can take part of a video.
            picks: Their answers come after the sentences'. Points and boxes need no tracking.
        """
        sentences = checked_sentences(sentences) if sentences or not picks else []
        source, clip = self._open(video)
        checked = checked_picks(picks, source)
        corrected = [checked_sentences(x.of)[0] for x in checked if isinstance(x.of, str)]
        if sentences or any(each.of is not None for each in checked):
            prediction = self._predict(clip, [*sentences, *corrected], progress)
        else:
            prediction = VideoPrediction(clip, no_tracks(clip), [], self.model.renderer)
        if checked:
            prediction = self._with_picks(
                source, prediction, [*sentences, *corrected], checked, progress
            )
        found = Segmentation(source, [*sentences, *map(str, checked)], prediction)
        asked = zip(found.answers, [*sentences, *(each.of for each in checked)], strict=True)
        selector = self.model.first_selector
        found.answers = [replace(x, nouns=tuple(nouns_in(of, selector))) for x, of in asked]
        found.answers = [with_unread_words(x, self.model.selector) for x in found.answers]
        return found

    def candidates(
        self, video: VideoLike, sentences: Sentences = (), progress: StageProgress = no_progress
    ) -> Segmentation:
        """As `segment`, but with no sentence too. Its `candidates` are what a `Pick` can name."""
        sentences = checked_sentences(sentences) if sentences else []
        source, clip = self._open(video)
        return Segmentation(source, sentences, self._predict(clip, sentences, progress))

    def _open(self, video: VideoLike) -> tuple[VideoSource, Clip]:
        source = video if isinstance(video, VideoSource) else open_video(video)
        return source, source.clip(self.cfg.INPUT.MIN_SIZE_TEST, self.cfg.INPUT.MAX_SIZE_TEST)

    def _predict(
        self, clip: Clip, sentences: list[str], progress: StageProgress
    ) -> VideoPrediction:
        lower_case = [sentence.lower() for sentence in sentences]  # As in training.
        prediction = self.model.segment(clip, lower_case, stages=progress)
        if isinstance(self.model.selector, RuleSelector):
            return replace(prediction, selections=list(map(_with_advice, prediction.selections)))
        return prediction

    def _with_picks(
        self,
        source: VideoSource,
        prediction: VideoPrediction,
        sentences: list[str],
        picks: list[Pick],
        progress: StageProgress,
    ) -> VideoPrediction:
        """Args: sentences: Those of the prediction. The picks' own come last."""
        clip, model, renderer = prediction.clip, self.model, prediction.renderer

        def recall(track_id: int) -> Tracks | None:
            tracks = model.track(clip, [each.lower() for each in sentences])
            return model.tracker.recall(clip, tracks, track_id, progress)

        picker = Picker(source, prediction.tracks, recall)
        plain = len(sentences) - sum(isinstance(each.of, str) for each in picks)
        selections, answers = (
            list(prediction.selections[:plain]),
            iter(prediction.selections[plain:]),
        )
        for each in picks:
            selections.append(
                picker.select(each, next(answers) if isinstance(each.of, str) else None)
            )
        if picker.guides:
            sam = Sam2.shared(**Sam2.arguments(self.cfg)).to(model.device)
            fps = Sam2Renderer.from_config(self.cfg)["fps"]
            renderer = GuidedRenderer(renderer, sam, fps, picker.guides, model.tracker.boxes_in)
        return VideoPrediction(clip, picker.tracks, selections, renderer)


def checked_sentences(sentences: Sentences) -> list[str]:
    """The sentences with single spaces, and without characters that cannot be printed."""
    given = [sentences] if isinstance(sentences, str) else list(sentences)
    if not given:
        raise InputError("no sentence was given.")
    checked = []
    for index, sentence in enumerate(given):
        plain = without_control_codes(sentence)
        printable = "".join(each for each in plain if each.isprintable() or each.isspace())
        if not any(each.isalnum() for each in printable):
            which = "the sentence" if len(given) == 1 else f"sentence {index}"
            fault = "holds no words" if printable.strip() else "is empty"
            raise InputError(f'{which} {fault}. Say what to find, such as "the car turning left".')
        checked.append(" ".join(printable.split()))
    return checked


def _vlm_keys(model: str | None, address: str | None) -> list[str]:
    if model is None and address is None:
        return []
    if not (model and model.strip()):
        raise InputError("--vlm must name the model, such as --vlm qwen3-vl:8b.")
    if address is not None and not address.strip():
        raise InputError("--vlm-url is empty. Give an address such as http://localhost:8000/v1.")
    server = ("MODEL.VLM_SELECTOR.BASE_URL", address) if address else ()
    return ["MODEL.SELECTOR.NAME", "VlmSelector", "MODEL.VLM_SELECTOR.MODEL", model, *server]


def _with_advice(selection: Selection) -> Selection:
    """Args: selection: one whose scores are probabilities."""
    errors = selection.scores.clone()
    errors[list(selection.chosen)] = 1 - errors[list(selection.chosen)]
    if (errors > _DOUBT).any():
        return replace(selection, reasons=(*selection.reasons, _ADVICE))
    return selection


def _own_config(config: str | Path | CfgNode) -> CfgNode:
    if not isinstance(config, CfgNode):
        return load_config(config)
    cfg = config.clone()
    cfg.defrost()
    return cfg
