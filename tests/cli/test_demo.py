import base64
import re
import shutil
import socket
import threading
import time
import zipfile
from types import SimpleNamespace

import pytest

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common.cancelling import Cancelled, cancelled_by, check_cancelled
from tests.support.color_stages import COLOR_STAGES, BoxRenderer, square_frames, square_masks
from tests.support.media import read_video, write_gif, write_sound

pytest.importorskip("fastapi", reason="the demo extra is not installed")
httpx = pytest.importorskip("httpx")

HTML = "<img src=x onerror=window.hacked=1>"
SIZE = (181, 241)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    from mevis_ext.cli.demo import server

    folder, made = tmp_path_factory.mktemp("demo"), []
    options = ["MODEL.TRACKER.CACHE_DIR", folder, "MODEL.SAM2_RENDERER.IMAGE_SIZE", 256]
    predictor = Predictor(overrides=[*COLOR_STAGES, *options])
    video = write_gif(folder / "carrés.gif", square_frames(6, SIZE), 200)
    with pytest.MonkeyPatch.context() as patch, server.listen(0) as listener:
        patch.setattr(
            server, "build_app", lambda *x, f=server.build_app: made.append(x[0]) or f(*x)
        )
        with (
            server.serving(predictor, listener, 1) as url,
            httpx.Client(
                base_url=url.partition("?")[0], params=httpx.URL(url).params, trust_env=False
            ) as client,
        ):
            assert listener.family == socket.AF_INET and listener.getsockname()[0] == "127.0.0.1"
            yield SimpleNamespace(
                url=url,
                site=str(client.base_url),
                client=client,
                predictor=predictor,
                video=video,
                tabs=made[0],
            )
    assert not made[0].folder.exists()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_tab(demo, browser):
    """Opens the page and gives it the video. No script may fail, ask elsewhere or refer."""
    context, asked, complaints = browser.new_context(), [], []
    context.set_default_timeout(120_000)
    context.on("request", lambda request: asked.append(request.url))
    context.on(
        "request", lambda request: complaints.extend(filter(None, [request.headers.get("referer")]))
    )
    context.on("weberror", lambda error: complaints.append(error.error))

    def open_page():
        page = context.new_page()
        page.goto(demo.url)
        page.set_input_files("#file", demo.video)
        page.get_by_text("0.00 s").wait_for()
        return page

    yield open_page
    context.close()
    assert not complaints and not [url for url in asked if not url.startswith((demo.site, "data:"))]


@pytest.fixture
def page(new_tab):
    return new_tab()


@pytest.fixture
def go_on(monkeypatch):
    """Until it is set, drawing the red square hangs after a frame, as between calls of a model."""
    render, event = BoxRenderer.render, threading.Event()

    def slowly(self, clip, tracks):
        for masks in render(self, clip, tracks):
            yield masks
            while "red" in tracks.labels and not event.wait(0.02):
                check_cancelled()

    monkeypatch.setattr(BoxRenderer, "render", slowly)
    yield event
    event.set()


def ask(page, sentence, then):
    page.get_by_label("Sentence").fill(sentence)
    page.get_by_role("button", name="Segment").click()
    page.get_by_text(then).wait_for()


def download(page, kind):
    page.select_option("#kind", kind)
    with page.expect_download() as started:
        page.get_by_role("button", name="Download").click()
    return started.value.path()


def upload(demo, key, name, content=None):
    content = content or demo.video.read_bytes()
    return demo.client.put(f"/tabs/{key}", params={"name": name}, content=content)


def latest_masks(demo):
    masks = max(demo.tabs.by_key.values(), key=lambda tab: tab.seen_at).result.saved
    return [masks.union(frame) for frame in range(6)]


def test_a_sentence_gives_an_overlay_that_plays_reasons_and_downloads(demo, page):
    ask(page, f"the red one {HTML}", f'"the red one {HTML}" Found red 7')
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.5")
    shown = page.locator("video").evaluate("v => [v.videoWidth, v.videoHeight, v.duration]")
    assert shown == [241, 181, pytest.approx(1.2)]
    assert page.evaluate("window.hacked") is None

    ask(page, "the blue one", "It is blue.")
    assert demo.predictor.model.tracker.calls == 1
    with zipfile.ZipFile(download(page, "masks")) as archive:
        assert b"the blue one" in archive.read("carrés/masks.json")
    with zipfile.ZipFile(download(page, "mot")) as archive:
        assert archive.read("gt/gt.txt").startswith(b"2,1,91,65,20,20")
    for kind in ("blur", "cutout.webm"):
        assert len(read_video(download(page, kind))[0]) == 6


def test_a_click_chooses_a_candidate_and_another_corrects_it(demo, page):
    page.get_by_role("button", name="Show candidates").click()
    page.get_by_role("button", name="Choose red 7").click()
    page.get_by_text('"object 7"').wait_for()
    page.get_by_label("Frame", exact=True).fill("3")
    page.get_by_text("0.60 s").wait_for()
    page.get_by_label("Adds").check()
    page.locator("#picture").click(position={"x": 108, "y": 83})
    page.get_by_text("Marked: point 108,83 at 0.6 s").wait_for()
    for number, mask in enumerate(latest_masks(demo)):
        assert (mask ^ square_masks(number, SIZE)["red" if number < 3 else "blue"]).sum() < 150
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("Marked").wait_for(state="detached")
    assert (latest_masks(demo)[5] == square_masks(5, SIZE)["red"]).all()


