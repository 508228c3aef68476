"""The encoding of an MP4 file that browsers play."""

import av

from mevis_ext.visualization.video_writer import VideoEncoding

_H264 = {"preset": "veryfast", "tune": "zerolatency", "crf": "20"}
_VP9 = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "crf": "28"}


def browser_encoding(size: tuple[int, int]) -> VideoEncoding:
    # The H.264 that browsers play has no odd sizes, and FFmpeg without GPL code cannot write it.
    if size[0] % 2 or size[1] % 2 or "libx264" not in av.codecs_available:
        return VideoEncoding("mp4", "libvpx-vp9", "yuv420p", "aac", _VP9)
    return VideoEncoding("mp4", "libx264", "yuv420p", "aac", _H264)
