import shutil
import socket
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from mevis_ext import Predictor
from mevis_ext.cli import main
from tests.support.color_stages import COLOR_STAGES, BoxRenderer, square_frames
from tests.support.media import write_gif, write_sound

pytest.importorskip("gradio", reason="the demo extra is not installed")
httpx = pytest.importorskip("httpx")

HTML = "<img src=x onerror=window.hacked=1>"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    from mevis_ext.cli.demo.page import Jobs
    from mevis_ext.cli.demo.server import listen, serving

    folder = tmp_path_factory.mktemp("demo")
    predictor = Predictor(overrides=[*COLOR_STAGES, "MODEL.TRACKER.CACHE_DIR", folder])
    video = write_gif(folder / "carrés.gif", square_frames(12, (181, 241)), 200)
    looked_up, stopped = [], threading.Event()

    original_stop = Jobs.stop

    def stop(jobs):
        original_stop(jobs)
        stopped.set()

    def look_up(host, *arguments, original=socket.getaddrinfo, **options):
        looked_up.append(host)
        assert host == "127.0.0.1"
        return original(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch, listen(0) as listener:
        patch.setattr(socket, "getaddrinfo", look_up)
        patch.setattr(Jobs, "stop", stop)
        for name in ("GRADIO_TEMP_DIR", "GRADIO_ANALYTICS_ENABLED"):
            patch.setenv(name, "")  # So that they are put back.
        with (
            serving(predictor, listener, 1) as url,
            httpx.Client(base_url=url, trust_env=False) as client,
        ):
            upload = client.post("/gradio_api/upload", files={"files": video.read_bytes()}).json()[
                0
            ]
            assert listener.getsockname()[0] == "127.0.0.1"
            yield SimpleNamespace(
                url=url,
                client=client,
                predictor=predictor,
                video=video,
                upload=upload,
                stopped=stopped,
            )
    assert set(looked_up) == {"127.0.0.1"}
    assert not Path(upload).exists()


@pytest.fixture(scope="module")
def page(demo):
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(60_000)
        asked, complaints = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(demo.url)
        yield page
    assert [url for url in asked if not url.startswith((demo.url, "data:", "blob:"))] == []
    assert [text for text in complaints if "Content Security Policy" in text] == []


def drop_in(page, path):
    if page.locator("#video").get_by_label("Clear").count():
        page.locator("#video").get_by_label("Clear").click()
    page.locator("#video input[type=file]").set_input_files(path)
    page.locator("#video a").wait_for(state="attached")


def ask(page, sentence):
    page.get_by_label("Sentence").fill(sentence)
    page.get_by_role("button", name="Segment").click()


def wait_for_reasons(page, text):
    box = page.get_by_label("Reasons").element_handle()
    page.wait_for_function("([box, text]) => box.value.includes(text)", arg=[box, text])


def test_a_video_and_a_sentence_give_an_overlay_that_plays_reasons_and_masks(demo, page):
    drop_in(page, demo.video)
    ask(page, f"the red one {HTML}")
    wait_for_reasons(page, f'"the red one {HTML}"\nFound red 7')
    page.wait_for_function("document.querySelector('video')?.currentTime > 0.5")
    shown = page.locator("video").evaluate("v => [v.videoWidth, v.videoHeight, v.duration]")
    assert shown == [242, 182, pytest.approx(2.4)]
    assert page.evaluate("window.hacked") is None

    ask(page, "the blue one")
    wait_for_reasons(page, "It is blue.")
    assert demo.predictor.model.tracker.calls == 1
    with page.expect_download() as download:
        page.get_by_text("Download the masks").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert "carrés/0/00011.png" in archive.namelist()
        assert b"the blue one" in archive.read("carrés/masks.json")


def test_progress_shows_and_a_job_can_be_stopped(demo, page, monkeypatch):
    render = BoxRenderer.render

    def slowly(*arguments):
        masks = next(render(*arguments))
        yield masks
        demo.stopped.wait(120)
        yield masks

    monkeypatch.setattr(BoxRenderer, "render", slowly)
    drop_in(page, demo.video)
    ask(page, "red")
    page.get_by_text("1/12 frames").wait_for()
    page.get_by_role("button", name="Stop").click()
    wait_for_reasons(page, "Stopped.")


def test_bad_input_is_explained_on_the_page(demo, page, tmp_path):
    drop_in(page, write_sound(tmp_path / "song.mp4"))
    ask(page, "red")
    wait_for_reasons(page, "Error: song.mp4 holds only sound")


def test_an_upload_past_the_limit_is_refused(demo):
    response = demo.client.post("/gradio_api/upload", files={"files": bytes(2**20 + 1)})
    assert response.status_code == 413


def test_only_results_are_served(demo):
    results = Path(demo.upload).parents[1] / "results"
    results.mkdir(exist_ok=True)
    (results / "masks.zip").write_text("ours")
    assert demo.client.get(f"/gradio_api/file={results}/masks.zip").text == "ours"
    sideways = f"{results}/%2e%2e/{Path(demo.upload).relative_to(results.parent)}"
    for path in (demo.upload, demo.video, sideways, "README.md", demo.url):
        for route in ("file=", "file/", "proxy="):
            assert demo.client.get(f"/gradio_api/{route}{path}").status_code == 403


def test_a_job_takes_only_an_uploaded_file(demo):
    def status(path):
        file = {"path": str(path), "meta": {"_type": "gradio.FileData"}}
        job = {"data": [file, "", 6], "fn_index": 0, "session_hash": "test"}
        return demo.client.post("/gradio_api/queue/join", json=job).status_code

    assert [status(path) for path in (demo.upload, demo.video, demo.url)] == [200, 403, 403]


def test_other_sites_are_turned_away(demo):
    assert demo.client.get("/config").json()["analytics_enabled"] is False
    for headers in ({"host": "other.test"}, {"origin": "http://other.test"}):
        assert demo.client.get("/config", headers=headers).status_code == 403


def test_a_port_in_use_gets_one_message(demo, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["demo", "--port", demo.url.rsplit(":", 1)[1]])
    assert "Try another --port" in capsys.readouterr().err
