"""Cut-outs with real alpha."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.composites import CompositeScene, film
from mevis_ext.cli import main
from mevis_ext.data.video_input import open_video
from mevis_ext.inference.exports import Matte, export
from mevis_ext.inference.exports.matting import closed_form, library
from mevis_ext.structures import rle
from mevis_ext.structures.mask_json import write_masks
from mevis_ext.structures.results import Answer, ChosenObject, VideoMasks
from tests.support.media import write_folder

SIZE = (180, 240)
RED, GREEN = np.array((220, 60, 40)), np.array((40, 180, 90))


def saved(folder, frames, masks):
    """Args: masks: For each frame, one for each object."""
    source = open_video(write_folder(folder / "frames", frames), folder_fps=24)
    tracks = enumerate(zip(*masks, strict=True))
    objects = [ChosenObject(n, 1, None, list(map(rle.encode, x))) for n, x in tracks]
    record = "frames", source.size, source.frame_names, source.times, [Answer("it", objects)]
    write_masks(folder / "masks.json", VideoMasks(*record, source.origin, source.digest))
    return folder


def read(folder):
    rgba = np.array([Image.open(each) for each in sorted(folder.iterdir())])
    return rgba[..., :3].astype(int), rgba[..., 3] / 255


def cut_out(folder, frames, masks, matte=None):
    return read(export(saved(folder, frames, masks), "cutout", folder / "cut", matte))


def filmed(folder, frames, **scene):
    """Returns: the cut-out's alpha, the masks, and the true alpha."""
    shot = list(film(CompositeScene(size=SIZE, **scene), frames, seed=99))
    masks = np.array([each.masks for each in shot])
    _, alpha = cut_out(folder, [each.pixels for each in shot], masks)
    return alpha, masks.any(1).astype(float), np.array([each.alpha for each in shot])


def disc(x=120, radius=60, softness=6):
    rows, columns = np.indices(SIZE)
    return (0.5 + (radius - np.hypot(rows - 90, columns - x)) / softness).clip(0, 1)


def red_on_green(alpha):
    return (GREEN + alpha[..., None] * (RED - GREEN)).round().astype(np.uint8)


@pytest.mark.parametrize("scene", [{"strands": 100}, {"speed": 20}, {"figures": 2, "speed": 10}])
def test_the_error_is_half_that_of_the_masks_and_the_inside_is_opaque(tmp_path, scene):
    alpha, masks, truth = filmed(tmp_path, 2, **scene)
    assert np.abs(alpha - truth).sum() < 0.5 * np.abs(masks - truth).sum()
    assert alpha[0][cv2.erode(truth[0], np.ones((9, 9))) > 0.999].min() == 1


def test_a_still_object_does_not_flicker_with_its_masks(tmp_path):
    alpha, masks, truth = filmed(tmp_path, 5, contrast=30)
    assert np.abs(np.diff(alpha, axis=0)).sum() < 0.15 * np.abs(np.diff(masks, axis=0)).sum()
    assert np.abs(alpha - truth).sum() < np.abs(masks - truth).sum()


@pytest.mark.parametrize("is_visible", [True, False])
def test_a_jump_or_a_cut_leaves_no_trail(tmp_path, is_visible):
    truth = np.array([disc(100, softness=1), disc(114, softness=1), disc(radius=-9)])
    _, alpha = cut_out(
        tmp_path, [red_on_green(x * is_visible) for x in truth], truth[:, None] > 0.5
    )
    assert alpha[1, 80:100, :51].max() == 0 == alpha[2].max()
    assert alpha[1, 80:100, 58:170].min() == 1


@pytest.mark.parametrize("invert", [False, True])
def test_a_soft_edge_has_only_its_own_sides_colour(tmp_path, invert):
    truth = disc()
    colors, alpha = cut_out(tmp_path, [red_on_green(truth)], [[truth > 0.5]], Matte(invert=invert))
    assert np.abs(alpha[0] - (1 - truth if invert else truth)).max() < 0.12
    assert np.abs(colors[alpha > 0.1] - (GREEN if invert else RED)).max() < 20


@pytest.mark.parametrize("width", [2, 5])
def test_without_contrast_the_mask_stays_with_its_thin_limbs_and_gaps(tmp_path, width):
    mask = np.zeros((480, 480), bool)
    mask[20:460, 100:300] = mask[200 : 200 + width, 300:450] = True
    mask[300:460, 200 : 200 + width] = False
    noise = np.random.default_rng(0).integers(120, 130, (480, 480, 3), np.uint8)
    _, (alpha,) = cut_out(tmp_path, [noise], [[mask]])
    assert alpha[200 : 200 + width, 310:440].max(0).min() > 0.9
    assert alpha[310:450, 200 : 200 + width].min(1).max() < 0.1
    assert alpha[:, :96].max() == 0 and alpha[30:190, 104:296].min() == 1


