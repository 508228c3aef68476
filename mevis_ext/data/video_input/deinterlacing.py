"""One whole picture from a frame of two fields, which were filmed at different times."""

from collections.abc import Sequence

import av
from av.filter import Graph


def deinterlaced(
    before: av.VideoFrame | None, frame: av.VideoFrame, after: av.VideoFrame | None
) -> av.VideoFrame:
    """The moment of its first field. What is still keeps the detail of both.

    The filter starts anew each time, so that a frame is the same however it was reached.
    """
    earlier, later = _alike(before, frame), _alike(after, frame)
    graph = Graph()
    form = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1"
    graph.link_nodes(
        graph.add("buffer", f"{form}:colorspace={frame.colorspace}:range={frame.color_range}"),
        graph.add("bwdif", "mode=send_frame"),
        graph.add("buffersink"),
    ).configure()
    for each in (*earlier, frame, *later, None):
        graph.vpush(each)
    return [graph.vpull() for _ in (*earlier, frame)][-1]


def _alike(other: av.VideoFrame | None, frame: av.VideoFrame) -> Sequence[av.VideoFrame]:
    """The neighbour, unless the video ends there or changes its form."""
    forms = {(x.width, x.height, x.format.name) for x in (other or frame, frame)}
    return [other] if other and len(forms) == 1 else []
