"""A video file as a source of frames.

Opening it reads all its packets, for the timing, and decodes the excerpt's first few frames. Only
where packets and frames may not pair up is the whole excerpt decoded, to count them.
"""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input.colors import Colors, RgbConverter, has_alpha
from mevis_ext.data.video_input.decoding import (
    FrameReader,
    Orientation,
    alpha_decoder,
    check_frame,
    decode,
    open_stream,
    packets,
)
from mevis_ext.data.video_input.length import picture_end, sound_beyond
from mevis_ext.data.video_input.pairing import is_order_sure, shows_a_frame
from mevis_ext.data.video_input.source import Excerpt, Sound, VideoSource
from mevis_ext.data.video_input.transparency import ReadFrame, on_white
from mevis_ext.data.video_input.truncation import is_cut_off
from mevis_ext.structures import limits

_FALLBACK_FPS = 25  # What players assume of a stream that states no rate.
_NO_SEEKING = ("gif", "apng", "webp_anim")  # Their frames are painted over one another.
_MIN_STEP = 1e-4  # Seconds between two frames that share a stamp.
_MAX_REORDERING = 16  # Frames. H.264 and H.265 allow no more.
_PROBED = 4  # Frames of the excerpt that must come as its packets promise.


@dataclass(frozen=True)
class _PacketListing:
    """
    Attributes:
        stamps: The rising `pts` of all frames. None if they cannot be trusted.
        tick: The seconds in one unit of `pts`.
        step: The seconds that a frame lasts where there are no stamps.
        length: Of all the frames, in seconds.
        first_packet: The key packet from which the excerpt is decoded.
        keys: The `pts` of the key packets, if all packets promise to pair with frames.
    """

    stamps: list[int] | None
    tick: float
    step: float
    length: float
    first_packet: int
    keys: frozenset[int | None] = frozenset()

    def packet_times(self) -> list[float]:
        if self.stamps is None:
            return [number * self.step for number in range(round(self.length / self.step))]
        return [(stamp - self.stamps[0]) * self.tick for stamp in self.stamps]


@dataclass
class _Survey:
    """What decoding the excerpt showed.

    Attributes:
        start: Of the video stream, on the clock that it shares with the sound.
        stamps: Each frame's `pts`, in order of display.
        is_promised: Those after the first few are taken from the packets.
    """

    size: tuple[int, int]
    orientation: Orientation
    pixel_aspect: float
    colors: Colors
    has_sound: bool
    start: float
    has_alpha: bool = False
    stamps: list[int] = field(default_factory=list)
    key_frames: dict[int, int] = field(default_factory=dict)
    is_promised: bool = False


def open_video_file(path: Path, name: str, excerpt: Excerpt, check: bool) -> VideoSource:
    if is_cut_off(path):
        raise InputError(f"{path} is cut off: its end is missing. Copy or download it again.")
    listing = _list_packets(path, excerpt.start)
    if len(times := listing.packet_times()) > limits.MAX_FRAMES:
        excerpt.choose(path, times, listing.length)  # It refuses before hours are decoded.
    survey = _survey(path, listing, excerpt, may_trust=bool(listing.keys) and not check)
    if listing.stamps is None:
        first_number = 0
        times = [number * listing.step for number in range(len(survey.stamps))]
    else:
        stamps = sorted(survey.stamps)
        first_number = bisect_left(listing.stamps, stamps[0])
        times = [(stamp - listing.stamps[0]) * listing.tick for stamp in stamps]
        times = list(accumulate(times, lambda before, time: max(time, before + _MIN_STEP)))
    lead, tail = 0.0, 0.0
    if survey.has_sound:
        lead, tail = sound_beyond(path, survey.start, survey.start + listing.length)
    times = excerpt.with_held_frame(times, listing.length + tail)
    chosen, end_time = excerpt.choose(path, times, listing.length + tail)
    sound = Sound(path, survey.start + times[chosen[0]], 0.0 if excerpt.start else lead)

    def reader() -> ReadFrame:
        to_rgb = RgbConverter(survey.size, survey.colors, survey.has_alpha)
        promised = survey.stamps if survey.is_promised else []
        frames = FrameReader(
            path, listing.first_packet, survey.key_frames, promised, survey.orientation, to_rgb
        )
        return lambda index: frames.read(chosen[index])

    skipped = (listing.stamps or [])[:first_number]
    turned = survey.orientation.transpose
    return VideoSource(
        name=name,
        frame_names=[f"{first_number + position:05d}" for position in chosen],
        times=[times[position] for position in chosen],
        end_time=end_time,
        size=survey.size[::-1] if turned else survey.size,
        files=[path],
        reader=lambda: on_white(reader()) if survey.has_alpha else reader(),
        pixel_aspect=1 / survey.pixel_aspect if turned else survey.pixel_aspect,
        earlier_times=[(each - skipped[0]) * listing.tick for each in skipped] + times[: chosen[0]],
        colors=survey.colors,
        sound=sound if survey.has_sound else None,
        rgba_reader=reader if survey.has_alpha else None,
    )


