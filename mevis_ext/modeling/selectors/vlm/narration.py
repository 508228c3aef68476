"""A track's motion in words, which a few frames cannot show."""

import numpy as np

from mevis_ext.language.actions import EVENTS, Action
from mevis_ext.modeling.motion.events import Steps
from mevis_ext.modeling.motion.trajectory import Trajectory
from mevis_ext.modeling.selectors.evidence.motion import EventReader

_WORDS = {
    Action.WAITS: "stays in place",
    Action.LEFT: "moves left",
    Action.RIGHT: "moves right",
    Action.UP: "moves up the picture",
    Action.DOWN: "moves down the picture",
    Action.NEARER: "comes nearer",
    Action.AWAY: "goes further away",
    Action.TURNS_LEFT: "turns to its own left",
    Action.TURNS_RIGHT: "turns to its own right",
    Action.TURNS_BACK: "turns back",
    Action.JUMPS: "jumps",
}
_SURE = 0.7
_MAX_EVENTS = 10


def narrate(trajectory: Trajectory, reader: EventReader) -> str:
    start, end = (_place(trajectory.centres[at]) for at in (0, -1))
    if trajectory.duration == 0:
        return f"At the {start}."
    steps = Steps(trajectory)
    now, ever = reader(steps)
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
    times = trajectory.times
    return (
        f"In view {times[0]:.1f}-{times[-1]:.1f} s, first at the {start} and last at the {end}. "
        f"Mean speed {trajectory.speed():.1f} of its own size a second. {told}".strip()
    )


def _place(centre: np.ndarray) -> str:
    column, row = np.clip(centre * 3, 0, 2).astype(int)
    words = ("top", "", "bottom")[row], ("left", "", "right")[column]
    return " ".join(filter(None, words)) or "middle"