def test_objects_that_touch_each_other_and_the_border_have_no_seam(tmp_path):
    truth = disc(x=30)
    upper = np.indices(SIZE)[0] < 70
    masks = [(truth > 0.5) & upper, (truth > 0.5) & ~upper]
    _, alpha = cut_out(tmp_path, [red_on_green(truth)], [masks])
    assert np.abs(alpha[0] - truth).max() < 0.15


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (3, 2), (2, 700), (40, 40)])
def test_tiny_frames_and_full_empty_and_tiny_masks_work(tmp_path, size):
    masks = np.zeros((5, *size), bool)
    masks[0] = masks[2, 0, 0] = masks[3] = masks[4, :, ::2] = True
    masks[3, 0, 0] = False
    _, alpha = cut_out(tmp_path, list(map(red_on_green, masks)), masks[:, None])
    assert np.array_equal(alpha > 0.5, masks)


def test_a_sources_own_soft_edge_is_kept_as_it_is(tmp_path):
    truth = disc()
    rgba = np.dstack([red_on_green(truth > 0), (255 * truth).round().astype(np.uint8)])
    colors, alpha = cut_out(tmp_path, [rgba], [[disc(radius=66) > 0.5]])
    assert np.array_equal(alpha[0], rgba[..., 3] / 255)
    assert (colors[alpha > 0] == RED).all() and not colors[alpha == 0].any()


def test_hard_gives_the_mask_and_the_sources_colours(tmp_path):
    frame, mask = red_on_green(disc()), disc(x=122) > 0.5
    result = saved(tmp_path, [frame], [[mask]])
    main(["export", str(result), "--format", "cutout", "--output", str(tmp_path / "a"), "--hard"])
    (colors,), (alpha,) = read(tmp_path / "a")
    assert np.array_equal(alpha, mask) and np.array_equal(colors[mask], frame[mask])


def test_grow_and_feather_keep_a_soft_edge_soft():
    alpha = disc().astype(np.float32)
    for grow in (-11, 2, 20):
        assert np.abs(Matte(grow=grow).adjusted(alpha) - disc(radius=60 + grow)).max() < 0.2
    wide = Matte(feather=12, invert=True).adjusted(alpha)[90]
    assert wide[60] == pytest.approx(0.5, abs=0.03) and wide[50] > 0.99 > wide[55]


def test_a_grown_edge_shows_the_background_as_it_is(tmp_path):
    frame = red_on_green(disc())
    (colors,), (alpha,) = cut_out(tmp_path, [frame], [[disc() > 0.5]], Matte(grow=10))
    assert alpha[90, 54] == 1 and np.array_equal(colors[alpha > 0], frame[alpha > 0])


def test_the_laplacian_of_tiles_is_that_of_the_whole_picture():
    image = np.random.default_rng(0).random((30, 37, 3), np.float32)
    pixels = np.arange(30 * 37).reshape(30, 37)[2:-2, 2:-2].ravel()[::3]
    whole = library.laplacian(image, 1e-4, np.zeros((30, 37), bool))[pixels]
    assert abs(closed_form._laplacian_rows(image, pixels, 1e-4) - whole).max() < 1e-5


def test_a_process_exits_after_matting_in_a_thread():
    script = (
        f"import runpy, threading, numpy; layers = runpy.run_path({library.__file__!r})['layers']\n"
        "threading.Thread(target=layers, args=(numpy.ones((4, 4, 3)), numpy.eye(4))).start()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_library_is_loaded_late_and_in_part_even_if_nothing_can_be_written(tmp_path):
    """On a small stand-in, as the real package would take seconds to compile again."""
    (package := tmp_path / "pymatting/solver").mkdir(parents=True)
    (package.parent / "__init__.py").write_text("raise SystemExit('all was imported')")
    (package / "one.py").write_text("import numba\n@numba.njit(cache=True)\ndef one(): return 1")
    (package / "__pycache__").touch()  # No folder can be made here, even by root.
    script = (
        f"import runpy, sys; load = runpy.run_path({library.__file__!r})['_load']\n"
        "assert 'numba' not in sys.modules and load('solver', 'one').py_func() == 1"
    )
    home = str(package / "__pycache__")
    variables = {**os.environ, "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=variables, check=True)
