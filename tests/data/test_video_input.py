import os
import random
import shutil
import socket
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video, video_file
from mevis_ext.structures import limits
from tests.support.media import (
    count_decoding,
    number_in,
    numbered_frame,
    numbered_frames,
    write_folder,
    write_gif,
    write_sound,
    write_video,
)

COUNT = 60
KINDS = {
    "plain.mp4": {},
    "index first.mp4": {"movflags": "faststart"},
    "fragmented.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "open groups.mp4": {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"},
    "ten bits.mov": {"codec": "libx265", "pix_fmt": "yuv420p10le", "x265-params": "log-level=0"},
    "vp9.webm": {"codec": "libvpx-vp9", "cpu-used": "8"},
    "recorded live.webm": {"codec": "libvpx", "live": "1"},
    "grey.mkv": {"codec": "ffv1", "pix_fmt": "gray"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "reordered mpeg4.avi": {"codec": "mpeg4", "bf": "2"},
    "reordered h264.avi": {"x264-params": "b-adapt=0:scenecut=0"},
    "broadcast.ts": {},
    "no stamps.h264": {},
    "animated.gif": None,
    "animated.png": None,
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("vidéos d'été"), numbered_frames(COUNT)
    for name, options in KINDS.items():
        if options is None:
            write_gif(folder / name, frames)
        else:
            write_video(folder / name, frames, **options)
    write_folder(folder / "frames", frames)
    return folder


def numbers(source):
    read = source.reader()
    return [number_in(read(index)) for index in range(len(source))]


@pytest.mark.parametrize("name", [*KINDS, "frames"])
def test_every_frame_is_read_in_any_order_with_its_time(videos, name):
    source = open_video(videos / name, folder_fps=10)
    assert (source.name, source.size) == (Path(name).stem, (48, 70))
    assert source.times == pytest.approx(np.arange(COUNT) / 10)
    assert source.end_time == pytest.approx(COUNT / 10)
    read = source.reader()
    order = [*range(COUNT), *range(COUNT)[::-1], *random.Random(0).choices(range(COUNT), k=20)]
    assert [number_in(read(index)) for index in order] == order


@pytest.mark.parametrize("name", [*KINDS, "frames"])
def test_an_excerpt_keeps_the_numbers_and_times_of_the_whole_video(videos, name):
    source = open_video(videos / name, fps=2.5, start=3.7, end=5.3, folder_fps=10)
    assert numbers(source) == list(map(int, source.frame_names)) == [37, 41, 45, 49]
    assert source.times == pytest.approx([3.7, 4.1, 4.5, 4.9])
    assert source.end_time == pytest.approx(5.3)


def test_reading_forwards_decodes_each_frame_once_and_a_jump_decodes_few(videos, monkeypatch):
    source, counted = open_video(videos / "plain.mp4"), count_decoding(monkeypatch)
    numbers(source)
    assert counted.frames == COUNT
    source.reader()(COUNT - 1)
    assert counted.frames <= COUNT + 12


def test_frames_are_not_kept(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered_frames(100, (240, 320)), preset="ultrafast")
    tracemalloc.start()
    try:
        for _ in open_video(path).clip(0, 0).images:
            pass
        assert tracemalloc.get_traced_memory()[1] < 15 * 240 * 320 * 3
    finally:
        tracemalloc.stop()


def test_a_rate_at_or_above_the_sources_keeps_every_frame(tmp_path):
    path = write_video(tmp_path / "a.webm", numbered_frames(40), "libvpx", fps=30)
    assert len(open_video(path, fps=30)) == len(open_video(path, fps=1000)) == 40


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_frame_rate_keeps_its_times(tmp_path, name):
    times = [0, 0.02, 0.04, 0.5, 0.52, 1.3, 2.0]
    path = write_video(tmp_path / name, numbered_frames(7), times=times)
    assert open_video(path).times == pytest.approx(times)
    assert numbers(open_video(path, fps=2)) == [0, 3, 5, 6]


def test_a_time_belongs_to_the_frame_that_is_on_screen(tmp_path):
    source = open_video(write_video(tmp_path / "a.mp4", numbered_frames(3), times=[0, 10, 10.1]))
    times = -1, 0, 6, 9.99, 10, 10.09, 10.1, 99
    assert list(map(source.index_at, times)) == [0, 0, 0, 0, 1, 1, 2, 2]
    source = open_video(write_video(tmp_path / "b.mp4", numbered_frames(9), fps=30))
    assert [source.index_at(round(time, 3)) for time in source.times] == list(range(9))


def test_a_repeated_stamp_loses_neither_a_frame_nor_the_timing(tmp_path):
    times = [number**2 / 100 for number in (0, 1, 2, 2, *range(3, 20))]
    source = open_video(
        write_video(tmp_path / "a.webm", numbered_frames(21), "libvpx", times=times)
    )
    assert numbers(source) == list(range(21))
    assert source.times == pytest.approx(times, abs=1e-3)
    assert np.diff(source.times).min() > 0


def test_frames_hidden_by_trimming_are_left_out(tmp_path):
    times = [(number - 5) / 10 for number in range(20)]
    source = open_video(write_video(tmp_path / "a.mp4", numbered_frames(20), times=times))
    assert numbers(source) == list(range(5, 20))
    assert (source.frame_names[0], source.times[0]) == ("00000", 0)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_phone_video_comes_upright(tmp_path, turns, mirrored):
    upright = numbered_frame(3)
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -turns).copy()
    path = write_video(
        tmp_path / "a.mov",
        [stored] * 2,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    source = open_video(path)
    assert source.size == (48, 70)
    assert np.abs(source.reader()(1).astype(int) - upright).mean() < 5


@pytest.mark.parametrize(("size", "resized"), [((37, 91), (26, 64)), ((2160, 3840), (36, 64))])
def test_a_clip_is_resized_and_remembers_the_original_size(tmp_path, size, resized):
    path = write_video(tmp_path / "a.avi", numbered_frames(2, size), "mjpeg", "yuvj420p")
    clip = open_video(path, start=0.1).clip(40, 64)
    assert (clip.size, clip.times, clip.images[0].shape) == (size, [0], (3, *resized))
    assert number_in(clip.pixels(0)) == number_in(clip.original(0)) == 1
    assert clip.original(0).shape == (*size, 3)


def test_the_digest_follows_the_content_and_the_chosen_frames_but_not_the_name(videos, tmp_path):
    def digest(path, **excerpt):
        return open_video(path, **excerpt).clip(0, 0).digest()

    plain = videos / "plain.mp4"
    other = write_video(tmp_path / "plain.mp4", numbered_frames(COUNT)[::-1])
    assert digest(plain) == digest(shutil.copy(plain, tmp_path / "copy.mp4"))
    digests = [digest(plain), digest(other), digest(plain, end=3), digest(plain, start=3)]
    assert len(set(digests)) == 4


def test_a_folder_is_read_in_natural_order_without_its_stray_files(tmp_path):
    write_folder(tmp_path, numbered_frames(12), "Shot {}.JPG")
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "._Shot 1.JPG").write_text("a resource fork")
    (tmp_path / "old.png").mkdir()
    source = open_video(tmp_path)
    assert numbers(source) == list(range(12))
    assert (source.frame_names[10], source.times[6]) == ("Shot 10", 1.0)


