"""A track's times and motion in words, which a few frames cannot show."""

from collections.abc import Sequence

import numpy as np

from mevis_ext.language.query import EVENTS, Trait
from mevis_ext.modeling.motion.network import MotionModel
from mevis_ext.modeling.motion.steps import Steps
from mevis_ext.modeling.motion.trajectory import trajectories_of
from mevis_ext.modeling.selectors.vlm.soundness import is_in_doubt
from mevis_ext.structures import Tracks

_WORDS = {
    Trait.WAITS: "stays in place",
    Trait.LEFT: "moves left",
    Trait.RIGHT: "moves right",
    Trait.UP: "moves up the picture",
    Trait.DOWN: "moves down the picture",
    Trait.NEARER: "comes nearer",
    Trait.AWAY: "goes further away",
    Trait.TURNS_LEFT: "turns to its own left",
    Trait.TURNS_RIGHT: "turns to its own right",
    Trait.TURNS_BACK: "turns back",
    Trait.JUMPS: "jumps",
}
_SURE = 0.7
_MAX_EVENTS = 10


def spans_of(times: Sequence[float], seen: np.ndarray) -> str:
    """Args: seen: bool [T]."""
    frames = np.flatnonzero(seen)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    longest = sorted(sorted(runs, key=len)[-_MAX_EVENTS:], key=min)
    told = ", ".join(f"{times[run[0]]:.1f}-{times[run[-1]]:.1f} s" for run in longest)
    return told + " and briefly at other times" * (len(runs) > len(longest))


def narrate(tracks: Tracks, row: int, model: MotionModel) -> str:
    (trajectory,) = trajectories_of(tracks[row])
    if trajectory is None or (trajectory.duration and is_in_doubt(tracks, row)):
        return "It may not keep to one object, so its motion is not given."
    start, end = (_place(trajectory.centres[at]) for at in (0, -1))
    if trajectory.duration == 0:
        return f"At the {start}."
    steps = Steps(trajectory)
    now, ever = model.events(steps)
    events = []
    for action, words in _WORDS.items():
        column = EVENTS.index(action)
        held = np.flatnonzero(now[:, column] > 0.5) if ever[column] > _SURE else np.arange(0)
        runs = np.split(held, np.flatnonzero(np.diff(held) > 2) + 1)
        events += [
            (steps.times[run[0]], steps.times[run[-1]], words) for run in runs if len(run) > 1
        ]
    longest = sorted(events, key=lambda each: each[0] - each[1])[:_MAX_EVENTS]
    told = "; ".join(f"{a:.1f}-{b:.1f} s {words}" for a, b, words in sorted(longest))
    return (
        f"First at the {start} and last at the {end}. "
        f"Mean speed {trajectory.speeds().mean():.1f} of its own size a second. {told}".strip()
    )


def _place(centre: np.ndarray) -> str:
    column, row = np.clip(centre * 3, 0, 2).astype(int)
    words = ("top", "", "bottom")[row], ("left", "", "right")[column]
    return " ".join(filter(None, words)) or "middle"
