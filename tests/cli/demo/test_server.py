"""What the demo's server refuses, and what it keeps private."""

import io
import re
import socket
import threading
import time
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
import yaml
from PIL import Image

from mevis_ext.cli import main
from mevis_ext.common.cancelling import Cancelled, cancelled_by
from mevis_ext.modeling import Selection
from tests.support.color_stages import IDS, ColorSelector
from tests.support.dolls import doll_frames
from tests.support.media import write_gif, write_wide_gamut

httpx = pytest.importorskip("httpx")


@pytest.fixture
def client(demo):
    options = {"params": httpx.URL(demo.url).params, "trust_env": False, "timeout": 120}
    with httpx.Client(base_url=demo.site, **options) as client:

        def upload(key, name, content=None):
            content = content or demo.video.read_bytes()
            return client.put(f"/tabs/{key}", params={"name": name}, content=content)

        def click(key):
            view = {"video": client.get(f"/tabs/{key}").json()["video"]["id"], "frame": 0}
            content = {"tool": "choose", "place": [0.8, 0.5], "view": view}
            return client.post(f"/tabs/{key}/click", json=content).json()

        def do(key, action, **more):
            return client.post(f"/tabs/{key}/command", json={"action": action, **more}).json()

        def download(key, kind):
            file = client.post(f"/tabs/{key}/downloads", params={"kind": kind}).json()
            assert isinstance(file, str), file
            return client.get(f"/tabs/{key}/downloads/{file}").raise_for_status().content

        client.upload, client.click, client.do, client.download = upload, click, do, download
        yield client


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()


def test_a_model_stops_at_its_next_call(demo):
    from mevis_ext.modeling.encoders.sam2 import Sam2

    stop, model = threading.Event(), Sam2.shared(**Sam2.arguments(demo.predictor.cfg))
    stop.set()
    with cancelled_by(stop), pytest.raises(Cancelled):
        model.run(time.sleep)


def test_a_wide_gamut_is_shown_in_srgb(client, tmp_path):
    shown, video = np.array([90, 200, 70]), tmp_path / "a.mkv"
    write_wide_gamut(video, doll_frames(1), 9, shown)
    client.upload("wide", video.name, video.read_bytes())
    picture = Image.open(io.BytesIO(client.get("/tabs/wide/pictures/0").content))
    assert np.abs(np.array(picture)[-4, -4] - shown).max() <= 3


def test_only_the_latest_tabs_and_videos_are_kept(demo, client):
    for number in [*range(11), *[10] * 4]:
        client.upload(number, "a.gif")
    response = client.post("/tabs/0/command", json={"action": "undo"})
    assert response.status_code == 410 and "has expired" in response.text
    assert len(list(demo.tabs.folder.rglob("a.gif"))) == 9 + 2


def test_undo_leads_back_to_work_past_any_number_of_wrong_videos(client):
    client.upload("back", "right.gif")
    client.click("back")
    for _ in range(5):
        client.upload("back", "wrong.gif")
    *_, state = (client.post("/tabs/back/command", json={"action": "undo"}) for _ in range(2))
    assert state.json()["video"]["name"] == "right.gif" and len(state.json()["objects"]) == 1


def test_undo_leads_back_to_objects_that_were_deleted_to_try_other_frame_rates(client):
    client.upload("rates", "a.gif")
    client.do("rates", "delete", id=client.click("rates")["selected"])
    for fps in (2.5, 1):
        client.do("rates", "fps", fps=fps)
    *_, state = (client.do("rates", "undo") for _ in range(3))
    assert len(state["objects"]) == 1


def test_saved_work_opens_again_though_it_is_larger_than_any_video_may_be(client):
    client.upload("heavy", "a.gif")
    client.do("heavy", "fps", fps=2.5)
    client.click("heavy")
    with zipfile.ZipFile(saved := io.BytesIO(client.download("heavy", "result")), "a") as archive:
        archive.writestr("a/0/padding.png", bytes(2**20))
    state = client.upload("heavier", "a.zip", saved.getvalue()).json()
    assert state["video"]["frames"] == 2 and state["objects"][0]["marked"] == [0]


def test_no_code_of_a_part_is_shown(demo, client, monkeypatch):
    monkeypatch.setitem(IDS, "red", 207_010)
    monkeypatch.setitem(IDS, "blue", 208_010)
    chosen = Selection(torch.tensor([0.9, 0.8]), (0,), ("Not blue 208010 (80%), nor 54321.",))
    monkeypatch.setattr(ColorSelector, "_select", lambda *_: chosen)
    write_gif(video := demo.video.with_name("parts.gif"), doll_frames(2), 100)
    client.upload("codes", "a.gif", video.read_bytes())
    client.do("codes", "find", text="red 54321")
    client.download("codes", "coco")
    state = client.get("/tabs/codes").json()
    assert state["objects"][0]["reasons"] == ["Not blue (80%), nor 54321."]
    assert [each["why"] for each in state["review"]] == ["blue was nearly chosen (80%)"]
    assert [each["number"] for each in state["view"]["candidates"]] == [None]


