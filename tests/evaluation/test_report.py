"""The report: what it concludes, and the page in a real browser."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from mevis_ext.data.datasets.catalog import load_videos
from tests.support.benchmarks.box_predictions import process, started, true_tracks
from tests.support.benchmarks.trees import labels, write_predictions

HTML = '</script><img src=x onerror="window.ran=1"> <b>{{title}}</b> <!--'


@pytest.fixture
def video(root):
    return load_videos("mevis_val")[0]


def report_on(folder, video, **options):
    evaluator = started("mevis_val", folder / "inference" / "mevis_val")
    process(evaluator, video, **options)
    evaluator.evaluate()
    return folder / "inference" / "mevis_val" / "report.html"


def reviews(report):
    data = re.search(r'type="application/json">(.*?)</script>', report.read_text())[1]
    return json.loads(data)["videos"][0]["sentences"]


@pytest.mark.parametrize("store_masks", [True, False], ids=["masks", "boxes"])
def test_wrong_choices_among_good_tracks_are_the_selectors(video, tmp_path, store_masks):
    chosen = [(1,), (), (0,), (0,)]
    found = reviews(report_on(tmp_path, video, chosen=chosen, store_masks=store_masks))
    verdicts = ["wrong object", "missed target", "missed target", "false alarm"]
    assert [each["verdict"] for each in found] == verdicts
    assert [each["selector_loss"] for each in found] == pytest.approx([1 - e["j"] for e in found])


def test_the_best_choice_among_poor_tracks_is_the_trackers(video, tmp_path):
    masks = true_tracks(video)
    masks[0] = np.roll(masks[0], (3, 3), (1, 2))
    masks[1, 0] = masks[1, 1]  # Seen before it is there.
    found = reviews(report_on(tmp_path, video, masks=masks))
    verdicts = ["poor outline", "false alarm", "poor outline", "good"]
    assert [each["verdict"] for each in found] == verdicts
    assert [each["selector_loss"] for each in found] == [0, 0, 0, 0]


def test_a_video_without_tracks_is_the_trackers_loss(video, tmp_path):
    found = reviews(report_on(tmp_path, video, chosen=[()] * 4, masks=true_tracks(video)[:0]))
    assert (found[0]["verdict"], found[0]["selector_loss"]) == ("missed target", 0)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a report offline. The page may log no error, and ask for no other file."""
    page, complaints = browser.new_page(offline=True), []
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))
    page.on(
        "request", lambda request: request.is_navigation_request() or complaints.append(request)
    )

    def open_report(path):
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert not complaints


def test_the_page_shows_the_worst_first_and_keeps_html_as_text(video, visit, tmp_path):
    log = [{"iteration": step, "total_loss": 1 / step} for step in range(1, 1000)]
    log.append({"iteration": 999, "referring/J&F": 61.5, "loss_mask": float("nan")})
    (tmp_path / "metrics.json").write_text("\n".join(map(json.dumps, log)) + '\n{"iteration": 1')
    video = replace(video, sentences=(replace(video.sentences[0], text=HTML), *video.sentences[1:]))
    page = visit(report_on(tmp_path, video, chosen=[(1,), (1,), (0,), ()]))

    assert page.locator("article h3").all_text_contents()[:2] == [HTML, "red and blue"]
    assert page.locator("article img, article b").count() == 0
    assert page.evaluate("window.ran") is None
    tags = page.locator("article").first.locator(".tag").all_text_contents()
    assert tags == ["wrong object", "lost by the selector"]
    curves = page.locator("#curves figcaption").all_text_contents()
    assert curves == ["J&F", "total_loss"]

    # In the first sentence's last frame, orange is only predicted and blue is only true.
    canvas = page.locator("article").first.locator("canvas").last
    pixels = canvas.evaluate("c => [...c.getContext('2d').getImageData(0, 0, 64, 48).data]")
    red, _, blue, _ = np.reshape(pixels, (48, 64, 4)).transpose(2, 0, 1)
    assert np.array_equal((blue > red) + 2 * (red > blue), labels("cat", 2))

    page.fill("#search", "BLUE red")
    assert page.locator("article h3").all_text_contents() == ["red and blue"]
    page.fill("#search", "")
    page.select_option("#verdict", "good")
    assert page.locator("article").count() == 2


def test_a_long_report_draws_only_what_is_read(long_report):
    page = long_report
    assert page.locator("article").count() == 12
    assert "44 of 44" in page.locator("#count").text_content()
    assert not page.locator("#stage").is_visible() and not page.locator("#training").is_visible()
    page.keyboard.press("End")
    page.locator("article").nth(23).wait_for()
    page.fill("#search", "box 39")
    assert page.locator("article h3").all_text_contents() == ["box 39"]


@pytest.fixture
def long_report(root, evaluate, visit, tmp_path):
    file = root / "mevis" / "valid_u" / "meta_expressions.json"
    content = json.loads(file.read_text())
    entries = content["videos"]["cat"]["expressions"]
    entries |= {str(number): entries["0"] | {"exp": f"box {number}"} for number in range(4, 40)}
    file.write_text(json.dumps(content))
    evaluate(write_predictions(tmp_path / "p", load_videos("mevis_val")), "--report")
    return visit(tmp_path / "report.html")


def test_a_frame_can_be_enlarged(long_report):
    page, small = long_report, long_report.locator("article canvas").first
    small.click()
    assert page.locator("#large canvas").bounding_box()["width"] > 3 * small.bounding_box()["width"]
    page.keyboard.press("Escape")
    assert not page.locator("#large").is_visible()


def test_a_new_filter_shows_the_top_of_its_list(long_report):
    long_report.locator("article").nth(8).scroll_into_view_if_needed()
    long_report.select_option("#order", "best")
    assert 0 < long_report.locator("article").first.bounding_box()["y"] < 300


def test_after_back_the_list_agrees_with_the_filters(long_report, tmp_path):
    page = long_report
    page.fill("#search", "box 39")
    (tmp_path / "other.html").write_text("<link rel=icon href=data:,>")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_function("() => document.querySelectorAll('article').length === 1")
    assert page.input_value("#search") == "box 39"
