"""The editor in a real browser, with the real SAM 2."""

import base64
import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from mevis_ext import Point
from mevis_ext.cli import main
from mevis_ext.inference.outputs import save_outputs
from tests.support.dolls import doll_frames, doll_masks, middle, share
from tests.support.media import read_video, write_gif, write_sound

pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
from tests.support.demo_page import expect, result_in

HTML = "<img src=x onerror=window.hacked=1>"


def classes_in(download):
    with zipfile.ZipFile(download.path()) as archive:
        (name,) = (each for each in archive.namelist() if each.endswith(".json"))
        return sorted(each["name"] for each in json.loads(archive.read(name))["categories"])


def unions(download):
    result = result_in(download)
    frames = range(len(result.times))
    return np.any([[result.mask(x, frame) for frame in frames] for x in result.sentences], axis=0)


def test_a_sentence_clicks_a_name_the_keys_a_reload_and_a_download(page):
    page.find(f"red {HTML}")
    page.shows("red", without=["hat"])
    page.see(f'"red {HTML}" It is red.')
    page.click_on("hat", tool="Add")
    page.shows("red", "hat")
    page.get_by_label("Name").fill(HTML)
    page.keyboard.press("Enter")
    page.click_on("blue", tool="Choose")
    page.has_objects(HTML, "object")
    page.keyboard.press("Control+z")
    page.has_objects(HTML)
    page.keyboard.press("Control+Shift+z")
    page.keyboard.press("End")
    page.see("frame 4 of 4")
    page.shows("red", "hat", "blue", frame=3)
    page.reload()
    page.has_objects(HTML, "object")
    assert classes_in(page.download("coco")) == [HTML, "object"]
    assert page.evaluate("window.hacked") is None


def test_undo_takes_back_a_stray_click_and_a_chosen_candidate(page):
    page.find("red and blue")
    page.has_objects("red", "blue")
    page.click_on("pavement")
    page.shows("red", "blue", "pavement")
    page.press("Undo")
    page.shows("red", "blue", without=["pavement"])
    page.press("Delete blue")
    page.press("Choose blue 3")
    page.has_objects("red", "blue")
    page.press("Undo")
    page.shows("red", without=["blue"])


def test_adding_on_another_figure_has_both_blurred(page):
    page.press("Candidates")
    page.press("Choose red 7")
    page.shows("red")
    page.click_on("blue", tool="Add")
    blurred = read_video(page.download("blur").path())[0]
    for number, (before, after) in enumerate(zip(doll_frames(4), blurred, strict=True)):
        is_changed = np.abs(after.astype(int) - before).max(2) > 25
        assert min(share(is_changed, name, number) for name in ("red", "blue")) > 0.3


def test_a_blur_that_leaves_a_hidden_object_sharp_is_asked_about(page):
    page.find("red and blue")
    page.press("Hide blue")
    asked, downloads = [], []
    page.on("download", lambda each: downloads.append(each))
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.select_option("#kind", "blur")
    page.press("Download")
    expect(page.locator("#download")).to_be_enabled()
    assert asked == ["Hidden objects are not blurred: blue 3. Download all the same?"]
    page.once("dialog", lambda dialog: dialog.accept())
    blurred = read_video(page.download("blur").path())[0][0]
    is_changed = np.abs(blurred.astype(int) - doll_frames(1)[0]).max(2) > 25
    assert share(is_changed, "red") > 0.3 > share(is_changed, "blue") and len(downloads) == 1


def test_adding_on_another_figure_makes_an_object_with_a_class_of_its_own(page):
    page.find("red")
    page.shows("red")
    page.click_on("blue", tool="Add")
    page.has_objects("red", "object")
    assert classes_in(page.download("coco")) == ["object", "red"]


def test_a_tag_takes_no_click_from_adding(page):
    page.find("red")
    page.shows("red")
    page.click_on("hat", tool="Add")
    page.shows("hat")  # The tags are then drawn anew.
    box = page.get_by_role("button", name="Choose blue 3").bounding_box()
    with page.expect_response("**/click?*"):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    red, other = (each.objects[0] for each in result_in(page.download("result")).sentences)
    assert len(red.picks) == len(other.picks) == 1
    page.get_by_label("Tags").uncheck()
    assert not page.locator(".tag:visible").count()


def test_adding_on_a_clicked_figure_loses_nothing_and_removing_takes_a_part(page):
    page.click_on("red")
    first = unions(page.download("result"))
    page.click_on("red", tool="Add")
    page.see("part of the selected object already")
    page.click_on("hat")
    added = unions(page.download("result"))
    assert (added >= first).all() and share(added[3], "hat", 3) > 0.8
    page.click_on("sleeve", tool="Remove")
    page.shows("red", "hat", without=["sleeve"])
    rest = unions(page.download("result"))
    assert share(rest[3], "sleeve", 3) < 0.2 and rest.sum() > 0.7 * added.sum()


