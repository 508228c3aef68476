"""How often the camera estimator gives up on distant frames, and how well it finds cuts."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from torch import Tensor

from benchmarks.figures import Figure, real_data
from mevis_ext.data.video_input import open_video
from mevis_ext.modeling.motion.camera import CameraEstimator
from mevis_ext.modeling.motion.compensation import accumulate, warp

_MIDDLE = np.array([0.5, 0.5])


def measure() -> Iterator[Figure]:
    splits = (real_data() / "mevis" / name / "JPEGImages" for name in ("train", "valid_u", "hard"))
    folders = sorted(folder for split in splits for folder in split.iterdir())
    clips = [list(open_video(folder).clip(480, 1333).images) for folder in folders]
    steps = [[_between(*pair) for pair in pairwise(clip)] for clip in clips]
    for gap, most in ((3, 5), (6, 20)):
        given_up, errors = [], []
        for clip, own in zip(clips, steps, strict=True):
            for start in range(len(clip) - gap):
                motion, is_sound, _ = _between(clip[start], clip[start + gap])
                given_up.append(not is_sound)
                chained = accumulate(np.array([each[0] for each in own[start : start + gap]]))
                if is_sound:
                    errors.append(np.linalg.norm(warp(motion - chained[-1, :2], _MIDDLE)))
        detail = (
            f"of {len(given_up)} pairs; {np.mean(np.array(errors) < 0.05):.0%} of the others are "
            "within a twentieth of the frame of the chained steps"
        )
        share = 100 * float(np.mean(given_up))
        yield Figure(f"given up, {gap} frames apart", share, most, "%", True, detail)
    found = [_between(first[-1], second[0])[2] for first, second in pairwise(clips)]
    false = [is_cut for own in steps for *_, is_cut in own]
    detail = f"of {len(found)}; {sum(false)} false ones in {len(false)} steps"
    yield Figure("cuts found", 100 * float(np.mean(found)), 90, unit="%", detail=detail)


def _between(first: Tensor, second: Tensor) -> tuple[np.ndarray, bool, bool]:
    estimator = CameraEstimator()
    estimator.step(first)
    return estimator.step(second).numpy(), estimator.is_sound[1], estimator.cuts[1]