@pytest.mark.parametrize(("name", "mode"), [("a.png", "L"), ("a.jpg", "CMYK"), ("a.webp", "RGB")])
def test_one_image_is_a_video_of_one_frame(tmp_path, name, mode):
    Image.fromarray(numbered_frame(9)).convert(mode).save(tmp_path / name)
    source = open_video(tmp_path / name)
    assert (source.name, source.frame_names, numbers(source)) == ("a", ["a"], [9])


@pytest.mark.parametrize(
    ("file", "name"),
    [("%03d.mp4", "%03d"), ("concat:a.mp4", "concat:a"), ("...mp4", "video"), ("clip", "clip")],
)
def test_a_file_name_is_only_a_name(videos, tmp_path, monkeypatch, file, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(videos / "plain.mp4", file)
    source = open_video(file)
    assert (source.name, len(source)) == (name, COUNT)


@pytest.mark.parametrize("share", [0.05, 0.5, 0.93])
@pytest.mark.parametrize("name", [n for n in KINDS if not n.endswith(("ts", "h264", "png"))])
def test_a_cut_off_file_is_refused(videos, tmp_path, name, share):
    content = (videos / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(InputError, match=f"{name} is cut off"):
        open_video(tmp_path / name)


@pytest.mark.parametrize("name", ["plain.mp4", "vp9.webm", "mjpeg.avi", "animated.gif"])
def test_data_after_the_video_does_no_harm(videos, tmp_path, name):
    (tmp_path / name).write_bytes((videos / name).read_bytes() + b"\xff\xfe the camera's own notes")
    assert len(open_video(tmp_path / name)) == COUNT


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.mp4", lambda path: None, "there is no file or folder"),
        ("a.mp4", Path.touch, "is empty"),
        ("a.mp4", lambda path: path.write_text("Not found"), "is not a video"),
        ("a.txt", lambda path: path.write_text("Some notes\n" * 500), "is not a video"),
        ("a.png", lambda path: path.write_text("Not found"), "not an image"),
        ("a.mp4", write_sound, "only sound"),
        ("a.wav", lambda path: write_sound(path, "pcm_s16le"), "only sound"),
        ("a.mp4", os.mkfifo, "neither a file nor a folder"),
        ("frames", Path.mkdir, "holds no frames"),
    ],
)
def test_what_is_no_video_gets_a_message_that_names_it(tmp_path, name, make, message):
    make(tmp_path / name)
    with pytest.raises(InputError, match=message) as error:
        open_video(tmp_path / name)
    assert name in str(error.value)


