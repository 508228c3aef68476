"""Reading what people have: a video file, a folder of frames or one image."""

from mevis_ext.data.video_input.opening import open_video
from mevis_ext.data.video_input.source import VideoSource

__all__ = ["VideoSource", "open_video"]
