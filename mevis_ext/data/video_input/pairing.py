"""Telling from a video's packets alone that each will decode to one frame, at its own stamp.

A false negative costs one pass of the decoder, while a false positive refuses a file that plays.
"""

from collections.abc import Sequence

import av
import numpy as np

# Broadcast streams lose packets and change their coding midway. Animations change their alpha.
_CONTAINERS = ("mov", "matroska", "avi")
_NEVER_HIDING = ("av1", "vp9", "prores", "dnxhd", "mjpeg", "ffv1", "rawvideo")
_UNCODED_BYTES = 8  # At most, of an MPEG-4 packet that stands in for a skipped or packed frame.


def shows_a_frame(packet: av.Packet, container: str, codec: str) -> bool:
    """Args: container, codec: FFmpeg's names of the formats."""
    data = memoryview(packet)
    if packet.is_corrupt or not container.startswith(_CONTAINERS):
        return False
    if codec == "vp8":
        return bool(data[0] & 0x10)  # Its `show_frame` bit.
    if codec == "mpeg4":
        return len(data) > _UNCODED_BYTES
    if codec in ("h264", "hevc"):
        while len(data) > 4:  # Each NAL unit comes after its length. One must be a slice.
            if data[4] & 31 in (1, 5) if codec == "h264" else data[4] >> 1 < 32:
                return True
            data = data[4 + int.from_bytes(data[:4], "big") :]
    return codec in _NEVER_HIDING


def is_order_sure(stamps: Sequence[int], keys: Sequence[int], reorder_depth: int) -> bool:
    """Whether the decoder will give all frames, in the order of their stamps.

    Args:
        stamps: The packets' `pts`, in decoding order.
        keys: The indices of the key packets.
        reorder_depth: How many frames the decoder holds back.
    """
    delays = np.arange(len(stamps)) - np.argsort(np.argsort(stamps))
    # In an open GOP, frames lean on the one before. After a splice, they are dropped unseen.
    are_gops_closed = not delays[keys].any()
    # AVI, and MP4 that was made from a raw stream, stamp B-frames in decoding order.
    knows_order = 0 < delays.max() <= reorder_depth or delays.max() == reorder_depth
    return bool(len(set(stamps)) == len(stamps) and are_gops_closed and knows_order)
