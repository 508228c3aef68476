"""How often a clip's frames are decoded, in whatever order they are read."""

import errno
import io
import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mevis_ext.common.cancelling import Cancelled, cancelled_by
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video, spill
from mevis_ext.data.video_input.store import FrameStore
from tests.support.media import count_decoding, number_in, numbered_frames, write_video

COUNT, FRAME_BYTES = 120, 48 * 70 * 3
KEYFRAMES = range(0, COUNT, 5)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4", numbered_frames(COUNT), g="40")


@pytest.fixture
def clip(video):
    return open_video(video).clip(24, 99)


@pytest.fixture
def counted(clip, monkeypatch):
    return count_decoding(monkeypatch)


def check(clip, frames):
    assert [number_in(clip.original(each)) for each in frames] == list(frames)


def draw(clip, ahead):
    """As a renderer that looks at a later keyframe first, and the overlay behind it."""
    for frame in range(COUNT):
        clip.images.move_to(frame)
        check(clip, [min(frame + ahead, COUNT - 1) // 5 * 5, min(frame + 2, COUNT - 1), frame])


def limit(monkeypatch, disk, memory):
    monkeypatch.setattr(spill, "_DISK_BYTES", disk * FRAME_BYTES)
    monkeypatch.setattr(spill, "_MEMORY_BYTES", memory * FRAME_BYTES)


def helpers_end():
    for each in threading.enumerate():
        if each.name.startswith("read-ahead"):
            each.join(10)
    return not any(each.name.startswith("read-ahead") for each in threading.enumerate())


def test_a_frame_and_its_original_are_decoded_once(clip, counted):
    for frame in range(COUNT):
        assert (clip.images[frame].shape, clip.original(frame).shape) == ((3, 24, 35), (48, 70, 3))
    assert (counted.frames, counted.starts) == (COUNT, 1)


def test_retained_frames_are_read_backwards_unchanged_with_no_seek(clip, counted):
    clip.retain(KEYFRAMES)
    first = [clip.original(frame).copy() for frame in range(COUNT)]
    assert all(np.array_equal(clip.original(each), first[each]) for each in KEYFRAMES[::-1])
    assert (counted.frames, counted.starts) == (COUNT, 1)


@pytest.mark.parametrize("retained", [(), KEYFRAMES])
@pytest.mark.parametrize("step", [1, 5])
def test_other_frames_are_read_backwards_in_blocks(clip, counted, retained, step):
    clip.retain(retained)
    check(clip, range(COUNT - 5, -1, -step))
    assert counted.starts <= 6 and counted.frames <= 2 * COUNT


def test_a_reader_that_looks_ahead_and_one_behind_it_share_a_pass(clip, counted):
    clip.retain(KEYFRAMES)
    check(clip, range(COUNT))
    draw(clip, ahead=50)
    assert counted.starts == 2 and counted.frames <= 2 * COUNT


def test_past_its_bound_the_spill_loses_the_least_recently_used(monkeypatch):
    limit(monkeypatch, disk=3, memory=2)
    kept = spill.Spill((48, 70, 3))
    for frame, pixels in enumerate(numbered_frames(9)):
        kept.put(frame, pixels, spared=[1])
        assert number_in(kept.get(0)) == 0
    assert [number_in(kept.get(each)) for each in range(9) if each in kept] == [0, 1, 8]
    assert kept._file.seek(0, 2) == 3 * FRAME_BYTES


class FullDisk(io.BytesIO):
    def write(self, data):
        if self.tell() >= 5 * FRAME_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data)


@pytest.mark.parametrize("file", [FullDisk, lambda: open("/no such folder/file", "wb")])  # noqa: SIM115
def test_a_full_disk_costs_only_time(video, monkeypatch, file):
    limit(monkeypatch, disk=99, memory=16)
    monkeypatch.setattr(spill.tempfile, "TemporaryFile", file)
    clip, counted = open_video(video).clip(0, 0), count_decoding(monkeypatch)
    clip.retain(KEYFRAMES)
    check(clip, [*range(COUNT), *KEYFRAMES[::-1]])
    draw(clip, ahead=50)
    assert counted.starts < COUNT / 4


def test_memory_does_not_grow_with_what_is_kept():
    shape = 200, 300, 3
    store = FrameStore(lambda frame: np.full(shape, frame, np.uint8), COUNT, shape)
    store.retain(KEYFRAMES)
    tracemalloc.start()
    try:
        for frame in range(COUNT):
            store.move_to(frame)
            store.read(min(frame + 50, COUNT - 1))
            assert store.read(frame).max() == frame
        assert tracemalloc.get_traced_memory()[1] < 12 * np.prod(shape)
    finally:
        tracemalloc.stop()


def test_threads_may_read_one_clip(clip):
    clip.retain(KEYFRAMES)
    orders = [range(COUNT), range(COUNT)[::-1], random.Random(0).choices(range(COUNT), k=20)]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, [clip] * 3, orders))


@pytest.mark.parametrize("fault", [InputError, KeyboardInterrupt])
def test_frames_are_read_ahead_up_to_a_fault_which_waits_for_its_frame(fault):
    read_by = {}

    def read(frame):
        read_by[frame] = threading.current_thread()
        if frame == 4:
            raise fault
        return np.full(1, frame, np.uint8)

    store = FrameStore(read, 20, (1,))
    assert [store.read(frame) for frame in range(4)] == [0, 1, 2, 3]
    assert helpers_end() and max(read_by) == 4 and read_by[3] is not threading.current_thread()
    with pytest.raises(fault):
        store.read(4)
    assert [store.read(frame) for frame in range(5, 9)] == [5, 6, 7, 8] and helpers_end()


def test_a_long_way_to_a_frame_can_be_cancelled(clip):
    clip.images.move_to(0)
    (stop := threading.Event()).set()
    with pytest.raises(Cancelled), cancelled_by(stop):
        clip.original(100)
    check(clip, [100, 0])
