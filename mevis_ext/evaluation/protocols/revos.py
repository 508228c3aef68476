"""ReVOS's scores of a sentence, as VISA's `eval_revos.py` works them out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mevis_ext.evaluation.protocols.scoring import FrameScore, SentenceScore
from mevis_ext.evaluation.protocols.truth import Truth


def revos_score(score: SentenceScore, frames: Sequence[FrameScore], truth: Truth) -> SentenceScore:
    """A is the share of right pixels. R is 1 less the false pixels over those of all objects.

    That script takes a PNG's values as they are. So for masks of 0 and 255 it prints A@255, in
    which no predicted pixel is right, and R@255, in which a false one counts 255 times.
    """
    j, f, shared, predicted, true, is_missing = np.array(frames, float).T
    pixels, false = np.prod(truth.size), predicted - shared
    extras = {"A": 1 - (false + true - shared) / pixels, "A@255": 1 - (false + true) / pixels}
    if truth.video.foreground_areas is not None:
        share = false / (np.array(truth.video.foreground_areas) + 1e-6)
        extras |= {"R": (1 - share).clip(min=0), "R@255": (1 - 255 * share).clip(min=0)}
    means = {name: float((each * (1 - is_missing)).mean()) for name, each in extras.items()}
    # A sentence without a target is scored frame by frame too.
    return replace(score, j=float(j.mean()), f=float(f.mean()), extras=means)
