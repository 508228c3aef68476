"""Opening videos, pictures and saved work in a real browser."""

import base64
import io
import shutil

import numpy as np
import pytest
from PIL import Image

from mevis_ext import Point
from mevis_ext.cli import main
from mevis_ext.inference.outputs import save_outputs
from tests.support.dolls import doll_frames, doll_masks, middle, share
from tests.support.media import write_gif, write_sound

pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
from tests.support.browser.demo_page import expect


def test_saved_work_is_exported_and_opened_again(new_tab, tmp_path):
    page = new_tab()
    page.find("red and blue")
    page.shows("red")
    page.click_on("hat", tool="Add")
    page.press("Hide blue")
    page.shows("hat", without=["blue"])
    page.download("result").save_as(saved := tmp_path / "work.zip")
    shutil.unpack_archive(saved, tmp_path / "out")
    assert "mevis-demo" not in (tmp_path / "out/poupées/masks.json").read_text()
    main(["export", f"{tmp_path}/out", "--format=cutout", "--hard", f"--output={tmp_path}/cut"])
    is_kept = np.asarray(Image.open(tmp_path / "cut/00003.png"))[..., 3] > 0
    assert [round(share(is_kept, name, 3)) for name in ("red", "hat", "blue")] == [1, 1, 0]

    page = new_tab(saved)
    page.press("Show blue")
    page.shows("red", "hat", "blue")
    expect(page.locator("#marks .point")).to_have_count(1)
    page.press("Hide red")
    page.find("red")  # It is there already, with its correction.
    page.shows("red", "hat")
    page.has_objects("red", "blue")


def test_a_result_of_the_command_opens_with_its_video_and_no_other(demo, new_tab, tmp_path):
    result = demo.predictor.segment(demo.video, "red", picks=[Point(*middle("blue"))])
    record = save_outputs(result, tmp_path) / "masks.json"
    page = new_tab(record, demo.video)
    page.shows("red", "blue")
    page.set_input_files("#file", write_gif(tmp_path / "other.gif", doll_frames(4)[::-1], 200))
    page.has_objects()
    page.set_input_files("#file", record)
    page.see("Error: masks.json is the result of another video than other.gif.")
    page.press("Undo")
    page.has_objects("red", "object")


def test_a_photos_cut_out_is_a_png_and_a_zoomed_drag_lands_where_it_is_seen(new_tab, tmp_path):
    Image.fromarray(doll_frames(1)[0]).save(tmp_path / "photo.png")
    page = new_tab(tmp_path / "photo.png")
    page.mouse.move(*page.spot(*middle("hat")))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.see("2.3\N{MULTIPLICATION SIGN}")
    page.mouse.move(*page.spot(38, 28))
    page.mouse.down()
    page.mouse.move(*page.spot(72, 50))
    page.mouse.up()
    download = page.download("cutout")
    alpha = np.asarray(Image.open(io.BytesIO(download.path().read_bytes())))[..., 3]
    assert download.suggested_filename == "photo cutout.png"
    assert ((alpha > 127) ^ doll_masks(0)["hat"]).sum() < 100


def test_an_error_leaves_the_work_and_goes_with_the_next_change(demo, page, tmp_path):
    page.find("red")
    page.find("?!")
    page.see("Error: the sentence holds no words")
    page.set_input_files("#file", write_sound(tmp_path / "song.mp4"))
    page.see("Error: song.mp4 holds only sound")
    page.find("green")
    page.see('Nothing matches "green".')
    page.press("Hide red")
    expect(page.locator("#message")).to_be_empty()
    drop = """content => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.fromBase64(content)], "second.gif"));
        picture.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, base64.b64encode(demo.video.read_bytes()).decode())
    page.see("second.gif")
    page.has_objects()


def test_of_several_videos_the_first_opens_and_the_others_are_named(demo, new_tab, tmp_path):
    others = [write_gif(tmp_path / f"{name}.gif", doll_frames(2), 100) for name in "bc"]
    new_tab(demo.video, *others).see("b.gif and 1 more were not opened.")
