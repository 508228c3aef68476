"""How many objects keep one id through crossings, occlusions and returns.

The `trackers` library is no dependency: install it to compare with it, on the same detections.
"""

from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.figures import Figure, real_data
from benchmarks.pasted import WIDTH, Pasted, Way, paste
from mevis_ext import Predictor
from mevis_ext.common.progress import no_progress
from mevis_ext.data.video_input import open_video
from mevis_ext.modeling.trackers.association.matching import assign
from mevis_ext.structures import Clip
from mevis_ext.structures.boxes import box_of, iou

_FPS, _FRAMES, _VIDEOS = 5, 26, 30
_IN_VIEW = 0.7
_LIBRARY = ("SORTTracker", "ByteTrackTracker", "OCSORTTracker", "BoTSORTTracker")
# For each frame, the ids [K] and the boxes [K, 4].
Found = list[tuple[np.ndarray, np.ndarray]]


def scene(data: Path, number: int) -> Pasted:
    random = np.random.default_rng(number)

    def near(value: float, spread: float = 35) -> float:
        return value + random.uniform(-spread, spread)

    ways: list[Way]
    pillar, turn = (0, 0), near(0.5, 0.08)
    if number % 3 == 0:  # Two cross at an angle, and a third meets one of them head on.
        ways = [
            [(0, near(140), near(110)), (1, near(710), near(330))],
            [(0, near(170), near(340)), (1, near(690), near(110))],
            [(0, near(720), near(390, 20)), (1, near(130), near(390, 20))],
        ]
    elif number % 3 == 1:  # All pass behind a pillar, and one waits there.
        pillar = (320, 530)
        ways = [
            [(0, near(110), 90), (0.25, 425, 90), (0.75, 425, 90), (1, near(740), 90)],
            [(0, near(740), near(240, 15)), (1, near(110), near(240, 15))],
            [(0, near(110), near(390, 15)), (1, near(740), near(390, 15))],
        ]
    else:  # One goes out and comes back, while two others cross.
        ways = [
            [
                (0, near(520), near(100)),
                (turn - 0.15, 1020, 100),
                (turn + 0.15, 1020, 120),
                (1, near(520), near(130)),
            ],
            [(0, near(130), near(350)), (1, near(700), near(330))],
            [(0, near(700), near(330)), (1, near(130), near(360))],
        ]
    if random.random() < 0.5:
        ways = [[(time, WIDTH - x, y) for time, x, y in way] for way in ways]
    return paste(data, number, ways, _FRAMES, number % 2 == 1, pillar)


def measure() -> Iterator[Figure]:
    data = real_data()
    kept: dict[str, list[bool]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        model: Any = Predictor(overrides=["MODEL.TRACKER.CACHE_DIR", folder]).model
        for number in range(_VIDEOS):
            video = scene(data, number)
            clip = open_video(video.save(Path(folder) / str(number)), folder_fps=_FPS).clip(
                480, 1333
            )
            for name, found in associations(model.tracker, clip, video):
                kept[name] += keeps_one_id(video, found)
    shares = {name: 100 * float(np.mean(each)) for name, each in kept.items()}
    ours = shares.pop("ours")
    detail = ", ".join([f"of {len(kept['ours'])}", *(f"{n} {x:.0f}%" for n, x in shares.items())])
    yield Figure("objects that keep one id", ours, 90, unit="%", detail=detail)


def associations(tracker: Any, clip: Clip, video: Pasted) -> Iterator[tuple[str, Found]]:
    for name, tracker.reidentify in (("without REIDENTIFY", False), ("ours", True)):
        tracks = tracker.track(clip, [], no_progress)
        seen = (tracks[tracks.presence[:, frame] > 0] for frame in range(len(clip)))
        yield name, [(each.ids.numpy(), each.boxes[:, at].numpy()) for at, each in enumerate(seen)]
    if not find_spec("trackers"):
        return
    import supervision
    import trackers

    names, scale = tracker.detector.class_names, np.array(clip.size[::-1] * 2)
    detected = [tracker.detector.detect(x, names, tracker.threshold / 2) for x in clip.images]
    for name in _LIBRARY:
        # It counts its patience in frames at 30 a second. This is the longest absence here.
        theirs, found = getattr(trackers, name)(lost_track_buffer=120, frame_rate=_FPS), []
        for each, frame in zip(detected, video.frames, strict=True):
            given = supervision.Detections(
                each.boxes.numpy() * scale, confidence=each.scores.numpy()
            )
            result = theirs.update(given, frame) if name.startswith("BoT") else theirs.update(given)
            result = result[result.tracker_id >= 0]
            found.append((result.tracker_id, result.xyxy / scale))
        yield name, found


def keeps_one_id(video: Pasted, found: Found) -> list[bool]:
    """For each object: where it is in view it mostly has an id, always the same, and its own."""
    ids: list[list[int]] = [[] for _ in video.masks[0]]
    in_view = video.visible >= _IN_VIEW
    for masks, is_shown, (numbers, boxes) in zip(video.masks, in_view, found, strict=True):
        truth = np.stack([box_of(each) for each in masks])
        gains = iou(truth[:, None], boxes) - 0.5
        # As in CLEAR MOT, a match stands for as long as its boxes overlap enough.
        stands = np.array([own[-1] if own else -1 for own in ids])[:, None] == numbers
        for column, row in assign(gains + (stands & (gains > 0))).items():
            ids[row] += [int(numbers[column])] * int(is_shown[row])
    return [
        len(set(own)) == 1 and len(own) >= count / 2 and sum(own[0] in each for each in ids) == 1
        for own, count in zip(ids, in_view.sum(0), strict=True)
    ]
