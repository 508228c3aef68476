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
from mevis_ext.inference.editing import Editor
from mevis_ext.inference.editing.results import segmentation_of
from mevis_ext.inference.long_sentences import with_unread_words
from mevis_ext.inference.nouns import nouns_in
from mevis_ext.inference.picking import apply_picks, checked_picks
from mevis_ext.inference.results import Segmentation, SegmentedFrame
from mevis_ext.modeling import ReferringSegmenter, Selection, VideoPrediction
from mevis_ext.modeling.build import build_model, load_model, needs_weights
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
        source = _opened(video)
        if picks:
            return self._with_picks(source, sentences, checked_picks(picks, source), progress)
        return self.candidates(source, sentences, progress)

    def candidates(
        self, video: VideoLike, sentences: Sentences = (), progress: StageProgress = no_progress
    ) -> Segmentation:
        """As `segment`, but with no sentence too. Its `candidates` are what a `Pick` can name."""
        sentences = checked_sentences(sentences) if sentences else []
        source, selector = _opened(video), self.model.first_selector
        prediction = self._predict(self.clip(source), sentences, progress)
        found = Segmentation(source, sentences, prediction)
        found.answers = [replace(x, nouns=tuple(nouns_in(x.text, selector))) for x in found.answers]
        found.answers = [with_unread_words(x, self.model.selector) for x in found.answers]
        return found

    def clip(self, source: VideoSource) -> Clip:
        """The frames as this model takes them, from a decoder of their own."""
        return source.clip(self.cfg.INPUT.MIN_SIZE_TEST, self.cfg.INPUT.MAX_SIZE_TEST)

    def _predict(
        self, clip: Clip, sentences: list[str], progress: StageProgress
    ) -> VideoPrediction:
        lower_case = [sentence.lower() for sentence in sentences]  # As in training.
        prediction = self.model.segment(clip, lower_case, progress=progress)
        if isinstance(self.model.selector, RuleSelector):
            return replace(prediction, selections=list(map(_with_advice, prediction.selections)))
        return prediction

    def _with_picks(
        self, source: VideoSource, sentences: list[str], picks: list[Pick], progress: StageProgress
    ) -> Segmentation:
        editor, found = Editor(self, source), None
        asked = [*sentences, *(checked_sentences(x.of)[0] for x in picks if isinstance(x.of, str))]
        if sentences or any(each.of is not None for each in picks):
            editor.add_answers(found := self.candidates(source, asked, progress))

        def track_of(id: int) -> Tracks:
            if found and id in (ids := found.candidates.ids.tolist()):
                return found.candidates[ids.index(id)]
            tracks = self.model.track(editor.marker.clip, [each.lower() for each in asked])
            if track := self.model.tracker.recall(editor.marker.clip, tracks, id, progress):
                return track.to(self.model.device)
            raise InputError(
                f"there is no object {id}. --preview shows the numbers, which hold for the same "
                "frames and model."
            )

        order = [*range(len(sentences)), *apply_picks(editor, picks, track_of, progress)]
        texts = zip(order, [*sentences, *map(str, picks)], strict=True)
        answers = (replace(editor.work.answers[index], sentence=text) for index, text in texts)
        result = segmentation_of(editor, replace(editor.work, answers=tuple(answers)))
        if found:
            result.usage = found.usage
            result.usages = [found.usages[x] if x < len(asked) else {} for x in order]
        return result


def _opened(video: VideoLike) -> VideoSource:
    return video if isinstance(video, VideoSource) else open_video(video)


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
