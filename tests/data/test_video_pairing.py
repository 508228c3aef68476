"""Opening a video from its packets gives what decoding all of it gives."""

import av
import numpy as np
import pytest

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video, video_file
from tests.support.media import count_decoding, number_in, numbered_frames, write_video

COUNT = 40
B_FRAMES = {"x264-params": "b-adapt=0:scenecut=0"}
OPEN_GOPS = {"codec": "libx265", "x265-params": "log-level=0:b-adapt=0:scenecut=0"}


def written(name, **options):
    return lambda folder: write_video(folder / name, numbered_frames(COUNT), **options)


def remuxed(make, name, edit):
    """Args: edit: From the list of packets to those that are written."""

    def write(folder):
        with av.open(make(folder)) as source, av.open(folder / name, "w") as target:
            stream = target.add_stream_from_template(source.streams.video[0])
            for packet in edit([each for each in source.demux() if each.size]):
                packet.stream = stream
                target.mux(packet)
        return folder / name

    return write


def with_data(packet, data):
    changed = av.Packet(data)
    changed.pts, changed.dts, changed.time_base = packet.pts, packet.dts, packet.time_base
    return changed


def changed_at(number, change):
    return lambda packets: [
        with_data(each, change(bytes(each))) if index == number else each
        for index, each in enumerate(packets)
    ]


def stamped_in_decoding_order(packets):
    for number, packet in enumerate(packets):
        packet.pts = packet.dts = number * packet.duration
    return packets


def without_the_second_gop(packets):
    keys = [number for number, packet in enumerate(packets) if packet.is_keyframe]
    return packets[: keys[1]] + packets[keys[2] :]


ORDINARY = {
    "h264": written("a.mp4", **B_FRAMES),
    "no b-frames": written("a.mov", bf="0"),
    "variable rate": written("a.mkv", times=[n**2 / 400 + n / 50 for n in range(COUNT)]),
    "trimmed": written("a.mp4", times=[(n - 5) / 10 for n in range(COUNT)], **B_FRAMES),
    "h265": written("a.mp4", codec="libx265", **{"x265-params": "log-level=0:open-gop=0"}),
    "vp8": written("a.webm", codec="libvpx"),
    "vp9 with alpha": written("a.webm", codec="libvpx-vp9", pix_fmt="yuva420p", speed="8"),
    "mpeg4": written("a.mp4", codec="mpeg4"),
    "mjpeg": written("a.avi", codec="mjpeg", pix_fmt="yuvj420p"),
}
DOUBTFUL = {
    "spliced open gops": remuxed(written("a.mp4", **OPEN_GOPS), "b.mp4", without_the_second_gop),
    "stamps in decoding order": remuxed(ORDINARY["h264"], "b.mp4", stamped_in_decoding_order),
    "hidden vp8 frame": remuxed(
        ORDINARY["vp8"], "b.webm", changed_at(30, lambda x: bytes([x[0] & ~0x10]) + x[1:])
    ),
    "packet with no slice": remuxed(
        ORDINARY["no b-frames"], "b.mov", changed_at(35, lambda _: b"\0\0\0\1\x0a")
    ),
    "interlaced": written("a.mp4", **{"x264-params": "interlaced=1"}),
    "b-frames in avi": written("a.avi", codec="mpeg4", bf="2"),
}


def described(source):
    read = source.reader()
    pixels = np.stack([read(index) for index in range(len(source))]).tobytes()
    timing = source.times, source.end_time, source.earlier_times
    return source.frame_names, timing, source.size, source.colors, pixels


@pytest.mark.parametrize("kind", [*ORDINARY, *DOUBTFUL])
def test_a_file_is_decoded_on_opening_only_if_its_packets_are_in_doubt(tmp_path, monkeypatch, kind):
    path, counted = (ORDINARY | DOUBTFUL)[kind](tmp_path), count_decoding(monkeypatch)
    whole = open_video(path)
    assert counted.frames == (5 if kind in ORDINARY else len(whole))
    excerpt = {"start": 1.45, "end": 3, "fps": 4}
    quick = described(whole), described(open_video(path, **excerpt))
    monkeypatch.setattr(video_file, "is_order_sure", lambda *_: False)
    assert quick == (described(open_video(path)), described(open_video(path, **excerpt)))


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:4] + b"\x01" + b"\xff" * 4, lambda data: data[:4] + b"\x01\x00" + data[6:]],
)
def test_damage_is_named_when_it_is_met_and_shifts_no_frame(tmp_path, damage):
    make = remuxed(written("a.mp4", bf="0"), "b.mp4", changed_at(20, damage))
    clip, seen = open_video(make(tmp_path)).clip(0, 0), []
    with pytest.raises(InputError, match=r"b\.mp4 is damaged"):
        for frame in range(COUNT):
            seen.append(number_in(clip.original(frame)))
    assert 5 < len(seen) <= 20 and seen == list(range(len(seen)))
    with pytest.raises(InputError, match=r"b\.mp4 is damaged"):
        clip.original(20)
    assert number_in(clip.original(COUNT - 1)) == COUNT - 1


def test_a_frame_that_the_decoder_drops_without_a_word_is_missed(tmp_path, monkeypatch):
    hidden = DOUBTFUL["hidden vp8 frame"](tmp_path)
    monkeypatch.setattr(video_file, "shows_a_frame", lambda *_: True)
    read = open_video(hidden).reader()
    assert number_in(read(29)) == 29
    for _ in range(2):
        with pytest.raises(InputError, match=r"b\.webm is damaged"):
            read(30)
