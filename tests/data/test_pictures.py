"""Photos as phones and editors save them, and interlaced video."""

import struct
from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.frame_files import frame_paths
from mevis_ext.data.frames import frame_size, read_frame
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import export
from tests.support.media import number_in, numbered_frame, read_video
from tests.support.saved_results import HAT, saved

STORED = (200, 90, 60)
# The colorants and gamma (None: sRGB's curve) of two profiles, and what STORED is in sRGB.
P3 = ((0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)), None
ADOBE = ((0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)), 2.2
P3_SHOWN, ADOBE_SHOWN = (216, 81, 48), (228, 89, 55)


def profile(space, tags, kind=b"mntr", connection=b"XYZ "):
    tags = {b"wtpt": xyz((0.9642, 1, 0.8249)), **tags}
    table, body, start = b"", b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += name + struct.pack(">2I", start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    head = struct.pack(">I4xI", start + len(body), 0x02100000) + kind + space + connection
    head = (head + bytes(12) + b"acsp").ljust(68, b"\0") + tags[b"wtpt"][8:]
    return head.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def xyz(values):
    return b"XYZ " + struct.pack(">4x3i", *(round(each * 65536) for each in values))


def curve(gamma):
    if gamma is None:
        return b"para" + struct.pack(">4xH2x5i", 3, 157286, 62119, 3417, 5072, 2651)
    return b"curv" + struct.pack(">4xIH", 1, round(gamma * 256))


def rgb_profile(colorants, gamma):
    tags = {x + b"XYZ": xyz(each) for x, each in zip((b"r", b"g", b"b"), colorants, strict=True)}
    return profile(b"RGB ", tags | {x + b"TRC": curve(gamma) for x in (b"r", b"g", b"b")})


def grey_press():
    """A CMYK profile by which the colours print a lightness of 50, and black 0."""
    ramp, matrix = bytes(range(256)), struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel()))
    table = (
        b"mft1"
        + struct.pack(">4x3Bx", 4, 3, 2)
        + matrix
        + ramp * 4
        + b"\x80\x80\x80\0\x80\x80" * 8
        + ramp * 3
    )
    return profile(b"CMYK", {b"A2B0": table}, b"prtr", b"Lab ")


def chunks(**values):
    info = PngInfo()
    for name, numbers in values.items():
        info.add(
            name.encode(), struct.pack(f">{len(numbers)}I", *(round(x * 1e5) for x in numbers))
        )
    return {"pnginfo": info}


LINEAR_GREY = {"icc_profile": profile(b"GRAY", {b"kTRC": curve(1)})}
SRGB = {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()}
P3_PNG = chunks(gAMA=[0.45455], cHRM=[0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06])
P3_HEIC = {"color_primaries": 12, "transfer_characteristics": 13, "save_nclx_profile": True}


@pytest.mark.parametrize(
    ("suffix", "mode", "stored", "options", "shown"),
    [
        *(
            (suffix, "RGB", STORED, {"icc_profile": rgb_profile(*P3)}, P3_SHOWN)
            for suffix in ("jpg", "png", "webp", "tif", "heic", "avif")
        ),
        ("png", "RGBA", (*STORED, 255), {"icc_profile": rgb_profile(*ADOBE)}, ADOBE_SHOWN),
        ("png", "P", STORED, {"icc_profile": rgb_profile(*ADOBE)}, ADOBE_SHOWN),
        ("jpg", "CMYK", (0, 200, 0, 0), {"icc_profile": grey_press()}, 119),
        ("jpg", "L", 128, LINEAR_GREY, 188),
        ("png", "I;16", 1 << 15, LINEAR_GREY, 188),
        ("png", "L", 128, chunks(gAMA=[1]), 187),
        ("png", "RGB", STORED, P3_PNG, P3_SHOWN),
        ("heic", "RGB", STORED, P3_HEIC, P3_SHOWN),
        ("png", "RGB", STORED, chunks(gAMA=[0.45455]), STORED),
        ("jpg", "RGB", STORED, SRGB, STORED),
        ("jpg", "RGB", STORED, {"icc_profile": b"damaged" * 40}, STORED),
        ("jpg", "RGB", STORED, LINEAR_GREY, STORED),
    ],
)
def test_a_photo_looks_the_same_after_an_export(tmp_path, suffix, mode, stored, options, shown):
    photo = tmp_path / f"a.{suffix}"
    Image.new(mode, (64, 48), stored).save(photo, quality=100, **options)
    result = saved(photo, tmp_path / "out", [HAT])
    frame = export(result, "yolo", tmp_path / "labels") / "images/train/a.jpg"
    for path in (frame, export(result, "blur", tmp_path / "b.png")):
        with Image.open(path) as image:
            assert "icc_profile" not in image.info
            assert np.abs(np.asarray(image)[40, 60] - np.array(shown)).max() <= 4


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_the_code_points_of_hdr_and_wide_gamuts_count(tmp_path, suffix):
    Image.new("RGB", (64, 48), STORED).save(photo := tmp_path / f"a.{suffix}", **P3_HEIC)
    before, mark, after = photo.read_bytes().partition(b"colrnclx")
    photo.write_bytes(before + mark + struct.pack(">2H", 12, 13) + after[4:])
    assert np.abs(read_frame(str(photo))[0, 0] - np.array(P3_SHOWN)).max() <= 4
    # 58% of PQ is paper white.
    Image.new("L", (64, 48), 148).convert("RGB").save(photo, **P3_HEIC)
    before, mark, after = photo.read_bytes().partition(b"colrnclx")
    photo.write_bytes(before + mark + struct.pack(">2H", 9, 16) + after[4:])
    assert read_frame(str(photo)).min() > 225


