"""An export plays as long as its source, with all of its sound."""

from fractions import Fraction

import av
import numpy as np
import pytest

from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import Matte, SavedResult, export
from mevis_ext.visualization.video_writer import Playback
from tests.support.media import (
    beep_in,
    mp4_writer,
    number_in,
    numbered_frames,
    read_video,
    write_folder,
    write_video,
)
from tests.support.saved_results import HAT, saved

NAMES = "blur.mp4", "blur.mov", "blur.mkv", "blur.webm", "cutout.mov", "cutout.webm"


def exports(result, names=NAMES):
    for name in names:
        yield export(result, name.partition(".")[0], result / name, Matte(hard=True))


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("a.mkv", {}), ("a.mkv", {"live": "1"}), ("a.ts", {}), ("a.mov", {})],
)
@pytest.mark.parametrize("fps", [None, 2])
def test_sound_that_outlasts_the_last_frame_is_kept(tmp_path, name, options, fps):
    video = write_video(tmp_path / name, numbered_frames(3), beep=2.8, bf="0", **options)
    result = saved(video, tmp_path / "out", [HAT], fps=fps)
    for path in exports(result, NAMES if name == "a.mp4" else NAMES[:1]):
        assert beep_in(path) == pytest.approx(beep_in(video), abs=0.01)
        assert read_video(path)[2] == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("start", [0, 3.5])
def test_sound_that_ends_early_shortens_nothing(tmp_path, start):
    video = write_video(tmp_path / "a.mkv", numbered_frames(5), fps=1, beep=0.5, bf="0")
    for path in exports(saved(video, tmp_path / "out", [HAT], start=start), NAMES[::3]):
        assert read_video(path)[2] == pytest.approx(1 if start else 5, abs=0.05)


def test_sound_before_the_first_frame_is_kept(tmp_path):
    video = write_video(tmp_path / "a.mkv", numbered_frames(2), times=[2, 2.1], beep=0.5, bf="0")
    for path in exports(saved(video, tmp_path / "out", [HAT])):
        assert beep_in(path) == pytest.approx(-1.5, abs=0.03)
        assert read_video(path)[2] == pytest.approx(read_video(video)[2], abs=0.05)


@pytest.mark.parametrize(
    ("name", "options", "hold"),
    [("a.mp4", {}, 1), ("a.mp4", {"bf": "0"}, 40), ("a.mkv", {}, 40)],
)
def test_an_export_is_as_long_as_its_source_at_a_variable_rate(tmp_path, name, options, hold):
    with av.open(video := tmp_path / name, "w") as file:
        stream = file.add_stream("libx264", 10, options)
        stream.codec_context.height, stream.codec_context.width = 48, 70
        packets = []
        for tenths in (*range(8), 50, 51, 52):
            frame = av.VideoFrame.from_ndarray(numbered_frames(1)[0], "rgb24")
            frame.pts, frame.time_base = tenths, Fraction(1, 10)
            packets += stream.encode(frame)
        for packet in packets + stream.encode():
            packet.duration = hold if packet.pts == 52 else 1
            file.mux(packet)
    length = read_video(video)[2]
    assert length == pytest.approx(5.2 + hold / 10)
    for path in exports(saved(video, tmp_path / "out", [HAT])):
        assert read_video(path)[2] == pytest.approx(length, abs=2e-3)


def test_an_excerpt_takes_its_part_of_a_held_frame(tmp_path):
    video = write_video(tmp_path / "a.mkv", numbered_frames(3), times=[0, 4, 4.1], beep=1.5, bf="0")
    result = saved(video, tmp_path / "out", [HAT], start=1, end=2.5)
    (path,) = exports(result, NAMES[:1])
    (frame,), _, length = read_video(path)
    assert frame.shape == (48, 70, 3) and length == pytest.approx(1.5, abs=0.03)
    assert beep_in(path) == pytest.approx(beep_in(video) - 1, abs=0.01)
    rows = export(result, "mot", tmp_path / "gt.txt").read_text()
    assert rows.startswith("1,") and number_in(SavedResult(result).source.reader()(0)) == 0


def test_a_result_that_left_out_the_held_frame_still_exports(tmp_path):
    video = write_video(tmp_path / "a.mkv", numbered_frames(3), times=[0, 4, 4.1])
    record = saved(video, tmp_path / "out", [HAT], start=4) / "masks.json"
    record.write_text(record.read_text().replace('"start": 4', '"start": 1'))
    source = SavedResult(record).source
    assert (source.origin.start, source.frame_names) == (1, ["00001", "00002"])


@pytest.mark.parametrize("step", [6 * 3600, 86400, 365 * 86400])
def test_frames_may_be_days_apart(tmp_path, step):
    folder = write_folder(tmp_path / "a", numbered_frames(3))
    shown = Playback.of(open_video(folder, folder_fps=1 / step))
    with mp4_writer(overlay := tmp_path / "a.mp4", shown.size, shown.times, shown.end_time) as add:
        for frame in numbered_frames(3):
            add(frame)
    for path in (overlay, *exports(saved(folder, tmp_path / "out", [HAT], folder_fps=1 / step))):
        _, times, length = read_video(path)
        assert [*times, length] == pytest.approx(step * np.arange(4))
