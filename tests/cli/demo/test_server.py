"""What the demo's server refuses, and what it keeps private."""

import io
import re
import socket
import threading
import time
import zipfile

import pytest

from mevis_ext.cli import main
from mevis_ext.common.cancelling import Cancelled, cancelled_by

httpx = pytest.importorskip("httpx")


@pytest.fixture
def client(demo):
    options = {"params": httpx.URL(demo.url).params, "trust_env": False, "timeout": 120}
    with httpx.Client(base_url=demo.site, **options) as client:

        def upload(key, name, content=None):
            content = content or demo.video.read_bytes()
            return client.put(f"/tabs/{key}", params={"name": name}, content=content)

        client.upload = upload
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


def test_only_the_latest_tabs_and_videos_are_kept(demo, client):
    for number in [*range(11), *[10] * 4]:
        client.upload(number, "a.gif")
    response = client.post("/tabs/0/command", json={"action": "undo"})
    assert response.status_code == 410 and "has expired" in response.text
    assert len(list(demo.tabs.folder.rglob("a.gif"))) == 9 + 2


def test_undo_leads_back_to_work_past_any_number_of_wrong_videos(client):
    client.upload("back", "right.gif")
    click = {"tool": "choose", "place": [0.8, 0.5], "look": {"frame": 0}}
    client.post("/tabs/back/click", json=click)
    for _ in range(5):
        client.upload("back", "wrong.gif")
    *_, state = (client.post("/tabs/back/command", json={"action": "undo"}) for _ in range(2))
    assert state.json()["video"]["name"] == "right.gif" and len(state.json()["objects"]) == 1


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


def test_every_download_that_is_offered_can_be_made(client):
    kinds = client.upload("all", "a.gif").json()["video"]["downloads"]
    client.post("/tabs/all/command", json={"action": "find", "text": "blue"})
    for kind in kinds:
        file = client.post("/tabs/all/downloads", params={"kind": kind}).json()
        assert len(client.get(f"/tabs/all/downloads/{file}").raise_for_status().content) > 100


def test_a_port_in_use_gets_one_message(demo, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["demo", "--port", str(demo.listener.getsockname()[1])])
    assert "Try another --port" in capsys.readouterr().err
