"""What the page asks for. Positions are shares of the frame."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from mevis_ext.data.video_input import VideoSource
from mevis_ext.structures.picks import Box, Mark, Point

Share = Annotated[float, Field(ge=0, le=1)]
Shares = tuple[Share, Share, Share, Share]


@dataclass(frozen=True)
class FrameView:
    """The frame on screen.

    Attributes:
        window: The part of it that is in view, if zoomed.
        video: The id of the video that it is of.
    """

    frame: int
    window: Shares | None = None
    video: str = ""

    def index_in(self, source: VideoSource) -> int:
        return min(max(self.frame, 0), len(source) - 1)


@dataclass(frozen=True)
class Click:
    """Attributes: place: A point, or a box that was dragged."""

    tool: Literal["choose", "add", "remove"]
    place: tuple[Share, Share] | Shares
    view: FrameView

    def mark_in(self, source: VideoSource) -> Mark:
        (height, width), time = source.size, source.times[self.view.index_in(source)]
        x, y, *far = (x * side for x, side in zip(self.place, (width, height) * 2, strict=False))
        x, y, is_positive = min(int(x), width - 1), min(int(y), height - 1), self.tool != "remove"
        if not far:
            return Point(x, y, time, is_positive)
        return Box(x, y, max(round(far[0]), x + 1), max(round(far[1]), y + 1), time, is_positive)


@dataclass(frozen=True)
class Command:
    """
    Attributes:
        id: An object's or a candidate's. Without one, "delete" takes the selected object.
        text: A sentence or a name.
    """

    action: Literal[
        "find",
        "candidates",
        "choose",
        "select",
        "rename",
        "hide",
        "show",
        "delete",
        "undo",
        "redo",
        "fps",
        "stop",
        "continue",
        "dismiss",
    ]
    id: int | None = None
    text: str = ""
    fps: float | None = None
