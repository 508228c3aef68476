import shutil
import threading
from types import SimpleNamespace

import pytest

from mevis_ext import Point, Predictor
from mevis_ext.common.cancelling import check_cancelled
from mevis_ext.inference.editing.runs import MaskRun
from tests.support.color_stages import COLOR_STAGES, ColorSelector
from tests.support.dolls import doll_frames, middle
from tests.support.media import write_gif


@pytest.fixture(scope="session")
def doll_video(tmp_path_factory):
    return write_gif(tmp_path_factory.mktemp("dolls") / "poupées.gif", doll_frames(4), 200)


@pytest.fixture(scope="session")
def predictor(doll_video):
    options = ["MODEL.TRACKER.CACHE_DIR", doll_video.parent]
    predictor = Predictor(overrides=[*COLOR_STAGES, *options])
    # So that no page waits for SAM 2's conversion.
    list(predictor(doll_video, picks=[Point(*middle("red"))]))
    return predictor


@pytest.fixture(scope="module")
def demo(predictor, doll_video):
    pytest.importorskip("fastapi", reason="the demo extra is not installed")
    from mevis_ext.cli.demo import server

    made = []
    with pytest.MonkeyPatch.context() as patch, server.listen(0) as listener:
        patch.setattr(
            server, "build_app", lambda *x, f=server.build_app: made.append(x[0]) or f(*x)
        )
        with server.serving(predictor, listener, 1) as url:
            yield SimpleNamespace(
                url=url,
                site=url.partition("?")[0],
                listener=listener,
                predictor=predictor,
                video=doll_video,
                tabs=made[0],
            )
    assert not made[0].folder.exists()


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def new_tab(demo, chromium):
    """Opens the page and gives it a video. No script may fail, ask elsewhere or refer."""
    from tests.support.browser.demo_page import DemoPage

    context, asked, complaints = chromium.new_context(), [], []
    context.set_default_timeout(60_000)
    context.on("request", lambda request: asked.append(request.url))
    context.on(
        "request", lambda request: complaints.extend(filter(None, [request.headers.get("referer")]))
    )
    context.on("weberror", lambda error: complaints.append(error.error))

    def open_page(*files):
        page = DemoPage(context.new_page())
        page.goto(demo.url)
        page.set_input_files("#file", files or demo.video)
        page.wait_for_function("() => document.querySelector('#picture').naturalWidth")
        return page

    yield open_page
    context.close()
    assert not complaints and not [url for url in asked if not url.startswith((demo.site, "data:"))]


@pytest.fixture
def page(new_tab):
    return new_tab()


@pytest.fixture
def following(monkeypatch):
    """While it is cleared, following objects hangs."""
    yield from _gate(monkeypatch, MaskRun, "advance", lambda *_: True)


@pytest.fixture
def slow_search(monkeypatch):
    """While it is cleared, a sentence with the word "slow" hangs."""
    yield from _gate(monkeypatch, ColorSelector, "_select", lambda *given: "slow" in given[-1])


def _gate(monkeypatch, owner, name, hangs):
    work, event = getattr(owner, name), threading.Event()

    def held(*given):
        while hangs(*given) and not event.wait(0.02):
            check_cancelled()  # As between two calls of a model.
        return work(*given)

    monkeypatch.setattr(owner, name, held)
    yield event
    event.set()
