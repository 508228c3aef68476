"""Whether the list of what to check holds the frames in which an answer is badly wrong.

In `ref_davis`, a sentence's frame is badly wrong if its mask has an IoU under 0.5 with the truth.
In `street`, an object is badly wrong where its mask's box fits no annotated person, and where it
has a gap while its person is half in view. A frame is if any of its objects is.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmarks.figures import Figure, real_data
from benchmarks.pedestrians import (
    IN_VIEW,
    MATCH_IOU,
    annotations,
    answered,
    drawn_boxes,
    street_result,
)
from mevis_ext import Predictor
from mevis_ext.data.datasets.benchmarks.mevis import load_mevis
from mevis_ext.data.datasets.video import Video
from mevis_ext.evaluation import region_similarity
from mevis_ext.structures import rle
from mevis_ext.structures.boxes import iou
from mevis_ext.structures.object_masks import ObjectMasks
from mevis_ext.structures.results import ReviewItem, VideoMasks

_WRONG_IOU = 0.5


def measure() -> Iterator[Figure]:
    predictor, folder = Predictor(), real_data() / "ref_davis"

    def cases(video: Video) -> np.ndarray:
        sentences = [each.text for each in video.sentences]
        return _davis_frames(
            video, answered(predictor, folder / "JPEGImages" / video.name, sentences)
        )

    davis = np.hstack(list(map(cases, load_mevis(folder))))
    davis, has_object = davis[:2], davis[2]
    yield from _figures("ref_davis, frames", davis)
    yield from _figures("ref_davis, frames of the sentences that matched", davis[:, has_object])
    frames, objects = _street_frames(street_result())
    yield from _figures("street, frames", frames)
    yield from _figures("street, each object's frames", objects)
    yield from _figures("Both, frames", np.hstack([davis, frames]))


def _figures(name: str, cases: np.ndarray) -> Iterator[Figure]:
    """Args: cases: bool [2, N], whether each is badly wrong, and whether it is listed."""
    is_wrong, is_listed = cases
    found, share = 100 * is_listed[is_wrong].mean(), 100 * is_listed.mean()
    detail = f"as many at random {share:.1f}%; {is_wrong.mean():.1%} of {len(is_wrong)} are wrong"
    yield Figure(f"{name}: the badly wrong that are listed", found, 70, "%", False, detail)
    detail = f"{is_wrong[is_listed].mean():.1%} of those are wrong"
    yield Figure(f"{name}: all that are listed", share, 25, "%", True, detail)


def _listed(items: Iterable[ReviewItem], times: Sequence[float]) -> np.ndarray:
    """Returns: bool [T]."""
    spans = np.array([(x.start, x.end) for x in items]).reshape(-1, 2, 1)
    return ((spans[:, 0] <= times) & (times <= spans[:, 1])).any(0)


def _davis_frames(video: Video, found: VideoMasks) -> np.ndarray:
    """Returns: bool [3, N], the cases, and whether their sentence has an object."""
    cases = []
    for sentence, answer in zip(video.sentences, found.sentences, strict=True):
        for frame, is_listed in enumerate(_listed(answer.review, found.times)):
            truth = np.zeros(found.size, bool)
            for mask in filter(None, (each.masks[frame] for each in video.targets(sentence))):
                truth |= rle.decode(rle.to_rle(mask, found.size))
            fit = region_similarity(found.mask(answer, frame), truth)
            cases.append((fit < _WRONG_IOU, is_listed, bool(answer.objects)))
    return np.array(cases).T


def _street_frames(found: VideoMasks) -> tuple[np.ndarray, np.ndarray]:
    """Returns: the cases by frame, and those of each object from its first mask to its last."""
    (answer,), visible = found.sentences, []
    matches: dict[int, dict[int, int]] = {each.id: {} for each in answer.objects}
    for frame, people in enumerate(annotations(found)):
        ids, boxes = drawn_boxes(answer, frame)
        # An annotated box holds a person's hidden parts too, and a mask does not.
        fits = iou(boxes[:, None], people.boxes) / people.visibility.clip(min=IN_VIEW)
        for id, row in zip(ids.tolist(), fits, strict=True):
            if row.max(initial=0) >= MATCH_IOU:
                matches[id][frame] = int(people.ids[row.argmax()])
        visible.append(set(people.ids[people.visibility >= IN_VIEW].tolist()))
    is_wrong, cases = np.zeros(len(found.times), bool), []
    for each in answer.objects:
        own, drawn = matches[each.id], ObjectMasks.of(each.masks).frames
        person = max(counts := Counter(own.values()), key=counts.__getitem__, default=None)
        is_listed = _listed((x for x in answer.review if x.object == each.id), found.times)
        for frame in range(drawn[0], drawn[-1] + 1):
            wrong = frame not in own if each.masks[frame] else person in visible[frame]
            is_wrong[frame] |= wrong
            cases.append((wrong, is_listed[frame]))
    return np.stack([is_wrong, _listed(answer.review, found.times)]), np.array(cases).T
