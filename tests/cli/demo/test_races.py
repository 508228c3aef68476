"""What is done on the page while something else is still under way."""

import pytest

from tests.support.dolls import middle

pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
from tests.support.browser.demo_page import expect


def test_a_name_can_be_typed_while_objects_arrive(page, slow_search):
    page.find("red")
    page.has_objects("red")
    page.find("slow blue")
    page.get_by_label("Name").click()
    page.keyboard.press("Control+a")
    page.keyboard.type("Re")
    slow_search.set()
    page.shows("blue")
    with page.expect_response(lambda each: "rename" in (each.request.post_data or "")):
        page.keyboard.type("x 1\n")
    page.reload()
    page.has_objects("Rex 1", "blue")


def test_undo_takes_back_a_sentence_that_is_not_yet_answered(page, slow_search):
    page.click_on("red")
    page.find("slow blue")
    page.see('"slow blue": ')
    page.click_on("hat", tool="Add")
    page.shows("hat")
    page.press("Undo")
    page.shows(without=["hat"])
    page.press("Undo")
    page.see('No longer looking for "slow blue".')
    page.press("Redo")
    page.shows("red", "hat")


def test_a_click_on_a_frame_that_is_being_replaced_lands_nowhere_else(page):
    page.go_to(3)
    page.get_by_label("Frames a second").fill("2.5")
    page.click_on("red", 3)  # It also ends the typing.
    page.see("The frames have changed")
    page.see("frame 1 of 2")
    page.has_objects()


def test_the_delete_key_takes_what_the_click_before_it_selects(page):
    page.find("red and blue")
    page.shows("red", "blue")
    held = []
    page.route("**/click?*", lambda route: held.append(route))
    with page.expect_request("**/click?*"):
        page.mouse.click(*page.spot(*middle("blue")))
    page.keyboard.press("Delete")
    held[0].continue_()
    page.has_objects("red")


def test_a_download_that_a_reload_has_ended_is_not_shown_as_waiting(page, following):
    page.click_on("red")
    page.press("Download")
    page.see("The download waits")
    page.route("**/leave?*", lambda route: route.abort())  # Word of the end may come late.
    page.reload()
    page.see("Press Download again")
    expect(page.locator("#activity")).not_to_contain_text("download")