def test_images_of_mixed_size_are_refused(tmp_path):
    folder = write_folder(tmp_path / "a", [numbered_frame(0), numbered_frame(1, (40, 50))])
    with pytest.raises(InputError, match=r"0\.png is 70x48, but 1\.png is 50x40"):
        open_video(folder)


def test_a_video_that_changes_size_is_fitted_to_its_first_frame(videos, tmp_path):
    path = write_video(tmp_path / "a.h264", numbered_frames(3, (96, 160)))
    path.write_bytes(path.read_bytes() + (videos / "no stamps.h264").read_bytes())
    source = open_video(path)
    later = source.reader()(8)
    assert later.shape == (96, 160, 3) and source.size == (96, 160)
    assert number_in(later[:, 10:150]) == 5 and not later[:, :10].any()
    assert open_video(path, start=source.times[4]).size == (48, 70)


def test_two_frames_may_not_share_a_name(tmp_path):
    for name in ("{}.png", "{}.jpg"):
        write_folder(tmp_path, numbered_frames(1), name)
    with pytest.raises(InputError, match=r"both 0\.jpg and 0\.png"):
        open_video(tmp_path)


@pytest.mark.parametrize(
    ("excerpt", "message"),
    [
        ({"fps": 0}, "fps must be above 0"),
        ({"fps": float("nan")}, "fps must be above 0"),
        ({"folder_fps": -1}, "frame rate must be above 0"),
        ({"start": -1}, "start must be 0 seconds or more"),
        ({"end": 0}, "must come after start"),
        ({"start": 7}, "no frame from 7 s on; it lasts 6.00 s"),
    ],
)
def test_an_impossible_excerpt_is_refused(videos, excerpt, message):
    with pytest.raises(InputError, match=message):
        open_video(videos / "plain.mp4", **excerpt)


def test_nothing_opens_a_url_or_another_file(videos, tmp_path):
    shutil.copy(videos / "broadcast.ts", tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for given in (url, Path(url)):
            with pytest.raises(InputError, match="is a URL"):
                open_video(given)
        for target in (url, "other.ts"):
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{target}\n#EXT-X-ENDLIST\n"
            for text in (playlist, f"ffconcat version 1.0\nfile '{target}'\n"):
                for name in ("a.mp4", "a.m3u8"):
                    (tmp_path / name).write_text(text)
                    with pytest.raises(InputError, match="is not a video"):
                        open_video(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_too_many_frames_are_refused_before_any_is_decoded(tmp_path, monkeypatch):
    video = write_video(tmp_path / "a.mp4", numbered_frames(6))
    folder = write_folder(tmp_path / "a", numbered_frames(6))
    monkeypatch.setattr(limits, "MAX_FRAMES", 5)
    assert len(open_video(video, fps=5)) == len(open_video(folder, end=0.5)) == 3
    monkeypatch.delattr(video_file, "decode")
    for each in (video, folder):
        with pytest.raises(InputError, match="6 frames, past the limit of 5"):
            open_video(each)
