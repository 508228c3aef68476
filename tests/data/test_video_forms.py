"""Less common forms of frames and of video."""

import av
import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video
from tests.support.media import number_in, numbered_frame, numbered_frames, write_folder


@pytest.mark.parametrize("suffix", ["bmp", "TIF", "tiff", "webp"])
def test_a_folder_holds_any_kind_of_still(tmp_path, suffix):
    source = open_video(write_folder(tmp_path, numbered_frames(3), f"{{}}.{suffix}"))
    assert [number_in(source.reader()(index)) for index in range(len(source))] == [0, 1, 2]


def test_a_tiff_stack_is_a_video(tmp_path):
    first, *others = map(Image.fromarray, numbered_frames(6))
    first.save(tmp_path / "a.tif", save_all=True, append_images=others)
    source = open_video(tmp_path / "a.tif", start=1, folder_fps=4)
    assert source.frame_names == ["00004", "00005"] and number_in(source.reader()(1)) == 5
    with pytest.raises(InputError, match="a stack of frames"):
        open_video(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["0.0", "0.25", "0.5", "0.75", "1.0", "10.125"],
        ["t0s", "t0,05s", "t0,1s", "t2s"],
        ["0.050", "0.100", "0.950"],
        ["take1.2", "take1.9", "take1.10", "take2.1"],
        ["9", "10", "a-1", "a1"],
    ],
)
def test_frames_come_in_the_order_of_their_numbers(tmp_path, names):
    for name in names:
        Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.png")
    assert open_video(tmp_path).frame_names == names


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif"])
@pytest.mark.parametrize("stated_in", ["exif", "xmp"])
def test_a_turned_picture_has_the_size_of_its_pixels(tmp_path, suffix, stated_in):
    xmp, exif, text = '<rdf:Description tiff:Orientation="6"/>', Image.Exif(), PngInfo()
    exif[0x0112] = 6
    text.add_itxt("XML:com.adobe.xmp", xmp)
    by_xmp = {"xmp": xmp.encode(), "pnginfo": text, "tiffinfo": {700: xmp.encode()}}
    stored = Image.fromarray(np.rot90(numbered_frame(5)))
    stored.save(tmp_path / f"a.{suffix}", **({"exif": exif} if stated_in == "exif" else by_xmp))
    source = open_video(tmp_path)
    assert source.size == (48, 70) and number_in(source.reader()(0)) == 5


def tagged_video(path, luma, **tags):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 10, width=64, height=48, pix_fmt="yuv420p10le")
        frame = av.VideoFrame(64, 48, "yuv420p10le")
        for plane, level in zip(frame.planes, (luma, 512, 512), strict=True):
            plane.update(np.full(plane.buffer_size // 2, level, np.uint16))
        for name, value in {"color_range": 1, **tags}.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        container.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)])
def test_hdr_is_tone_mapped(tmp_path, transfer, white):
    """By ITU-R BT.2408, `white` is the signal of paper white, and 0.38 that of a grey card."""
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    levels = [
        open_video(tagged_video(tmp_path / "a.mkv", 64 + 876 * signal, **tags)).reader()(0).mean()
        for signal in (0, 0.38, white, 0.9, 1)
    ]
    assert levels[:3] == pytest.approx([0, 106, 232], abs=4) and levels[2] < levels[3] < levels[4]


def test_a_colour_space_that_cannot_be_converted_is_named(tmp_path):
    with pytest.raises(InputError, match="colour space that cannot be converted"):
        open_video(tagged_video(tmp_path / "a.mkv", 500, colorspace=14))
