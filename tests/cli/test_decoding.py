"""How many frames a whole command decodes."""

import av
import numpy as np
import pytest

from mevis_ext.cli import main
from mevis_ext.structures.mask_json import read_masks
from tests.support.color_stages import COLOR_STAGES, BoxRenderer, ColorTracker, square_frames
from tests.support.media import count_decoding, write_video

COUNT, OPENING = 24, 5


@pytest.fixture(autouse=True)
def stages_that_read_as_the_real_ones(tmp_path, monkeypatch):
    track, render = ColorTracker.track, BoxRenderer.render

    def follows_backwards(self, clip, sentences, progress):
        clip.retain(clip.keyframes(5))
        tracks = track(self, clip, sentences, progress)
        assert all(clip.pixels(each).any() for each in clip.keyframes(5)[::-1])
        return tracks

    def looks_ahead(self, clip, tracks):
        for frame, masks in enumerate(render(self, clip, tracks)):
            assert clip.original(min(frame + 10, len(clip) - 1)).any() and clip.images[frame].any()
            yield masks

    monkeypatch.setattr(ColorTracker, "track", follows_backwards)
    monkeypatch.setattr(BoxRenderer, "render", looks_ahead)
    monkeypatch.chdir(tmp_path)


def segment(video, *arguments):
    options = ["--opts", *COLOR_STAGES, "MODEL.TRACKER.CACHE", "False"]
    return main(["segment", video, "red", "--output", "out", *arguments, *options])


@pytest.mark.parametrize("video", ["a.mp4", "a.mkv"])
def test_segmenting_decodes_twice_and_exporting_once(monkeypatch, video):
    frames = square_frames(COUNT, (92, 122))
    if video == "a.mp4":
        write_video(video, frames, g="99")
    else:
        opaque = np.full((92, 122), 255, np.uint8)
        write_video(video, [np.dstack([each, opaque]) for each in frames], "ffv1", "bgra")
    counted = count_decoding(monkeypatch)
    assert segment(video) == 0
    assert COUNT < counted.frames <= 2 * COUNT + OPENING
    for format in ("cutout", "blur", "coco"):
        counted.frames = 0
        assert main(["export", "out/a", "--format", format, "--output", format]) == 0
        assert COUNT <= counted.frames <= COUNT + OPENING


def test_damage_that_shows_late_leaves_the_earlier_result_whole(tmp_path, capsys):
    def result():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.glob("out/**/*")}

    # Far from the end, where a decoder with many threads would only drop the frame.
    video = write_video(tmp_path / "a.mp4", 2 * square_frames(COUNT, (92, 122)))
    assert segment("a.mp4") == 0
    before, content = result(), bytearray(video.read_bytes())
    with av.open(video) as container:
        place = list(container.demux())[COUNT - 2].pos + 5  # Past the slice's length and type.
    content[place : place + 4] = bytes(4)
    video.write_bytes(content)
    capsys.readouterr()
    with pytest.raises(SystemExit, match="1"):
        segment("a.mp4", "--overwrite")
    said = capsys.readouterr()
    assert f"{2 * COUNT} frames" in said.out and "a.mp4 is damaged" in said.err
    assert result() == before


def test_frames_that_the_decoder_drops_are_left_out_by_every_command(tmp_path, capsys):
    options = {"x265-params": "log-level=0:open-gop=0:bframes=0:keyint=1"}
    video = write_video(tmp_path / "a.mp4", square_frames(COUNT, (92, 122)), "libx265", **options)
    content = bytearray(video.read_bytes())
    with av.open(video) as container:
        packet = list(container.demux())[15]
    place = content.index(b"\x28\x01", packet.pos) + 2  # The header of an IDR slice.
    content[place : place + 2] = b"\x80\x00"
    video.write_bytes(content)
    assert segment("a.mp4") == 0 and "Starting again" in capsys.readouterr().out
    assert segment("a.mp4") == segment("a.mp4", "--append") == 0
    times = read_masks(tmp_path / "out/a/masks.json").times
    assert times == pytest.approx([number / 10 for number in range(COUNT) if number != 15])
    assert main(["export", "out/a", "--format", "blur", "--output", "blur"]) == 0
    assert len(list(tmp_path.glob("blur/*"))) == COUNT - 1
