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


def blurred(folder, frames, masks, matte=None):
    source = open_video(write_folder(folder / "frames", frames))
    objects = [ChosenObject(n, 1, None, list(map(rle.encode, x))) for n, x in enumerate(masks)]
    record = "frames", SIZE, source.frame_names, source.times, [Answer("boards", objects)]
    write_masks(folder / "masks.json", VideoMasks(*record, source.origin, source.digest))
    files = sorted(export(folder, "blur", folder / "blur", matte).iterdir())
    return np.array([Image.open(each) for each in files])


def contrast_left(frame, place, squares):
    x, y, side = place
    return abs(np.mean(frame[y : y + side, x : x + side, 0] / 100 * board(side, squares)))


@pytest.mark.parametrize("squares", [2, 4, 6, 24])
def test_a_blur_hides_large_small_and_growing_objects_in_one_frame(tmp_path, squares):
    objects = [[(3, 0, 48), (9, 5, 120), (0, 0, 240)], [(250, 9, 24)] * 3, [(300, 130, 96)] * 3]
    frames, masks = filmed(objects, squares)
    found = blurred(tmp_path, frames, masks)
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
