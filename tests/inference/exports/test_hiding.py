"""What a blur covers, and what lies under transparency, stays out of sight."""

import numpy as np
import pytest
from PIL import Image

from mevis_ext import Predictor
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import Matte, SavedResult, export
from mevis_ext.inference.outputs import save_outputs, save_preview
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from tests.support.color_stages import COLOR_STAGES, square_frames
from tests.support.media import number_in, numbered_frames, read_video, write_folder, write_video

SIZE = (240, 420)


def board(side, squares):
    """Of -1 and 1."""
    return np.sum(np.indices((side, side)) * squares // side, axis=0) % 2 * 2 - 1


def filmed(objects, squares):
    """Args: objects: For each, its left, top and side in every frame."""
    frames = np.full((len(objects[0]), *SIZE, 3), 128, np.uint8)
    masks = np.zeros((len(objects), len(frames), *SIZE), bool)
    for own, places in zip(masks, objects, strict=True):
        for frame, mask, (x, y, side) in zip(frames, own, places, strict=True):
            frame[y : y + side, x : x + side] = 128 + 100 * board(side, squares)[..., None]
            mask[y : y + side, x : x + side] = True
    return frames, masks


def number(path):
    return int(path.stem)


def blurred(folder, frames, masks, matte=None, shape=None, fps=None):
    source = open_video(write_folder(folder / "frames", frames), folder_fps=fps)
    objects = [ChosenObject(n, 1, None, list(map(rle.encode, x))) for n, x in enumerate(masks)]
    record = "frames", SIZE, source.frame_names, source.times, [Answer("boards", objects)]
    write_masks(folder / "masks.json", VideoMasks(*record, source.origin, source.digest))
    files = sorted(
        export(folder, "blur", folder / "blur", matte, shape=shape).iterdir(), key=number
    )
    return np.array([Image.open(each) for each in files])


def contrast_left(frame, place, squares):
    x, y, side = place
    return abs(np.mean(frame[y : y + side, x : x + side, 0] / 100 * board(side, squares)))


@pytest.mark.parametrize("fill", ["blur", "pixelate", "solid"])
@pytest.mark.parametrize("squares", [2, 4, 6, 24])
def test_a_blur_hides_large_small_and_growing_objects_in_one_frame(tmp_path, squares, fill):
    objects = [[(3, 0, 48), (9, 5, 120), (0, 0, 240)], [(250, 9, 24)] * 3, [(300, 130, 96)] * 3]
    frames, masks = filmed(objects, squares)
    found = blurred(tmp_path, frames, masks, Matte(fill=fill))
    for places in objects:
        for frame, place in zip(found, places, strict=True):
            assert contrast_left(frame, place, squares) < (0.15 if squares == 2 else 0.02)
    assert (found == frames)[~masks.any(0)].all()


def test_a_small_object_keeps_its_own_weaker_blur_beside_a_close_up(tmp_path):
    frames, masks = filmed([[(0, 0, 240)], [(330, 80, 80)]], 4)
    frames[masks[1]] = 250
    assert blurred(tmp_path, frames, masks)[0, 120, 370, 0] > 200


def test_a_blur_does_not_weaken_while_only_part_of_a_close_up_has_a_mask(tmp_path):
    frames, masks = filmed([[(0, 0, 240)] * 2], 4)
    masks[0, 1, 50:] = masks[0, 1, :, 50:] = False
    whole, part = blurred(tmp_path, frames, masks)
    assert (whole == part)[:50, :50].all()


@pytest.mark.parametrize(("matte", "corner"), [(Matte(invert=True), 380), (Matte(4, 170), 110)])
def test_an_inverted_or_grown_blur_hides_a_close_up_beyond_the_mask(tmp_path, matte, corner):
    frames, _ = filmed([[(0, 0, 240)]], 4)
    _, masks = filmed([[(corner, 110, 20)]], 4)
    assert contrast_left(blurred(tmp_path, frames, masks, matte)[0], (0, 0, 240), 4) < 0.02


def hidden(folder, masks, shape=None, fps=20, **matte):
    """The pixels that a solid fill blackens."""
    frames = np.full((masks.shape[1], *SIZE, 3), 200, np.uint8)
    return ~blurred(folder, frames, masks, Matte(fill="solid", **matte), shape, fps).any(3)


def walk(count, step=6, side=30):
    return filmed([[(20 + step * n, 100, side) for n in range(count)]], 2)[1]


@pytest.mark.parametrize("shape", ["mask", "box", "ellipse"])
def test_a_blur_follows_an_object_through_a_gap_and_past_both_ends(tmp_path, shape):
    truth = walk(56)
    masks = truth.copy()
    masks[:, :10] = masks[:, 18:38] = masks[:, 46:] = False  # The gap lasts a second.
    found = hidden(tmp_path, masks, shape)
    assert found[5:51][truth[0, 5:51]].all()
    assert not found[:5].any() and not found[51:].any()
    assert not found[28, :, :140].any() and not found[28, :, 270:].any()


def test_a_blur_covers_an_object_that_stops_or_swerves_as_it_is_lost(tmp_path):
    stops = [(20 + 6 * min(n, 9), 20, 30) for n in range(30)]
    swerves = [(20 + 6 * n, 150 - round(8 * np.sin(n / 29 * np.pi) ** 8), 30) for n in range(30)]
    _, truth = filmed([stops, swerves], 2)
    masks = truth.copy()
    masks[0, 10:] = masks[1, 7:23] = False
    found = hidden(tmp_path, masks)
    assert found[:15][truth[0, :15]].all() and found[truth[1]].all()


def test_a_gap_is_covered_at_full_size_after_the_mask_has_dwindled(tmp_path):
    truth = walk(30, step=2)
    masks = truth.copy()
    masks[:, 8:22, 104:] = masks[:, 10:20] = False
    assert hidden(tmp_path, masks)[10:20][truth[0, 10:20]].all()


def test_a_long_absence_is_not_bridged(tmp_path):
    masks = walk(40)
    masks[:, 5:35] = False
    assert hidden(tmp_path, masks).any((1, 2)).tolist() == [True] * 10 + [False] * 20 + [True] * 10


def test_one_frame_is_held_however_far_apart_the_frames_are(tmp_path):
    truth = walk(6, step=60)
    masks = truth.copy()
    masks[:, :2] = masks[:, 4:] = False
    found = hidden(tmp_path, masks, fps=0.1)
    assert found[1:5][truth[0, 1:5]].all() and not found[[0, 5]].any()


@pytest.mark.parametrize("matte", [{"hold": 0}, {"invert": True}])
def test_nothing_is_guessed_without_a_hold_or_where_that_would_reveal_more(tmp_path, matte):
    masks = walk(5)
    masks[:, 2] = False
    assert np.array_equal(hidden(tmp_path, masks, **matte), masks[0] != ("invert" in matte))


def test_a_box_and_an_ellipse_cover_the_whole_mask_and_little_more(tmp_path):
    rows, columns = np.indices(SIZE)
    masks = np.zeros((1, 4, *SIZE), bool)
    masks[0, 0] = np.hypot(rows - 100, (columns - 200) / 2) < 40
    masks[0, 1, :50, :80] = masks[0, 2, 239, 419] = True
    masks[0, 3] = np.abs(rows - columns + 100) < 3
    boxes, ellipses = (hidden(tmp_path / x, masks, x) for x in ("box", "ellipse"))
    assert np.array_equal(boxes, masks[0].any(1, keepdims=True) & masks[0].any(2, keepdims=True))
    assert ellipses[masks[0]].all() and ellipses[0].sum() < 1.1 * masks[0, 0].sum()


def test_pixelation_gives_blocks_that_show_no_more_of_a_moving_pattern_than_the_blur(tmp_path):
    frames, masks = filmed([[(100 + n, 60, 96) for n in range(12)]], 6)
    frames[..., 2] = np.arange(SIZE[1]) // 2
    inside = blurred(tmp_path, frames, masks, Matte(fill="pixelate"))[:, 60:156, 112:196]
    assert 3 <= len(np.unique(inside[0, 0, :, 2])) <= 5
    assert np.ptp(inside[..., 0], axis=0).max() <= 3  # The squares differ by 200.


def write_transparent(path, frames):
    first, *others = map(Image.fromarray, frames)
    codecs = {
        "vp8.webm": ("libvpx", "yuva420p", {"auto-alt-ref": "0"}),
        "vp9.webm": ("libvpx-vp9", "yuva420p", {"lossless": "1"}),
        "a.mov": ("prores_ks", "yuva444p10le", {"profile": "4444"}),
        "a.mkv": ("ffv1", "bgra", {}),
    }
    if path.name in codecs:
        codec, layout, options = codecs[path.name]
        return write_video(path, frames, codec, layout, **options)
    if not path.suffix:
        return write_folder(path, frames)
    if path.name == "palette.png":
        first.quantize(method=Image.Quantize.FASTOCTREE).save(path)
    else:
        first.save(path, save_all=True, append_images=others, lossless=True, exact=True)
    return path


def with_hidden_half(frames):
    """The lower right of `square_frames`, with the blue square, is transparent."""
    frames = [np.dstack([each, np.full(each.shape[:2], 255, np.uint8)]) for each in frames]
    for frame in frames:
        frame[48:, 64:, 3] = 0
    return frames


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize(
    "name",
    ["frames", "palette.png", "a.png", "a.tiff", "a.mov", "a.mkv", "vp8.webm", "vp9.webm"],
)
def test_what_is_transparent_is_read_as_white(tmp_path, name):
    frames = with_hidden_half(square_frames(3, (96, 128))[::-1])
    source = open_video(write_transparent(tmp_path / name, frames))
    shown = source.reader()(len(source) - 1)
    assert shown[56:, 72:].min() > 250 and abs(shown[:30].mean() - 40) < 3
    assert np.array_equal(source.clip(0, 0).pixels(len(source) - 1), shown)  # For the models.


def test_transparent_webm_is_read_in_any_order(tmp_path):
    frames = with_hidden_half(numbered_frames(50, (96, 128)))
    read = open_video(write_transparent(tmp_path / "vp9.webm", frames)).reader()
    assert [number_in(read(index)) for index in (45, 3, 30, 13)] == [45, 3, 30, 13]


def test_no_picture_depends_on_the_colours_under_transparency(tmp_path):
    def pictures(folder, frames):
        source = open_video(write_folder(folder / "frames", frames))
        found = predictor.segment(source, ["red", "blue"])
        result = SavedResult(save_outputs(found, folder / "out"))
        yield from read_video(result.record.with_name("overlay.mp4"))[0]
        for number, format in enumerate(["cutout", "cutout", "blur", "blur", "coco"]):
            matte = Matte(2, 3, invert=number % 2) if number < 4 else None
            files = export(result, format, folder / str(number), matte).rglob("*g")
            yield from (np.array(Image.open(each)) for each in sorted(files))
        with Image.open(save_preview(found, folder / "out")) as preview:
            assert not (np.array(preview.convert("RGB")) == (40, 40, 240)).all(2).any()

    predictor = Predictor(overrides=[*COLOR_STAGES, "MODEL.TRACKER.CACHE", False])
    hidden, blank = (with_hidden_half(square_frames(2)) for _ in range(2))
    for frame in blank:
        frame[48:, 64:] = 0
    pairs = list(
        zip(pictures(tmp_path / "a", hidden), pictures(tmp_path / "b", blank), strict=True)
    )
    assert len(pairs) == 12 and all(np.array_equal(*pair) for pair in pairs)
    cutout = np.array(Image.open(tmp_path / "a/1/1.png"))
    assert not cutout[48:, 64:].any() and tuple(cutout[0, 0]) == (40, 40, 40, 255)
