import json

import av
import numpy as np
import pytest
from PIL import Image

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common.errors import InputError
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import Matte, SavedResult, export
from mevis_ext.inference.outputs import save_outputs, save_preview
from tests.support.color_stages import COLOR_STAGES, square_frames, square_masks
from tests.support.media import (
    WIDE_GAMUTS,
    beep_in,
    read_video,
    write_folder,
    write_video,
    write_wide_gamut,
)

TIMES = [0, 0.1, 0.15, 0.6, 0.7, 1.2]
TRUTH = [[mask for mask in square_masks(number).values() if mask.any()] for number in range(6)]


def segmented(video, folder, sentences=("red", "red and <blue> blue", "a giraffe"), **excerpt):
    predictor = Predictor(overrides=[*COLOR_STAGES, "MODEL.TRACKER.CACHE", False])
    return save_outputs(predictor.segment(open_video(video, **excerpt), sentences), folder / "out")


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "été 1.mkv", square_frames(6), "ffv1", "bgr0", times=TIMES)


@pytest.fixture
def result(video, tmp_path):
    return segmented(video, tmp_path)


def test_davis_has_a_number_and_a_colour_for_each_object(result, tmp_path):
    folder = export(result, "davis", tmp_path / "labels")
    image = Image.open(folder / "Annotations/480p/été 1/00003.png")
    assert np.array_equal(image, TRUTH[3][0] + 2 * TRUTH[3][1])
    assert image.getpalette()[:12] == [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0]


def test_the_mevis_export_passes_the_check_and_trains(result, tmp_path):
    folder = str(export(result, "mevis", tmp_path / "labels"))
    assert main(["check", "--dataset", folder, "--workers", "1"]) == 0
    scores = tmp_path / "scores.json"
    main(["evaluate", str(result.parent), "--dataset", folder, "--json", str(scores)])
    assert json.loads(scores.read_text())["J&F"] == 1
    options = [
        "DATASETS.FOLDERS.mine",
        folder,
        "DATASETS.TRAIN",
        "('mine',)",
        "DATASETS.TEST",
        "()",
    ]
    options += ["SOLVER.MAX_ITER", "2", "SOLVER.WARMUP_ITERS", "1", "SOLVER.IMS_PER_BATCH", "1"]
    assert (
        main(["train", "--config-file", "quickstart", *options, "OUTPUT_DIR", str(tmp_path)]) == 0
    )


def decoded_rgba(path):
    if path.is_dir():
        return [np.array(Image.open(each)) for each in sorted(path.iterdir())]
    with av.open(path) as container:
        decoder = container.streams.video[0].codec_context
        if decoder.name == "vp9":  # FFmpeg's own decoder drops the alpha.
            decoder = av.CodecContext.create("libvpx-vp9", "r")
        packets = container.demux(video=0)
        return [x.to_ndarray(format="rgba") for each in packets for x in decoder.decode(each)]


@pytest.mark.parametrize("name", ["cut.mov", "cut.WebM", "cut"])
def test_a_cutout_of_a_sharp_object_has_the_mask_as_its_alpha(result, tmp_path, name):
    frames = decoded_rgba(export(SavedResult(result, ["0"]), "cutout", tmp_path / name))
    for frame, (red, *_) in zip(frames, TRUTH, strict=True):
        assert np.array_equal(frame[..., 3] > 127, red)
        assert np.abs(np.median(frame[red], axis=0) - (240, 40, 40, 255)).max() <= 3
        assert frame[74, 100, :3].max() < 8  # Not even a player without alpha shows the blue one.


def test_a_matte_grows_softens_and_inverts():
    mask = np.arange(12)[None].repeat(3, 0) < 6
    assert Matte(grow=2).alpha(mask)[0].tolist() == [1] * 8 + [0] * 4
    assert Matte(grow=-2, invert=True).alpha(mask)[0].tolist() == [0] * 4 + [1] * 8
    soft, covering = (Matte(feather=4).alpha(mask, covers)[0] for covers in (False, True))
    assert soft[5] + soft[6] == 1 == soft[3] and soft[8] == 0 < soft[7]
    assert covering[:6].min() == 1 > covering[6] > covering[9] > covering[10] == 0
    assert not Matte(5, 50).alpha(mask & False).any()


def test_a_blur_shows_no_frame_that_was_not_worked_on(tmp_path):
    frames = square_frames(12)
    for frame in frames:
        frame[::2, :, 1] = 130  # Stripes, which a blur takes away.
    video = write_video(tmp_path / "a.mkv", frames, "ffv1", "bgr0")
    result = segmented(video, tmp_path, "red", fps=3, start=0.2)
    blurred, times, length = read_video(
        export(result, "blur", tmp_path / "b.mp4", Matte(feather=6))
    )
    assert length == pytest.approx(1) and blurred[0].shape == (91, 121, 3)
    for frame, time in zip(blurred, times, strict=True):
        red = square_masks(round(10 * time) + 2)["red"]
        stripes = np.abs(np.diff(frame[..., 1].astype(int), axis=0, append=0))
        assert stripes[red & np.roll(red, -1, 0)].max() < 15 and stripes[:20].min() > 60


