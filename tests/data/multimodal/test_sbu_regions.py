import json
import logging
import os
import socket
import sys
from pathlib import Path

import datasets
import pytest

from mevis_ext.common.errors import InputError
from mevis_ext.data.multimodal.sbu_regions import SBUPseudoRegionDataset, azcopy_dir
from tests.support.multimodal import golden_cases, gradient_image, save_truncated, save_turned

REMOTE = "https://127.0.0.1:9/store"
KEYS = ("SBU_URL_SAS_KEY", "SBU_ANNOTATIONS_URL_SAS_KEY")
# Serves REMOTE from a folder. Like the real one, it repeats its URL when it fails.
AZCOPY = """#!/bin/sh
echo "$@" >> "{root}/calls"
path="${{2%%\\?*}}"
cp -r "{root}/${{path#https://127.0.0.1:9/}}" "$3" 2>/dev/null && exit
echo "403 for $2, signed ${{2##*=}}"
exit 1
"""


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*args):
        pytest.fail("the builder went to the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A local SBU folder with one picture, which a stand-in azcopy also serves as REMOTE."""
    folder = tmp_path / "store"
    (folder / "images").mkdir(parents=True)
    gradient_image(4, 6).save(folder / "images" / "a.png")
    annotate(folder, "a.png")
    program = tmp_path / "bin" / "azcopy"
    program.parent.mkdir()
    program.write_text(AZCOPY.format(root=tmp_path))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    for key in KEYS:
        monkeypatch.delenv(key, raising=False)
    return folder


def annotate(folder, *images, caption="A dog."):
    records = [{"image": image, "caption": caption, "url": f"{REMOTE}/{image}"} for image in images]
    (folder / "sbu.json").write_text(json.dumps(records))


def build(location, **config):
    folders = {"base_dir": str(location), "base_annotations_dir": str(location)}
    builder = SBUPseudoRegionDataset(cache_dir=str(Path("cache").absolute()), **folders | config)
    builder.download_and_prepare()
    return builder.as_dataset()


def azcopy_calls():
    calls = Path("calls")
    return [line.split() for line in calls.read_text().splitlines()] if calls.exists() else []


def outline(feature):
    if isinstance(feature, dict):
        return {key: outline(value) for key, value in feature.items()}
    if isinstance(feature, datasets.Image):
        return "image"
    return feature.dtype if isinstance(feature, datasets.Value) else [outline(feature.feature)]


@golden_cases("sbu_regions")
def test_matches_the_golden_case(store, inputs, expected):
    for name, file in inputs["files"].items():
        path = store / "images" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(file["text"]) if "text" in file else gradient_image(**file).save(path)
    (store / "sbu.json").write_text(json.dumps(inputs["annotations"]))
    if "raises" in expected:
        with pytest.raises({"ValueError": ValueError}[expected["raises"]]):
            build(store, **inputs["config"])
        return
    splits = build(store, **inputs["config"])
    rows = list(splits["train"])
    for row in rows:
        if image := row.get("image"):
            row["image"] = {"width": image.width, "height": image.height, "mode": image.mode}
    assert list(splits) == expected["splits"]
    assert splits["train"].column_names == expected["columns"]
    assert outline(splits["train"].features) == expected["features"]
    assert rows == expected["rows"]


@pytest.mark.parametrize("location", ["stor", "http://127.0.0.1:9/store?sig=secret"])
def test_only_https_is_remote(store, location):
    with pytest.raises(FileNotFoundError, match=r"store?/sbu\.json does not exist") as error:
        build(location)
    assert "secret" not in str(error.value)
    assert azcopy_calls() == []


def test_access_key_stays_out_of_errors_and_logs(store, monkeypatch, caplog, capfd):
    monkeypatch.setenv("SBU_URL_SAS_KEY", "?sp=r&sig=top-secret")
    with caplog.at_level(logging.DEBUG), pytest.raises(ValueError, match="gone/images") as error:
        build(store, base_dir=f"{REMOTE}/gone")
    assert azcopy_calls()[0][1].endswith("sig=top-secret")
    assert "403" in str(error.value)
    assert "top-secret" not in str(error.value) + caplog.text + "".join(capfd.readouterr())


def test_downloads_go_under_the_builders_cache(store, tmp_path):
    row = build(REMOTE)["train"].cast_column("image", datasets.Image(decode=False))[0]
    copy = Path(row["image"]["path"])
    assert copy.is_relative_to(tmp_path / "cache")
    assert copy.parts[-3:] == ("store", "images", "a.png")
    assert azcopy_calls() == [
        ["cp", f"{REMOTE}/{name}", str(copy.parent.parent), "--recursive"]
        for name in ("sbu.json", "images")
    ]


def test_dotenv_is_read_only_for_remote_locations_and_changes_nothing(store, monkeypatch):
    Path(".env").write_text(f"{KEYS[0]}=?sig=images\n{KEYS[1]}=?sig=stale\nOTHER=1\n")
    monkeypatch.setenv(KEYS[1], "sig=notes")
    before = dict(os.environ)
    build(REMOTE)
    urls = [call[1] for call in azcopy_calls()]
    assert urls == [f"{REMOTE}/sbu.json?sig=notes", f"{REMOTE}/images?sig=images"]
    assert dict(os.environ) == before

    monkeypatch.setitem(sys.modules, "dotenv", None)
    assert len(build(store)["train"]) == 1
    with pytest.raises(InputError, match=r'dotenv .*pip install "\.\[multimodal\]"'):
        build(f"{REMOTE}/other")


def test_truncated_image_is_skipped_and_counted(store, caplog):
    save_truncated(store / "images" / "cut.jpg")
    annotate(store, "cut.jpg", "a.png")
    assert list(build(store)["train"]["image_id"]) == [1]
    assert "cut.jpg" in caplog.text
    assert "2 total, 1 loaded, 1 failed" in caplog.text


def test_size_is_upright(store):
    save_turned(store / "images" / "turned.jpg", height=4, width=10)
    annotate(store, "turned.jpg")
    row = build(store)["train"][0]
    assert (row["width"], row["height"]) == row["image"].size == (4, 10)
    assert (row["regions"][0]["width"], row["regions"][0]["height"]) == (4, 10)


def test_changed_annotations_are_not_served_from_the_cache(store):
    for caption in ("A dog.", "A cat."):
        annotate(store, "a.png", caption=caption)
        assert build(store)["train"][0]["regions"][0]["phrases"] == [caption]


def test_missing_url_is_an_empty_string(store):
    (store / "sbu.json").write_text('[{"image": "a.png", "caption": "A dog."}]')
    assert build(store)["train"][0]["coco_url"] == ""


@pytest.mark.parametrize("value", [True, 1, "yes"])
def test_any_true_with_mask_is_refused(store, value):
    with pytest.raises(ValueError, match="with_mask"):
        build(store, with_mask=value)


@pytest.mark.parametrize("record", ["a.png", {"image": "a.png"}, {"image": 3, "caption": "x"}])
def test_malformed_record_is_named(store, record):
    (store / "sbu.json").write_text(json.dumps([{"image": "a.png", "caption": "x"}, record]))
    with pytest.raises(InputError, match=r"sbu\.json, record 1"):
        build(store)


def test_local_paths_come_back_unchanged(store):
    paths = {"folder": "store", "file": str(store / "sbu.json")}
    assert azcopy_dir(paths) == paths


def test_url_cannot_lead_out_of_the_download_folder(store):
    with pytest.raises(InputError, match=r"'\.\.'"):
        azcopy_dir({"images": f"{REMOTE}/%2e%2e/%2e%2e/images"}, "downloads")
    assert azcopy_calls() == []


def test_missing_azcopy_is_named(store, monkeypatch):
    monkeypatch.setenv("PATH", str(store))
    with pytest.raises(InputError, match="azcopy is not on PATH"):
        build(REMOTE)


def test_image_cannot_lie_outside_its_folder(store):
    for image in ("../images/a.png", str(store / "images" / "a.png")):
        annotate(store, image)
        with pytest.raises(InputError, match=r"record 0: .*outside the image folder"):
            build(store)
