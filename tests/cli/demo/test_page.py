"""Choosing and correcting objects in a real browser, with the real SAM 2."""

import json
import zipfile

import numpy as np
import pytest

from tests.support.dolls import doll_frames, doll_masks, share
from tests.support.media import read_video, write_gif

pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
from tests.support.browser.demo_page import expect, result_in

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