def test_a_new_sentence_replaces_the_run(page, go_on):
    ask(page, "red", "Drawing: 1/6")
    ask(page, "blue", "It is blue.")
    assert not page.locator("#status").is_visible()


def test_stop_ends_only_its_own_tabs_run(new_tab, go_on):
    first, second = new_tab(), new_tab()
    for stopped, other in (first, second), (second, first):
        go_on.clear()
        ask(first, "red", "Drawing: 1/6")
        ask(second, "a red one", "Waiting for its turn")
        stopped.get_by_role("button", name="Stop").click()
        stopped.get_by_text("Stopped.").wait_for()
        other.get_by_text("Drawing: 1/6").wait_for()
        go_on.set()
        other.get_by_text("It is red.").wait_for()


def test_a_model_stops_at_its_next_call(demo):
    from mevis_ext.modeling.encoders.sam2 import Sam2

    stop, model = threading.Event(), Sam2.shared(**Sam2.arguments(demo.predictor.cfg))
    stop.set()
    with cancelled_by(stop), pytest.raises(Cancelled):
        model.run(time.sleep)


def test_a_run_shows_again_after_a_reload_also_in_a_narrow_window(page, go_on):
    page.set_viewport_size({"width": 360, "height": 300})
    ask(page, "red", "Drawing: 1/6")
    page.reload()
    page.get_by_text("Drawing: 1/6").wait_for()
    page.get_by_label("Removes").scroll_into_view_if_needed()
    box = page.locator("#progress").bounding_box()
    assert 0 <= box["y"] < 300 and box["x"] + box["width"] <= 360
    assert page.input_value("#sentence") == "red"
    go_on.set()
    page.get_by_text("It is red.").wait_for()


def test_an_error_leaves_the_result_and_a_dropped_video_replaces_it(demo, page, tmp_path):
    ask(page, "red", "It is red.")
    ask(page, "?!", "Error: the sentence holds no words")
    page.set_input_files("#file", write_sound(tmp_path / "song.mp4"))
    page.get_by_text("Error: song.mp4 holds only sound").wait_for()
    assert page.get_by_text("It is red.").is_visible() and download(page, "coco")
    drop = """content => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.fromBase64(content)], "second.gif"));
        picture.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, base64.b64encode(demo.video.read_bytes()).decode())
    page.get_by_text("second.gif. Drop another").wait_for()
    assert not page.locator("#result").is_visible()


def test_a_result_that_has_expired_says_so(demo, page):
    ask(page, "red", "It is red.")
    for number in range(10):
        upload(demo, number, "a.gif")
    page.get_by_role("button", name="Download").click()
    assert "has expired" in page.get_by_text("Drop the video in again").text_content()


def test_an_upload_past_the_limit_is_refused(demo):
    response = upload(demo, "large", "a.mp4", bytes(2**20 + 1))
    assert response.status_code == 413 and not list(demo.tabs.folder.glob("*/upload/a.mp4"))


def test_an_uploads_name_is_only_a_name(demo):
    response = upload(demo, "x", "../../b.gif")
    assert response.json()["video"]["name"] == "b.gif"
    assert demo.tabs.by_key["x"].video.resolve().is_relative_to(demo.tabs.folder.resolve())
    assert demo.client.get("/%2e%2e/tabs.py").status_code == 404


def test_other_sites_are_turned_away(demo):
    assert demo.client.get("/").status_code == 200
    for headers in ({"host": "other.test"}, {"origin": "http://other.test"}):
        assert demo.client.get("/", headers=headers).status_code == 403


def test_every_route_needs_the_token(demo):
    from mevis_ext.cli.demo.routes import build_app

    routes = [each for each in build_app(demo.tabs, 1, "").routes if hasattr(each, "methods")]
    asked = [(min(each.methods), re.sub("{.*?}", "0", each.path)) for each in routes]
    assert len(asked) >= 10 and upload(demo, 0, "a.gif").is_success
    assert not demo.client.cookies
    for method, path in [*asked, ("GET", "/page.js"), ("GET", "/index.html")]:
        for token in ("", "é", demo.client.params["token"][:-1]):
            response = demo.client.request(method, path, params={"token": token})
            assert response.status_code == 403 and "with its token" in response.text
    assert httpx.get(demo.site, trust_env=False).status_code == 403


def test_no_other_account_can_read_uploads_or_what_is_cached_of_them(demo):
    upload(demo, "own", "a.gif")
    demo.client.post("/tabs/own/run", json={"sentence": "blue"})
    while demo.client.get("/tabs/own").json()["progress"]:
        time.sleep(0.02)
    cached = list(demo.video.parent.glob("*.safetensors"))
    assert cached and list(demo.tabs.folder.rglob("overlay.mp4"))
    for path in (demo.tabs.folder, *demo.tabs.folder.rglob("*"), *cached):
        assert not path.stat().st_mode & 0o077


def test_a_port_in_use_gets_one_message(demo, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["demo", "--port", str(demo.client.base_url.port)])
    assert "Try another --port" in capsys.readouterr().err