def test_an_upload_past_the_limit_is_refused(demo, client):
    response = client.upload("large", "a.mp4", bytes(2**20 + 1))
    assert response.status_code == 413 and not list(demo.tabs.folder.rglob("a.mp4"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", b"text", "a.zip cannot be unpacked"),
        ("a.zip", zipped({"a.txt": "a"}), "a.zip must hold one result, but holds 0"),
        ("a.zip", zipped({"masks.json": "{}", "video/a.mp4": bytes(2**21)}), "a.zip is too large"),
        ("a.zip", zipped({"../../masks.json": "{}"}), "masks.json: it is not a file of masks"),
        ("my work.json", b"{", "my work.json is not valid JSON"),
    ],
    ids=range(5),
)
def test_a_bad_result_is_named_without_a_path_and_leaves_no_file(
    demo, client, name, content, message
):
    client.upload("bad", "a.gif")
    before = set(demo.tabs.folder.parent.glob("masks.json")), set(demo.tabs.folder.rglob("*"))
    assert client.upload("bad", name, content).json()["detail"].startswith(f"Error: {message}")
    assert (
        set(demo.tabs.folder.parent.glob("masks.json")),
        set(demo.tabs.folder.rglob("*")),
    ) == before


def test_an_uploads_name_is_only_a_name(demo, client):
    assert client.upload("x", "../../b.gif").json()["video"]["name"] == "b.gif"
    assert (
        demo.tabs.by_key["x"]
        .videos.present.path.resolve()
        .is_relative_to(demo.tabs.folder.resolve())
    )
    assert client.get(f"/{client.params['token']}/%2e%2e/tabs.py").status_code == 404


def test_other_sites_are_turned_away(demo, client):
    assert demo.listener.family == socket.AF_INET and demo.listener.getsockname()[0] == "127.0.0.1"
    assert client.get("/").status_code == 200
    for headers in ({"host": "other.test"}, {"origin": "http://other.test"}):
        assert client.get("/", headers=headers).status_code == 403


def test_every_route_needs_the_token(demo, client):
    from mevis_ext.cli.demo.routes import build_app

    routes = [each for each in build_app(demo.tabs, 1, "a").routes if hasattr(each, "methods")]
    asked = [(min(each.methods), re.sub("{.*?}", "0", each.path)) for each in routes]
    assert len(asked) >= 10 and client.upload(0, "a.gif").is_success
    assert not client.cookies
    for token in ("", "é", client.params["token"][:-1]):
        for method, path in asked:
            response = client.request(method, path, params={"token": token})
            assert response.status_code == 403 and "with its token" in response.text
        assert httpx.get(f"{demo.site}{token}/main.js", trust_env=False).status_code == 403
    assert httpx.get(demo.site, trust_env=False).status_code == 403


def test_a_download_is_private_to_its_tab_and_its_account(demo, client):
    for key in ("own", "other"):
        client.upload(key, "a.gif")
    client.post("/tabs/own/command", json={"action": "find", "text": "blue"})
    file = client.post("/tabs/own/downloads", params={"kind": "result"}).json()
    assert [client.get(f"/tabs/{x}/downloads/{file}").status_code for x in ("own", "other")] == [
        200,
        410,
    ]
    cached = list(demo.video.parent.glob("*.safetensors"))
    assert cached and list(demo.tabs.folder.rglob("a result.zip"))
    for path in (demo.tabs.folder, *demo.tabs.folder.rglob("*"), *cached):
        assert not path.stat().st_mode & 0o077


@pytest.mark.parametrize("suffix", [".gif", ".png"])
def test_every_download_can_be_made_whatever_the_names(client, tmp_path, suffix):
    text, (first, *others) = "<a href='x'> \"b\" & ../c: #%d", map(Image.fromarray, doll_frames(2))
    first.save(path := tmp_path / f"a{suffix}", save_all=suffix == ".gif", append_images=others)
    state = client.upload("all", f'a.b "<&> 100%d #é{suffix}', path.read_bytes()).json()
    client.do("all", "find", text=f"blue {text}")
    client.download("all", "coco")
    client.do("all", "rename", id=3, text=text)
    files = {kind: client.download("all", kind) for kind in state["video"]["downloads"]}
    assert min(map(len, files.values())) > 100

    def member(kind, ending):
        with zipfile.ZipFile(io.BytesIO(files[kind])) as archive:
            return archive.read(next(x for x in archive.namelist() if x.endswith(ending)))

    assert ElementTree.fromstring(member("cvat", ".xml")).findtext(".//label/name") == text
    assert yaml.safe_load(member("yolo", ".yaml"))["names"][0] == text
    again = client.upload("again", "a.zip", files["result"]).json()
    assert again["video"]["name"] == state["video"]["name"]
    assert [(x["name"], x["number"]) for x in again["objects"]] == [(text, 3)]


def test_a_port_in_use_gets_one_message(demo, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["demo", "--port", str(demo.listener.getsockname()[1])])
    assert "Try another --port" in capsys.readouterr().err
