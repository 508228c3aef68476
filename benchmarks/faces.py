"""Our "all faces" beside deface, whose own Python is named in $MEVIS_DEFACE_PYTHON."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, Skipped, one_core, processor, real_data
from mevis_ext import Predictor
from mevis_ext.data.video_input import VideoSource, open_video
from mevis_ext.modeling import VideoPrediction

CLIPS = (
    "classroom.gif",
    "face-demographics-walking-and-pause.gif",
    "store-aisle-detection.gif",
    "bedroom.mp4",
)
# deface keeps boxes from 0.2. On these clips, those on hands and bowls score under this.
_TRUE = 0.35
_COVERED = 0.9  # Of the ellipse in a face's box, which is what deface blurs.
_PEER = """
import json, sys, numpy
from deface.centerface import CenterFace
detect = CenterFace(backend="opencv")
print(json.dumps([detect(x, threshold=0.2)[0].tolist() for x in numpy.load(sys.argv[1])]))
"""


def peer_faces(python: str, video: Path, scratch: Path) -> list[list[list[float]]]:
    """For each frame, deface's x0, y0, x1, y1 and score of each face."""
    source = open_video(video)
    np.save(frames := scratch / "frames.npy", list(map(source.reader(), range(len(source)))))
    return list(json.loads(subprocess.check_output([python, "-c", _PEER, frames])))


def is_covered(box: list[float], mask: np.ndarray) -> bool:
    low, high = np.reshape(box, (2, 2))
    x, y = (
        (np.arange(side) + 0.5 - centre) / radius
        for side, centre, radius in zip(
            mask.shape[::-1], (low + high) / 2, (high - low) / 2, strict=True
        )
    )
    return bool(mask[x**2 + y[:, None] ** 2 <= 1].mean() >= _COVERED)


def answers(predictor: Predictor, source: VideoSource) -> tuple[list[np.ndarray], float, float]:
    """Returns: the faces' masks, and the CPU seconds of faces and of people, with the tracking."""
    model, sizes = predictor.model, predictor.cfg.INPUT
    clip, start = source.clip(sizes.MIN_SIZE_TEST, sizes.MAX_SIZE_TEST), time.process_time()
    tracks = model.track(clip, [])
    tracking, masks, seconds = time.process_time() - start, [], []
    for sentence in ("all faces", "all people"):
        start = time.process_time()
        (draft,) = model.draft(clip, tracks, [sentence])
        drawn = VideoPrediction(clip, draft.tracks, [draft.selection], model.renderer).frames()
        masks.append([each.sentences[0] for each in drawn])
        seconds.append(tracking + time.process_time() - start)
    return masks[0], seconds[0], seconds[1]


def measure() -> Iterator[Figure]:
    videos = [real_data() / "videos" / name for name in CLIPS]
    if not (python := os.environ.get("MEVIS_DEFACE_PYTHON")):
        raise Skipped("set MEVIS_DEFACE_PYTHON to the Python of an environment that has deface")
    covered: list[bool] = []
    with tempfile.TemporaryDirectory() as folder, one_core():
        predictor = Predictor(overrides=["MODEL.TRACKER.CACHE", False, "MODEL.DEVICE", "cpu"])
        answers(predictor, open_video(videos[0], end=0.3))  # Loads the models.
        for video in videos:
            masks, faces, people = answers(predictor, open_video(video))
            found = zip(peer_faces(python, video, Path(folder)), masks, strict=True)
            own = [is_covered(x[:4], mask) for boxes, mask in found for x in boxes if x[4] >= _TRUE]
            covered += own
            detail = f"{faces:.1f} s against {people:.1f} s; {sum(own)} of {len(own)} faces"
            name = f"{video.name}, all faces against all people"
            yield Figure(name, faces / people, 2, at_most=True, detail=detail)
    detail = f"of {len(covered)}, on {processor()}"
    yield Figure("deface's faces under a mask", 100 * np.mean(covered), 98, "%", detail=detail)