def _list_packets(path: Path, start: float) -> _PacketListing:
    shown: list[tuple[int | None, int]] = []  # The pts and duration of each frame.
    keys: list[tuple[int, int | None]] = []  # The number and pts of each key packet.
    coded: list[int] = []  # The pts of each packet that is sure to be one frame.
    with open_stream(path) as (container, stream):
        formats = container.format.name, stream.codec_context.codec.canonical_name
        for number, packet in enumerate(packets(container, stream)):
            if packet.is_keyframe and not (keys and container.format.name in _NO_SEEKING):
                keys.append((number, packet.pts))
            if keys and not packet.is_discard:  # Trimming a video hides frames, but keeps them.
                shown.append((packet.pts, packet.duration or 0))
            if packet.pts is not None and shows_a_frame(packet, *formats):
                coded.append(packet.pts)
        reorder_depth = stream.codec_context.reorder_depth
        tick = float(stream.time_base or 0)
        # AVI's stamps are in decoding order, so only counting from the start places a frame.
        counted = container.format.name == "avi" and stream.codec_context.has_b_frames
        step = 1 / float(stream.guessed_rate or stream.average_rate or _FALLBACK_FPS)
        durations = {stamp: duration for stamp, duration in shown if stamp is not None}
        last = max(durations, default=0)
        end = picture_end(container, stream, last * tick, durations.get(last, 0) * tick or step)
    if not shown:
        raise InputError(f"{path} holds no frames.")
    stamps = sorted(stamp for stamp, _ in shown if stamp is not None)
    # A screen recording may repeat the odd stamp. Many repeats mean that the clock was reset.
    if len(stamps) < len(shown) or len(durations) < 0.9 * len(shown) or not tick:
        return _PacketListing(None, tick, step, len(shown) * step, keys[0][0])
    length = end - stamps[0] * tick
    early = [n for n, stamp in keys if stamp is not None and (stamp - stamps[0]) * tick <= start]
    # One key frame further back, since a frame may lean on those before its key frame.
    first_packet = early[-2] if len(early) > 1 and not counted else keys[0][0]
    pairs = len(coded) == number + 1 and is_order_sure(coded, [n for n, _ in keys], reorder_depth)
    promising = frozenset(stamp for _, stamp in keys if pairs)
    return _PacketListing(stamps, tick, step, length, first_packet, promising)


def _survey(path: Path, listing: _PacketListing, excerpt: Excerpt, may_trust: bool) -> _Survey:
    survey, past_start, past_end, uses = None, 0, 0, Counter(listing.stamps)
    with open_stream(path) as (container, stream):
        can_seek = container.format.name not in _NO_SEEKING
        encoded = islice(packets(container, stream), listing.first_packet, None)
        for position, frame in enumerate(decode(stream.codec_context, encoded)):
            size, stamp = (frame.height, frame.width), frame.pts or 0
            if listing.stamps is None:
                time = position * listing.step
            else:
                time = (stamp - listing.stamps[0]) * listing.tick
            check_frame(path, frame)
            if survey is None:
                first = listing.stamps[0] if listing.stamps else stream.start_time or 0
                survey = _Survey(
                    size,
                    Orientation.of(frame),
                    float(stream.sample_aspect_ratio or 1),
                    Colors.of(frame),
                    bool(container.streams.audio),
                    first * listing.tick,
                    has_alpha=alpha_decoder(stream) is not None,
                )
            if time <= excerpt.start:  # Later frames are fitted to the excerpt's first.
                survey.size = size
            survey.has_alpha |= has_alpha(frame)
            survey.stamps.append(stamp)
            if frame.key_frame and can_seek and uses[stamp] == 1:
                survey.key_frames[stamp] = position
            may_trust &= not frame.interlaced_frame  # Each field may have a packet of its own.
            past_start += time > excerpt.start
            if may_trust and past_start == _PROBED and _complete(survey, listing):
                break
            past_end += time >= excerpt.end
            if past_end > _MAX_REORDERING:
                break
    if survey is None:
        raise InputError(f"{path} is damaged: none of its frames can be decoded.")
    return survey


def _complete(survey: _Survey, listing: _PacketListing) -> bool:
    """Takes the other frames from the packets, if those so far came as the packets promised."""
    assert listing.stamps is not None
    promised = listing.stamps[bisect_left(listing.stamps, survey.stamps[0]) :]
    if promised[: len(survey.stamps)] == survey.stamps:
        survey.stamps, survey.is_promised = promised, True
        survey.key_frames = {x: place for place, x in enumerate(promised) if x in listing.keys}
    return survey.is_promised
