"""What the first release stored and offered. `format_1/` holds its own files, of one scene."""

import json
from pathlib import Path

import pytest

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.config import load_config
from mevis_ext.data.datasets.scenes import write_scenes
from mevis_ext.inference.outputs import save_outputs
from mevis_ext.structures import Tracks
from mevis_ext.structures.mask_json import read_masks, write_masks

STORED = Path(__file__).parent / "format_1"


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    write_scenes(folder, count=1, seed=7)
    return folder


def test_a_checkpoint_gives_the_masks_that_it_gave(scene, tmp_path):
    then = read_masks(STORED / "masks.json")
    sentences = [each.text for each in then.sentences]
    result = Predictor(weights=STORED / "model.pth").segment(
        scene / "JPEGImages" / then.name, sentences
    )
    now = read_masks(save_outputs(result, tmp_path) / "masks.json")
    for frame in range(len(then.times)):
        old, new = then.mask(then.sentences[0], frame), now.mask(now.sentences[0], frame)
        assert (old ^ new).sum() <= 0.05 * old.sum() > 0


def test_tracks_load_whole():
    tracks = Tracks.load(STORED / "tracks.safetensors")
    assert tracks.labels[0] == "bus or car"
    assert tracks.colors.shape == (len(tracks), 11)
    assert (tracks.masks.get(0, tracks.ids.tolist()) > 0).any()


def test_masks_are_written_back_whole(tmp_path):
    write_masks(tmp_path / "masks.json", read_masks(STORED / "masks.json"))
    then, now = (json.loads((each / "masks.json").read_text()) for each in (STORED, tmp_path))
    for each in (each for sentence in then["sentences"] for each in sentence["objects"]):
        each["present"] = [frame for frame, mask in enumerate(each["masks"]) if mask]
        each |= {key: list(filter(None, each[key])) for key in ("boxes", "masks")}
    assert then | {"version": 2} == now


def test_results_keep_their_fields_and_values(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(scene)
    command = ["evaluate", str(STORED / "masks.json"), "--dataset", "."]
    main([*command, "--json", str(tmp_path / "results.json")])
    then, now = (json.loads((each / "results.json").read_text()) for each in (STORED, tmp_path))
    assert then == {key: now[key] for key in then}


def test_a_config_loads():
    assert load_config(STORED / "config.yaml").MODEL.QUERY_TRACKER.HIDDEN_DIM == 32
