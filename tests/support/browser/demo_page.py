"""The demo's page, as a person uses it."""

import json
import zipfile

from playwright.sync_api import expect

from mevis_ext.structures.mask_json import parse_masks
from tests.support.dolls import SIZE, middle

expect.set_options(timeout=60_000)
_HOLDS = """([x, y]) => [...document.querySelectorAll("#masks path")]
    .some(path => path.isPointInFill(new DOMPoint(x, y)))"""


class DemoPage:
    """Whatever it lacks is the Playwright page's."""

    def __init__(self, page):
        self._page = page

    def __getattr__(self, name):
        return getattr(self._page, name)

    def press(self, name):
        self.get_by_role("button", name=name, exact=True).click()

    def see(self, text):
        self.get_by_text(text).first.wait_for()

    def find(self, sentence):
        self.get_by_label("Add by a sentence").fill(sentence)
        self.press("Find")

    def go_to(self, frame):
        self.get_by_label("Frame", exact=True).fill(str(frame))
        self.see(f"frame {frame + 1} of")

    def spot(self, x, y):
        box = self.locator("#stage").bounding_box()
        return box["x"] + x / SIZE[1] * box["width"], box["y"] + y / SIZE[0] * box["height"]

    def click_on(self, part, frame=0, tool=None):
        if tool:
            self.press(tool)
        with self.expect_response("**/click?*"):
            self.mouse.click(*self.spot(*middle(part, frame)))

    def has_objects(self, *names):
        listed = "() => [...document.querySelectorAll('#objects input')].map(x => x.value)"
        self.wait_for_function(f"names => JSON.stringify(({listed})()) == names", arg=_json(names))

    def shows(self, *parts, without=(), frame=0):
        for name in (*parts, *without):
            wanted = f"place => ({_HOLDS})(place) == {_json(name in parts)}"
            self.wait_for_function(wanted, arg=middle(name, frame))

    def rests(self):
        expect(self.locator("#progress")).to_be_hidden()

    def download(self, kind):
        self.select_option("#kind", kind)
        with self.expect_download() as started:
            self.press("Download")
        return started.value


def result_in(download):
    with zipfile.ZipFile(download.path()) as archive:
        return parse_masks(archive.read("poupées/masks.json"), "the download")


def _json(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
