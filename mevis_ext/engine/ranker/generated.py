"""The ranker's examples from simulated videos."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from detectron2.config import CfgNode

from mevis_ext.common.progress import no_progress, with_progress_bar
from mevis_ext.data.datasets.video import Video
from mevis_ext.data.frames import read_frame
from mevis_ext.language.query import Kind
from mevis_ext.modeling.encoders.crops import crop_window
from mevis_ext.modeling.selectors.ranking import RuleSelector
from mevis_ext.modeling.selectors.ranking.table import Tables
from mevis_ext.simulation.questions import Questioner
from mevis_ext.simulation.videos import pasted, simulate_video
from mevis_ext.structures import rle
from mevis_ext.structures.boxes import box_of
from mevis_ext.structures.labels import COMMON_CLASSES

_WITHOUT_EVENTS = 0.5
_QUESTIONS = 8  # For each video.


def generated_tables(cfg: CfgNode, selector: RuleSelector, videos: Sequence[Video]) -> list[Tables]:
    """Of simulated videos. Some have frames, on which the objects of `videos` are pasted."""
    options, random, tables = cfg.MODEL.RANKER, np.random.default_rng(0), []
    for number in with_progress_bar(range(options.SIMULATED_VIDEOS), "simulating", "video"):
        video, clip = simulate_video(random), None
        if number < options.PASTED_VIDEOS:
            background, *sources = (videos[x] for x in random.permutation(len(videos))[:20])
            if cut_outs := dict(islice(_cut_outs(selector, sources), 2)):
                video = simulate_video(random, list(cut_outs))
                clip = pasted(video, read_frame(background.file_names[0]), cut_outs)
        features = selector.features(video.tracks, selector.appearance(clip, no_progress))
        for text, targets in islice(Questioner(video, random, options.UNRELIABLE), _QUESTIONS):
            subject = selector.reader.read(text).subjects[0]
            columns = features.columns(subject, video.is_main)
            # On real tracks the motion model errs more, so the plain measures must do without it.
            if random.random() < _WITHOUT_EVENTS:
                columns = [each for each in columns if not each.feature.startswith("event")]
            tables.append(Tables.of(columns, subject.count, targets, False))
    return tables


def _cut_outs(selector: RuleSelector, videos: Iterable[Video]) -> Iterator[tuple[str, np.ndarray]]:
    """Objects as RGBA, by the noun of a sentence about each, where that is a common class."""
    for video in videos:
        for sentence in video.sentences[:1]:
            subject, targets = (
                selector.reader.read(sentence.text).subjects[0],
                video.targets(sentence),
            )
            name = "person" if subject.kind.family is Kind.PERSON else subject.noun
            if name in COMMON_CLASSES and targets and (encoded := targets[0].masks[0]):
                pixels = read_frame(video.file_names[0])
                mask = rle.decode(rle.to_rle(encoded, pixels.shape[:2]))
                yield (
                    name,
                    np.dstack([pixels, mask * np.uint8(255)])[
                        crop_window(box_of(mask), mask.shape, 0)
                    ],
                )
