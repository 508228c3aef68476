import av
import numpy as np
import pytest

from tests.support.media import mp4_writer, read_video


def write(path, size, times, end_time, **options):
    with mp4_writer(path, size, times, end_time, **options) as add_frame:
        for _ in times:
            add_frame(np.full((*size, 3), (220, 60, 30), np.uint8))
    return path


@pytest.mark.parametrize("codecs", [{"libx264", "libvpx-vp9"}, {"libvpx-vp9"}])
@pytest.mark.parametrize(("times", "end"), [([5, 5.02, 5.5, 7.25], 7.5), ([0], 3)])
def test_frames_keep_their_times_and_colours(tmp_path, monkeypatch, codecs, times, end):
    monkeypatch.setattr(av, "codecs_available", codecs)
    frames, written, length = read_video(
        write(tmp_path / "a.mp4", (32, 45 + len(times) % 2), times, end)
    )
    assert written == pytest.approx([time - times[0] for time in times])
    assert length == pytest.approx(end - times[0], abs=1e-3)
    assert frames[0].shape == (32, 45 + len(times) % 2, 3)
    assert np.abs(frames[-1] - np.array((220, 60, 30))).max() <= 4


def test_the_file_is_what_browsers_play_and_keeps_the_shape_of_its_pixels(tmp_path):
    path = write(tmp_path / "a.mp4", (64, 8192), [0], 1, pixel_aspect=4 / 3)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    with av.open(path) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, codec.width) == ("h264", "yuv420p", 8192)
        assert float(stream.sample_aspect_ratio) == pytest.approx(4 / 3)
