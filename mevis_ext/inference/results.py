"""What `Predictor` answers for one video."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mevis_ext.data.video_input import VideoSource
from mevis_ext.data.video_input.source import SourceFrames
from mevis_ext.inference.review import DrawnObjects, MaskChecker, describe, review_selection
from mevis_ext.modeling import VideoPrediction
from mevis_ext.modeling.renderers.in_view import Drawn
from mevis_ext.structures import Tracks
from mevis_ext.structures.results import Answer, ChosenObject, ReviewItem
from mevis_ext.visualization.candidates import worth_showing

_WHOLE_NUMBER = re.compile(r"(?<![\d.+-])\d{1,18}(?![\d%]|\.\d)")


@dataclass(frozen=True, eq=False)
class SegmentedFrame:
    """One frame's masks, bool [H, W] at the video's own size. Copy one before changing it.

    Attributes:
        time: In seconds from the start of the whole video.
        masks: For each sentence, the union of its objects.
        objects: By id, every object that some sentence chose.
        in_view: Those of `objects` that are not empty.
        doubts: What is to check in those objects' masks here.
    """

    name: str
    time: float
    masks: Sequence[np.ndarray]
    objects: Mapping[int, np.ndarray]
    in_view: Drawn
    doubts: Sequence[ReviewItem] = ()


class Segmentation:
    """The answers to a video's sentences. Masks are drawn only as `frames` is read.

    Attributes:
        answers: After the last frame they have their masks and all that is to check, and no longer
            hold an object that got no mask.
        usage: The calls and tokens that they cost, where a vision-language model was asked.
        usages: The same for each answer.
        images: The source's frames. Read in step with `frames`, they share the renderer's decoding.
    """

    def __init__(
        self,
        source: VideoSource,
        sentences: Sequence[str],
        prediction: VideoPrediction,
        checker_of: Callable[[int], MaskChecker] | None = None,
    ) -> None:
        """Args: checker_of: By an object's id, if its masks are not those of the track with it."""
        self.source, self._checker_of = source, checker_of
        self.answers = [
            _answer(index, sentence, prediction, source.times)
            for index, sentence in enumerate(sentences)
        ]
        self.usage, self._prediction = prediction.usage, prediction
        self.usages = [each.usage for each in prediction.selections]
        images = prediction.clip.images
        self.images = images if isinstance(images, SourceFrames) else SourceFrames(source)

    @property
    def candidates(self) -> Tracks:
        """Every track that was found, chosen or not."""
        return self._prediction.tracks

    @property
    def chosen_ids(self) -> set[int]:
        return {each.id for answer in self.answers for each in answer.objects}

    def shown_candidates(self) -> Tracks:
        """Those to choose from, with every one whose id is a number in a reason or a doubt."""
        texts = [
            text for each in self.answers for text in (*each.reasons, *map(describe, each.review))
        ]
        named = {int(number) for each in texts for number in _WHOLE_NUMBER.findall(each)}
        return worth_showing(self.candidates, self.chosen_ids, named)

    def frames(self) -> Iterator[SegmentedFrame]:
        ids, source = self._prediction.tracks.ids.tolist(), self.source
        drawn = self._prediction.frames()
        rows = sorted({row for each in self._prediction.selections for row in each.chosen})
        nothing = dict.fromkeys((ids[row] for row in rows), np.zeros(source.size, bool))
        objects = DrawnObjects({ids[row]: self._checker(row) for row in rows}, source.times)
        self.images.move_to(0)
        for index, (name, masks) in enumerate(zip(source.frame_names, drawn, strict=True)):
            time = source.times[index]
            by_id = {ids[row]: mask for row, mask in masks.in_view.items()}
            in_view = Drawn(by_id, (ids[row] for row in masks.in_view.unsure))
            every, doubts = ChainMap(in_view, nothing), objects.add(index, in_view)
            if index == len(source) - 1:  # A caller need not ask for more after the last frame.
                self.answers = list(map(objects.completed, self.answers))
            yield SegmentedFrame(name, time, masks.sentences, every, in_view, doubts)
            self.images.move_to(index + 1)

    def _checker(self, row: int) -> MaskChecker:
        tracks = self._prediction.tracks
        id = int(tracks.ids[row])
        if self._checker_of:
            return self._checker_of(id)
        return MaskChecker(id, self.source.times, tracks[row])


def renumbered(answer: Answer, ids: Mapping[int, int]) -> Answer:
    """With other ids for some of its objects."""
    objects = tuple(replace(each, id=ids.get(each.id, each.id)) for each in answer.objects)
    review = (
        x if x.object is None else replace(x, object=ids.get(x.object, x.object))
        for x in answer.review
    )
    return replace(answer, objects=objects, review=tuple(review))


def _answer(
    index: int, sentence: str, prediction: VideoPrediction, times: Sequence[float]
) -> Answer:
    selection, tracks = prediction.selections[index], prediction.tracks
    objects = tuple(
        ChosenObject(
            int(tracks.ids[row]),
            float(selection.scores[row]),
            selection.labels.get(row, tracks.labels[row] if tracks.labels else None),
        )
        for row in selection.chosen
    )
    reasons, unused = selection.reasons, selection.unused_words
    review = tuple(review_selection(selection, tracks, times))
    return Answer(sentence, objects, reasons, unused, str(index), review=review)
