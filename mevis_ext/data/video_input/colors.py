"""What a video's pixel values mean, and turning them into RGB."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from mevis_ext.data.color.hdr import HLG, PQ, tone_mapped

# Code points of ITU-T H.273, as FFmpeg uses them.
_RGB, _BT709, _UNSPECIFIED, _BT601 = 0, 1, 2, 6
_HDR_TRANSFERS = (PQ, HLG)
_MATRICES = (1, 4, 5, 6, 7, 9)  # Those that swscale converts.
_LIMITED_RANGE = 1
# The quick default darkens each frame by a level or two.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Colors:
    """The tags under which a video's RGB frames look as they did, when they are encoded again."""

    matrix: int = _BT709
    primaries: int = _BT709
    transfer: int = _BT709

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Colors":
        if frame.color_trc in _HDR_TRANSFERS:  # It is tone-mapped when it is read.
            return cls()
        matrix = frame.colorspace
        if frame.format.is_rgb or frame.format.has_palette or matrix == _RGB:
            matrix = _BT709
        elif matrix == _UNSPECIFIED:  # Players go by the size.
            sides = sorted([frame.width, frame.height])
            matrix = _BT709 if sides[0] > 576 or sides[1] >= 1280 else _BT601
        tags = frame.color_primaries, frame.color_trc
        return cls(matrix, *(_BT709 if tag in (0, _UNSPECIFIED) else tag for tag in tags))

    def tag(self, target: av.VideoFrame | av.VideoCodecContext) -> None:
        target.colorspace, target.color_range = self.matrix, _LIMITED_RANGE
        target.color_primaries, target.color_trc = self.primaries, self.transfer

    def to_yuv(self, pixels: np.ndarray, layout: str, using: VideoReformatter) -> av.VideoFrame:
        """Args: pixels: uint8 RGB [H, W, 3], or RGBA."""
        frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
        frame = using.reformat(
            frame,
            format=layout,
            dst_colorspace=_BT601 - 1 if self.matrix == _BT601 else self.matrix,
            dst_color_range=_LIMITED_RANGE,
            interpolation=_EXACT,
        )
        self.tag(frame)
        return frame


SRGB = Colors(transfer=13)


def is_convertible(frame: av.VideoFrame) -> bool:
    return frame.colorspace in (_RGB, _UNSPECIFIED, *_MATRICES)


def has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(each.is_alpha for each in frame.format.components)


class RgbConverter:
    """Gives each frame of a stream as uint8 RGB, or RGBA, of one height and width."""

    def __init__(self, size: tuple[int, int], colors: Colors, with_alpha: bool) -> None:
        self._size, self._colors = size, colors
        self._reformatter = VideoReformatter()
        self._alpha_reformatter = VideoReformatter() if with_alpha else None

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        transfer = frame.color_trc
        if frame.colorspace == _UNSPECIFIED and not frame.format.is_rgb:
            frame.colorspace = self._colors.matrix
        # Recordings of calls change their size midway, and even their shape.
        height, width = self._size
        scale = min(height / frame.height, width / frame.width)
        fitted = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
        layout = "rgb48le" if transfer in _HDR_TRANSFERS else "rgb24"
        converted = self._reformatter.reformat(frame, *fitted, layout, interpolation=_EXACT)
        rgb: np.ndarray = converted.to_ndarray()
        if transfer in _HDR_TRANSFERS:
            rgb = tone_mapped(rgb, transfer)
        if self._alpha_reformatter:
            rgba = self._alpha_reformatter.reformat(frame, *fitted, "rgba", interpolation=_EXACT)
            rgb = np.dstack([rgb, rgba.to_ndarray()[..., 3]])
        rows, columns = height - rgb.shape[0], width - rgb.shape[1]
        bars = rows // 2, rows - rows // 2, columns // 2, columns - columns // 2
        return cv2.copyMakeBorder(rgb, *bars, cv2.BORDER_CONSTANT, value=(0, 0, 0, 255))
