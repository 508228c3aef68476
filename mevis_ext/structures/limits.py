"""The most that one video may hold. Past it, the video is refused: nothing is left out."""

from mevis_ext.common.errors import InputError

MAX_FRAMES = 500_000  # Four and a half hours at 30 frames a second.
MAX_TRACKS = 80_000  # The ids that a search gives must stay below those of marked objects.


def check_frames(count: int) -> None:
    if count > MAX_FRAMES:
        raise InputError(
            f"the video has {count:,} frames, past the limit of {MAX_FRAMES:,}. Take fewer a "
            "second with --fps, or a part with --start and --end."
        )


def check_tracks(count: int, time: float) -> None:
    """Args: count: the tracks begun in the video's first `time` seconds."""
    if count > MAX_TRACKS:
        raise InputError(
            f"more than {MAX_TRACKS:,} tracks begin in the video's first {time:.0f} s, which is "
            "the limit. Take it in shorter parts, with --start and --end."
        )