@pytest.mark.parametrize("suffix", ["HEIC", "avif"])
def test_a_phones_photos_are_read_whole_and_upright(tmp_path, suffix):
    exif, tiles = Image.Exif(), {"tile_size": 64} if suffix == "HEIC" else {}
    exif[0x0112] = 6
    for number in (9, 10):
        stored = Image.fromarray(np.rot90(numbered_frame(number, (192, 140))))
        stored.save(tmp_path / f"IMG_{number}.{suffix}", exif=exif.tobytes(), **tiles)
    (path,) = frame_paths(tmp_path, ["IMG_9"])  # As a data set finds it.
    assert suffix != "HEIC" or b"grid" in (tmp_path / "IMG_9.HEIC").read_bytes()
    assert frame_size(path) == open_video(path).size == (192, 140)
    read = open_video(tmp_path).reader()
    assert [number_in(each) for each in (read(0), read(1), read_frame(path))] == [9, 10, 9]


def test_a_heic_gives_its_primary_picture_and_a_damaged_one_is_refused(tmp_path):
    burst = pillow_heif.from_pillow(Image.fromarray(numbered_frame(1, (64, 70))))
    burst.add_from_pillow(Image.fromarray(numbered_frame(2, (64, 84))))
    burst.save(photo := tmp_path / "a.heic", primary_index=1)
    source = open_video(photo)
    assert (len(source), source.size, number_in(source.reader()(0))) == (1, (64, 84), 2)
    for length in (-40, 100):
        photo.write_bytes(photo.read_bytes()[:length])
        with pytest.raises(InputError, match=r"a\.heic"):
            open_video(photo).reader()(0)


def interlaced(first_field, count):
    """A bar moves by 6 pixels from each field to the next. The left has still, fine lines."""
    frames = np.full((count, 64, 448, 3), 40, np.uint8)
    frames[:, ::4, :32] = 200
    for field in range(2 * count):
        frames[field // 2, (field + first_field) % 2 :: 2, 64 + 6 * field :][:, :24] = 230
    return list(frames)


@pytest.mark.parametrize(("order", "name"), [("tff", "a.mts"), ("bff", "a.mp4")])
def test_interlaced_video_shows_each_frames_first_field_without_combs(tmp_path, order, name):
    options = {"flags": "+ildct+ilme", "x264-params": f"{order}=1", "crf": "4", "g": "6"}
    frames = interlaced(order == "bff", 26)
    with av.open(video := tmp_path / name, "w", "mpegts" if name == "a.mts" else None) as file:
        stream = file.add_stream("libx264", 25, options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in marked(frames, order):
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    source = open_video(video)
    forwards = list(map(source.reader(), range(26)))
    for index in (24, 25, 18, 0):  # Key frames, and the ends.
        assert np.array_equal(source.reader()(index), forwards[index])
    assert np.abs(forwards[9][8:56, :24] - frames[9][8:56, :24].astype(int)).max() < 12
    exported, *_ = read_video(
        export(saved(video, tmp_path / "out", [HAT]), "blur", tmp_path / "b.mkv")
    )
    for index, frame in enumerate(exported):
        is_bar = frame[40:56, 48:, 1] > 135
        assert (is_bar == is_bar[0]).all() and is_bar[0].argmax() == 16 + 12 * index


def marked(frames, order):
    graph = av.filter.Graph()
    height, width, _ = frames[0].shape
    source = graph.add_buffer(width=width, height=height, format="yuv420p", time_base=1)
    graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
    for number, pixels in enumerate(frames):
        graph.push(
            av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                format="yuv420p", dst_color_range=1
            )
        )
        frame = graph.pull()
        frame.pts, frame.time_base = number, Fraction(1, 25)
        yield frame
