"""Makes the README's picture of the demo, on the drawn street. It needs Chromium.

./run python tools/demo_picture.py docs/demo.jpg
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from readme_picture import SENTENCE, SIZE, film

from mevis_ext import Predictor
from mevis_ext.cli.demo.server import listen, serving


def street_video(folder: Path) -> Path:
    film(folder / "frames")
    with av.open(path := folder / "street.mp4", "w") as video:
        stream = video.add_stream("libx264", 10, {"crf": "8", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for file in sorted((folder / "frames").iterdir()):
            video.mux(stream.encode(av.VideoFrame.from_image(Image.open(file))))
        video.mux(stream.encode(None))
    return path


def edit(page: Page) -> None:
    page.get_by_label("Add by a sentence").fill(SENTENCE)
    page.keyboard.press("Enter")
    page.locator("#masks path").wait_for()
    page.get_by_label("Frame", exact=True).fill("24")
    page.get_by_text("frame 25 of").wait_for()
    for row, name in enumerate(("passing car", "oncoming car", "house"), 1):
        if name == "house":
            scale = page.evaluate("stage.offsetWidth") / SIZE[0]
            page.locator("#stage").click(position={"x": 545 * scale, "y": 148 * scale})
        else:
            page.locator(".candidate .tag").last.click()
        page.get_by_label("Name").nth(row).fill(name)
        page.keyboard.press("Enter")
    page.locator("#progress").wait_for(state="hidden")


if __name__ == "__main__":
    with (
        TemporaryDirectory() as scratch,
        listen(0) as listener,
        serving(Predictor(), listener, 200) as url,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1180, "height": 740})
        page.set_default_timeout(600_000)
        page.goto(url)
        page.set_input_files("#file", street_video(Path(scratch)))
        edit(page)
        picture = page.screenshot(type="jpeg", quality=80)
    Path(sys.argv[1]).write_bytes(picture)
