"""Work that goes on across tabs, reloads and failed requests, in a real browser."""

import numpy as np
import pytest

pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
from tests.support.browser.demo_page import expect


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
