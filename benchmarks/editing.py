"""From a click in Chromium until its mask is in the page, against SAM 2's decoder alone."""

import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
import torch
from PIL import Image

from benchmarks.figures import Figure, Skipped, processor, real_data
from mevis_ext import Predictor
from mevis_ext.cli.demo.server import listen, serving
from mevis_ext.data.video_input import open_video
from mevis_ext.modeling.encoders.sam2 import Frame, Sam2

_ROUNDS = 7
_VIDEOS = ((200, (960, 540)), (20_000, (960, 540)), (200, (1920, 1080)))  # Frames, and their size.
# In the first frame of bedroom.mp4, as shares: the boy, his sleeve, and the sleeve again.
_CLICKS = {"Choose": (0.208, 0.519), "Remove": (0.24, 0.444), "Add": (0.24, 0.444)}
_TIMER = """() => {
    const outlines = () => [...masks.children].map(x => x.getAttribute("d")).join();
    const before = outlines();
    window.took = new Promise(done => {
        let start;
        addEventListener("pointerup", x => start = x.timeStamp, {once: true, capture: true});
        new MutationObserver(() => outlines() != before && done(performance.now() - start))
            .observe(masks, {childList: true});
    });
}"""


def measure() -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise Skipped("it needs chromium on PATH")
    picture, predictor = open_video(real_data() / "videos/bedroom.mp4").reader()(0), Predictor()
    with (
        TemporaryDirectory() as folder,
        listen(0) as listener,
        serving(predictor, listener, 200) as url,
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium) as browser,
    ):
        # Its own, as the demo's is busy following.
        sam = Sam2(**Sam2.arguments(predictor.cfg)).to(predictor.model.device)
        encoding = Frame.of(sam, picture).encoding
        for frames, size in _VIDEOS:
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(600_000)
            page.goto(url)
            with page.expect_response("**/prepare?*"):
                page.set_input_files("#file", _still(Path(folder), picture, frames, size))
            clicks: dict[str, list[float]] = {tool: [] for tool in _CLICKS}
            decoder = []
            for _ in range(_ROUNDS):
                for tool, place in _CLICKS.items():
                    clicks[tool].append(_click(page, tool, place))
                    start = time.perf_counter()
                    sam.decode(encoding, torch.tensor([[[*place, 1.0]]]))[0].cpu()
                    decoder.append(1000 * (time.perf_counter() - start))
                page.get_by_role("button", name="Delete").click()
                page.get_by_text("None yet").wait_for()
            page.close()
            alone = statistics.median(decoder)
            for tool, times in clicks.items():
                name = f"{tool.lower()}, {frames} frames of {size[1]}p"
                detail = f"median; slowest {max(times):.0f}, decoder {alone:.0f}; {processor()}"
                yield Figure(name, statistics.median(times), 3 * alone + 100, " ms", True, detail)


def _click(page: Any, tool: str, place: tuple[float, float]) -> float:
    """In milliseconds. The click before it is still being followed."""
    page.get_by_role("button", name=tool, exact=True).click()
    page.evaluate(_TIMER)
    box = page.locator("#stage").bounding_box()
    page.mouse.click(box["x"] + place[0] * box["width"], box["y"] + place[1] * box["height"])
    return float(page.evaluate("took"))


def _still(folder: Path, picture: np.ndarray, frames: int, size: tuple[int, int]) -> Path:
    """A video of one picture. Its second packet is repeated, as encoding would take minutes."""
    path = folder / f"{frames}-{size[1]}.mp4"
    frame = av.VideoFrame.from_image(Image.fromarray(picture).resize(size))
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 25, {"qmax": "2", "g": "1000"})
        stream.codec_context.width, stream.codec_context.height = size
        first, later = (bytes(stream.encode(frame.reformat(format="yuv420p"))[0]) for _ in range(2))
        for index in range(frames):
            packet = av.Packet(later if index % 250 else first)
            packet.stream, packet.time_base = stream, 1 / stream.codec_context.framerate
            packet.pts, packet.dts, packet.is_keyframe = index, index, not index % 250
            video.mux(packet)
    return path