@pytest.mark.parametrize("start", [0, 0.15])
def test_a_phone_clip_comes_out_upright_and_in_sync(tmp_path, start):
    def turned(stream):
        stream.set_display_rotation(-90)
        stream.codec_context.sample_aspect_ratio = 2

    stored = [np.rot90(each).copy() for each in square_frames(6, (92, 122))]
    video = write_video(tmp_path / "a.mp4", stored, times=TIMES, prepare=turned, beep=0.8, bf="0")
    result = segmented(video, tmp_path, "red", start=start)
    names = ("blur", "b.mp4"), ("blur", "b.mkv"), ("cutout", "c.mov"), ("cutout", "c.webm")
    for path in (result / "overlay.mp4", *(export(result, x, tmp_path / y) for x, y in names)):
        frames, times, _ = read_video(path)
        assert np.diff(times) == pytest.approx(np.diff(TIMES[TIMES.index(start) :]), abs=2e-3)
        aspect = 1 if path.suffix == ".webm" else 0.5
        assert (
            frames[-1].shape == (92, 61 / aspect, 3) and frames[-1][50, int(15 / aspect), 0] > 150
        )
        assert beep_in(path) == pytest.approx(0.8 - start, abs=0.01)
        assert open_video(path).pixel_aspect == aspect


@pytest.mark.parametrize(("size", "matrix"), [((720, 1280), "ITU709"), ((480, 640), "ITU601")])
def test_video_without_colour_tags_keeps_its_colours(tmp_path, size, matrix):
    frames = square_frames(2, size)
    for frame in frames:
        frame[200:300] = (30, 200, 60)
    video = write_video(tmp_path / "a.y4m", frames, "wrapped_avframe", matrix=matrix)
    result = segmented(video, tmp_path, "red")
    for path in (video, result / "overlay.mp4", export(result, "blur", tmp_path / "b.mp4")):
        assert np.abs(open_video(path).reader()(1)[250, 300] - np.array((30, 200, 60))).max() <= 2


@pytest.mark.parametrize("primaries", WIDE_GAMUTS)
def test_a_wide_gamut_stays_in_a_video_and_becomes_srgb_in_frames(tmp_path, primaries):
    shown, video = np.array([90, 200, 70]), tmp_path / "a.mkv"
    stored = write_wide_gamut(video, square_frames(2), primaries, shown)
    result = segmented(video, tmp_path, "red")
    for format, matte in ("blur", None), ("cutout", Matte(invert=True, hard=True)), ("yolo", None):
        picture = next(export(result, format, tmp_path / format, matte).rglob("*0.[pj][np]g"))
        assert np.abs(np.array(Image.open(picture))[8, -4, :3] - shown).max() <= 3, format
    assert Image.open(tmp_path / "cutout/00000.png").getchannel("A").getextrema() == (0, 255)
    blurred = open_video(export(result, "blur", tmp_path / "b.mp4"))
    assert blurred.colors.primaries == primaries
    assert np.abs(blurred.reader()(0)[8, -4] - stored).max() <= 3


@pytest.mark.parametrize("primaries", WIDE_GAMUTS)
def test_a_wide_gamut_becomes_srgb_in_the_preview(tmp_path, primaries):
    shown, video = np.array([90, 200, 70]), tmp_path / "a.mkv"
    write_wide_gamut(video, square_frames(1), primaries, shown)
    found = Predictor(overrides=[*COLOR_STAGES, "MODEL.TRACKER.CACHE", False]).candidates(video)
    assert np.abs(np.array(Image.open(save_preview(found, tmp_path)))[-4, -4] - shown).max() <= 3


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_result_that_names_no_video_needs_one(video, tmp_path, is_folder):
    video = write_folder(tmp_path / "frames", square_frames(6)) if is_folder else video
    result = segmented(video, tmp_path, start=0.1, end=0.7, fps=5, folder_fps=10)
    expected = read_video(export(result, "blur", tmp_path / "a.mp4"))
    record = json.loads((result / "masks.json").read_text())
    del record["source"]
    (result / "masks.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="--video"):
        export(result, "blur", tmp_path / "b.mp4")
    found = read_video(export(SavedResult(result, video=video), "blur", tmp_path / "b.mp4"))
    assert np.abs(np.subtract(found[0], expected[0], dtype=int)).mean() < 1
    assert found[1] == expected[1]


def test_bad_requests_get_one_line_and_lose_nothing(video, result, tmp_path, capsys):
    def refusal(format, output, *options, folder=result):
        with pytest.raises(SystemExit, match="1"):
            main(["export", str(folder), "--format", format, "--output", str(output), *options])
        return capsys.readouterr().err.splitlines()[-1]

    before, new = sorted(tmp_path.rglob("*")), tmp_path / "new.mp4"
    assert "replace its own input" in refusal("blur", video)
    assert "replace its own input" in refusal("coco", result / "masks.json")
    assert "exists already" in refusal("davis", result)
    assert ".mov, .webm" in refusal("cutout", new)
    assert 'It has 0 ("red")' in refusal("blur", new, "--sentence", "9")
    assert "nothing was found" in refusal("blur", new, "--sentence", "2")
    assert "cutout and blur" in refusal("coco", tmp_path / "x", "--invert")
    assert "holds no masks.json" in refusal("blur", new, folder=result / "0")
    assert "are for labels" in refusal("blur", new, "--every", "2")
    assert "are for blur" in refusal("cutout", tmp_path / "x", "--fill", "solid")
    assert "0 seconds or more" in refusal("blur", new, "--hold", "-1")
    assert "one of: mask, box." in refusal("yolo", tmp_path / "x", "--shape", "ellipse")
    assert "1 or more" in refusal("yolo", tmp_path / "x", "--every", "0")
    assert "'red' twice" in refusal("yolo", tmp_path / "x", "--classes", "red, Red")
    assert "none empty" in refusal("yolo", tmp_path / "x", "--classes", "red,,blue")
    assert "Give a folder or a .zip." in refusal("yolo", tmp_path / "x.txt")
    write_video(video, square_frames(6)[::-1], "ffv1", "bgr0", times=TIMES)
    assert "has changed" in refusal("blur", new)
    assert sorted(tmp_path.rglob("*")) == before