def test_with_fewer_frames_a_second_only_those_are_shown_and_clicked(page):
    page.get_by_label("Frames a second").fill("2.5")
    page.keyboard.press("Enter")
    page.see("frame 1 of 2")
    page.keyboard.press("ArrowRight")
    page.see("0.40 s")
    page.click_on("blue", 2)
    result = result_in(page.download("result"))
    assert result.times == [0, 0.4] and result.sentences[0].objects[0].picks[0].time == 0.4


def test_a_click_shows_at_once_and_a_download_waits_for_the_rest(page, following):
    following.set()
    page.find("red")
    page.shows("red")
    page.rests()
    following.clear()
    page.click_on("hat", tool="Add")
    page.shows("hat")
    expect(page.locator("#lanes .pending")).to_have_count(1)
    with page.expect_download() as started:
        page.press("Download")
        page.see("The download waits")
        page.click_on("blue")
        following.set()
    masks = unions(started.value)
    assert share(masks[3], "hat", 3) > 0.8 and share(masks[3], "blue", 3) > 0.8


def test_the_work_survives_back_and_a_duplicate_does_not_share_it(demo, page):
    page.find("red")
    page.go_to(2)
    page.goto("data:text/html,elsewhere")
    page.go_back()
    page.has_objects("red")
    page.see("frame 3 of 4")
    with page.expect_popup() as opened:  # It inherits sessionStorage, as a duplicate does.
        page.evaluate("url => { window.open(url) }", demo.url)
    opened.value.wait_for_load_state("networkidle")
    assert opened.value.get_by_text("Drop a video").is_visible()


def test_a_poll_that_fails_is_tried_again(page, slow_search):
    page.find("slow red")
    page.see('"slow red": ')
    page.route("**/tabs/*", lambda route: route.abort(), times=1)
    page.wait_for_event("requestfailed")
    assert not page.text_content("#message")
    page.route("**/tabs/*", lambda route: route.abort(), times=3)
    page.see("does not answer")
    slow_search.set()
    page.shows("red")
    assert not page.text_content("#message")


def test_a_closed_tab_does_not_hold_up_the_next(new_tab, slow_search, monkeypatch):
    monkeypatch.setattr("mevis_ext.cli.demo.tab._SILENT_SECONDS", np.inf)
    first, second = new_tab(), new_tab()
    first.find("slow red")
    first.see('"slow red": Tracking')
    second.find("blue")
    second.see("Waiting for its turn")
    second.click_on("red")  # A click does not wait for a search.
    first.close()
    second.has_objects("object", "blue")


def test_stop_ends_only_its_own_tabs_work_and_following_can_go_on(new_tab, slow_search, following):
    first, second = new_tab(), new_tab()
    first.click_on("blue")
    for each in (first, second):
        each.find("slow red")
        each.see('"slow red": ')
    first.press("Stop")
    first.see("Stopped.")
    slow_search.set()
    following.set()
    second.shows("red")
    first.press("Continue")
    expect(first.locator("#lanes .pending")).to_have_count(0)
    first.has_objects("object")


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
    main(
        [
            "export",
            str(tmp_path / "out"),
            "--format",
            "cutout",
            "--hard",
            "--output",
            f"{tmp_path}/cut",
        ]
    )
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


def test_the_timeline_shows_a_gap_and_jumps_there(new_tab, tmp_path):
    frames = doll_frames(6)
    frames[3][doll_masks(3)["blue"]] = 40
    page = new_tab(write_gif(tmp_path / "gap.gif", frames, 100))
    page.find("blue")
    expect(page.locator("#lanes .present")).to_have_count(2)
    page.locator("#lanes").get_by_title("blue 3 has a gap").click()
    page.see("frame 4 of 6")
    page.shows(without=["blue"])
    page.press("Play")
    page.see("frame 6 of 6")
    page.locator("#review").get_by_role("button").click()
    page.see("frame 4 of 6")


def test_a_search_shows_again_after_a_reload_in_a_narrow_window(page, slow_search):
    page.set_viewport_size({"width": 360, "height": 400})
    page.find("slow red")
    page.see('"slow red": Tracking')
    page.reload()
    page.get_by_text("Objects", exact=True).scroll_into_view_if_needed()
    expect(page.locator("#progress")).to_be_in_viewport(ratio=1)
    slow_search.set()
    page.has_objects("red")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.find("red")
    page.shows("red")
    page.click_on("red", tool="Add")
    page.see("already")
    pairs = page.evaluate("""() => [...document.querySelectorAll("body *")]
        .filter(x => x.checkVisibility() && (x.matches("li input") || x.firstChild?.data?.trim()))
        .map(text => {
            let back = text;
            const fill = () => getComputedStyle(back).backgroundColor;
            while (fill() == "rgba(0, 0, 0, 0)") back = back.parentElement;
            return [getComputedStyle(text).color, fill()].map(x => x.match(/\\d+/g).map(Number));
        })""")
    levels = np.array(pairs) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    light = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    assert len(light) > 20 and (light.max(1) / light.min(1)).min() >= 4.5  # WCAG's level AA.
