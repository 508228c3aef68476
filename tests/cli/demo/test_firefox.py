"""The editor's main path in a second browser."""

import shutil
import zipfile

import pytest

from mevis_ext.structures.mask_json import parse_masks
from tests.support.browser.firefox import firefox, until
from tests.support.dolls import SIZE, middle, share

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER, CONTROL, END = "\ue007", "\ue009", "\ue010"


@pytest.mark.skipif(PROGRAM is None, reason="there is no firefox on PATH")
def test_a_sentence_clicks_undo_a_reload_and_a_download(demo, tmp_path):
    def value(code):
        return send(
            "ExecuteScript", script=f"const $ = x => document.querySelector(x); return {code}"
        )

    def find(selector):
        return next(iter(value(f"$('{selector}')").values()))

    def click_on(part):
        box, (x, y) = value("$('#stage').getBoundingClientRect()"), middle(part)
        x, y = box["x"] + x / SIZE[1] * box["width"], box["y"] + y / SIZE[0] * box["height"]
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        steps += [{"type": each, "button": 0} for each in ("pointerDown", "pointerUp")]
        send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def press(*keys):
        steps = [{"type": each, "value": key} for each in ("keyDown", "keyUp") for key in keys]
        send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def shows(*parts, frame=0):
        paths = "[...document.querySelectorAll('#masks path')]"
        for name in ("red", "hat", "blue"):
            code = f"{paths}.some(x => x.isPointInFill(new DOMPoint{middle(name, frame)}))"
            until(lambda code=code, name=name: value(code) == (name in parts))

    with firefox(PROGRAM, tmp_path) as send:
        send("Navigate", url=demo.url)
        send("ElementSendKeys", id=find("#file"), text=str(demo.video))
        until(lambda: value("$('#picture').naturalWidth"))
        send("ElementSendKeys", id=find("#sentence"), text=f"red{ENTER}")
        shows("red")
        press("2")
        click_on("hat")
        click_on("blue")
        shows("red", "hat", "blue")
        press(CONTROL, "z")
        press(END)
        send("Refresh")
        until(lambda: "frame 4 of 4" in value("$('#time').textContent"))
        shows("red", "hat", frame=3)
        send("ElementClick", id=find("#download"))
        until(lambda: zipfile.is_zipfile(tmp_path / "poupées result.zip"))
    with zipfile.ZipFile(tmp_path / "poupées result.zip") as archive:
        result = parse_masks(archive.read("poupées/masks.json"), "the download")
    (answer,) = result.sentences
    assert share(result.mask(answer, 3), "hat", 3) > 0.8
