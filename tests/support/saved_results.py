"""Saved results with known masks, to be exported as labels."""

import numpy as np

from mevis_ext.data.video_input import open_video
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from tests.support.media import numbered_frames, write_video

SCORES = {"hard hat": 0.75, "no": 0.5, "café <b>: #1": 0.25}  # To YAML, a plain no is false.
HAT, NO, CAFE = SCORES


def mask_of(label, number, size):
    """A ring that moves right, with a piece apart. `NO` is missing from frame 0."""
    mask, top = np.zeros(size, bool), 14 * list(SCORES).index(label)
    if label != NO or number:
        mask[top : top + 12, 3 * number : 3 * number + 16] = True
        mask[top + 4 : top + 8, 3 * number + 4 : 3 * number + 10] = False
        mask[top + 2 : top + 6, 3 * number + 20 : 3 * number + 24] = True
    return mask


def saved(video, folder, labels, **excerpt):
    source = open_video(video, **excerpt)
    numbers = range(len(source.earlier_times), 100, 2 if excerpt.get("fps") else 1)[: len(source)]
    answers = [Answer("a giraffe", [], id="9")]
    for id, label in enumerate(labels):
        masks = [rle.encode(mask_of(label, number, source.size)) for number in numbers]
        chosen = ChosenObject(id, SCORES[label], label, masks)
        answers.append(Answer(f"the {label}", [chosen], id=str(id)))
    record = source.name, source.size, source.frame_names, source.times, answers
    folder.mkdir(parents=True)
    write_masks(folder / "masks.json", VideoMasks(*record, source.origin, source.digest))
    return folder


def filmed(path, count, size, rate=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    times = [number / rate for number in range(count)]
    return write_video(path, numbered_frames(count, size), "ffv1", "bgr0", times=times)


def stem(video, frame):
    return video if video == frame else f"{video}_{frame}"


# For each image with labels, the mask of each class.
TRUTH = {
    stem(name, frame): {x: mask for x in labels if (mask := mask_of(x, number, size)).any()}
    for name, size, labels, numbers in (
        ("a_été 1", (64, 96), [NO, HAT], (0, 1, 2)),
        ("b_c_été 1", (72, 128), [HAT, CAFE], (4, 6, 8)),
        ("photo", (96, 64), [CAFE], (0,)),
    )
    for number in numbers
    for frame in ["photo" if name == "photo" else f"{number:05d}"]
}
