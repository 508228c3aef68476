"""Segmenting your own videos from Python."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode

from mevis_ext.common.errors import InputError
from mevis_ext.common.progress import StageProgress, no_progress
from mevis_ext.config.loading import apply_overrides, load_config
from mevis_ext.data.video_input import VideoSource, open_video
from mevis_ext.inference.results import Segmentation, SegmentedFrame
from mevis_ext.modeling import ReferringSegmenter
from mevis_ext.modeling.build import build_model, load_model

VideoLike = str | Path | VideoSource
Sentences = str | Sequence[str]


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
    ) -> None:
        """
        Args:
            config: A shipped name, a path or a config. By default the one in `weights`, or
                without those "zero_shot", the pipeline that needs no training.
            weights: A trained checkpoint.
            overrides: KEY, VALUE, KEY, VALUE, ... as on the command line.
        """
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
        learns = any(each.requires_grad for each in model.selector.parameters())
        if learns and weights is None and not cfg.MODEL.WEIGHTS:
            raise InputError(
                f"{cfg.MODEL.SELECTOR.NAME} must be trained first. Give a checkpoint as weights."
            )
        self.cfg, self.model = cfg, model

    def __call__(self, video: VideoLike, sentences: Sentences) -> Iterator[SegmentedFrame]:
        """Tracks the video, then yields the masks of one frame after another."""
        return self.segment(video, sentences).frames()

    def segment(
        self, video: VideoLike, sentences: Sentences, progress: StageProgress = no_progress
    ) -> Segmentation:
        """Tracks the video and chooses each sentence's objects.

        Args:
            video: A path, or what `open_video` returns, which can take part of a video.
        """
        sentences = checked_sentences(sentences)
        source = video if isinstance(video, VideoSource) else open_video(video)
        clip = source.clip(self.cfg.INPUT.MIN_SIZE_TEST, self.cfg.INPUT.MAX_SIZE_TEST)
        lower_case = [sentence.lower() for sentence in sentences]  # As in training.
        prediction = self.model.segment(clip, lower_case, stages=progress)
        return Segmentation(source, sentences, prediction)


def checked_sentences(sentences: Sentences) -> list[str]:
    """The sentences with single spaces, and without characters that cannot be printed."""
    given = [sentences] if isinstance(sentences, str) else list(sentences)
    if not given:
        raise InputError("no sentence was given.")
    checked = []
    for index, sentence in enumerate(given):
        printable = "".join(each for each in sentence if each.isprintable() or each.isspace())
        if not any(each.isalnum() for each in printable):
            which = "the sentence" if len(given) == 1 else f"sentence {index}"
            fault = "holds no words" if printable.strip() else "is empty"
            raise InputError(f'{which} {fault}. Say what to find, such as "the car turning left".')
        checked.append(" ".join(printable.split()))
    return checked


def _own_config(config: str | Path | CfgNode) -> CfgNode:
    if not isinstance(config, CfgNode):
        return load_config(config)
    cfg = config.clone()
    cfg.defrost()
    return cfg
