"""Fitting the ranker with the launcher and the real models, on one photograph."""

import json

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image
from safetensors.torch import load_file

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.engine.ranker.real import VideoExamples
from mevis_ext.modeling.selectors.ranking.ranker import Ranker
from mevis_ext.structures import rle
from tests.support.moving_boxes import Thing, tracks_of


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder, mask = tmp_path_factory.mktemp("photographs"), np.zeros((300, 256), bool)
    mask[10:, 5:250] = True
    videos = {}
    for name in "ab":
        (frames := folder / "JPEGImages" / name).mkdir(parents=True)
        Image.open(get_sample_data("grace_hopper.jpg")).resize((256, 300)).save(frames / "0.jpg")
        sentence = {"exp": "the woman in a black jacket", "obj_id": [1], "anno_id": [1]}
        videos[name] = {"frames": ["0"], "expressions": {"0": sentence}}
    (folder / "meta_expressions.json").write_text(json.dumps({"videos": videos}))
    (folder / "mask_dict.json").write_text(json.dumps({"1": [rle.encode(mask)]}))
    sizes = {"SIMULATED_VIDEOS": 3, "PASTED_VIDEOS": 1, "SEARCHED_SHARE": 0, "BATCH": 16}
    given = {f"MODEL.RANKER.{key}": value for key, value in sizes.items()}
    given |= {"DATASETS.FOLDERS.own": folder, "DATASETS.TRAIN": ["own"], "SOLVER.MAX_ITER": 41}
    return [str(part) for pair in given.items() for part in pair]


def test_the_launcher_fits_weights_from_features_that_it_keeps(options, tmp_path, monkeypatch):
    assert (
        main(["train", "--config-file", "ranker", *options, "OUTPUT_DIR", str(tmp_path / "a")]) == 0
    )
    lines = map(json.loads, (tmp_path / "a/metrics.json").read_text().splitlines())
    first, *_, last = (each["total_loss"] for each in lines if "total_loss" in each)
    assert last < first

    cars = tracks_of(Thing("car", ((0.2, 0.5),)), Thing("car", ((0.8, 0.5),)))
    by_file = Predictor(overrides=["MODEL.RANKER.WEIGHTS", tmp_path / "a/ranker.safetensors"])
    models = by_file, Predictor(weights=tmp_path / "a/model_final.pth"), Predictor()
    own, same, shipped = (x.model.selector.select(cars, ["the left car"])[0].scores for x in models)
    assert np.allclose(own, same, atol=0.01) and not np.allclose(own, shipped, atol=0.01)

    monkeypatch.setattr(VideoExamples, "tables", lambda *_: pytest.fail("made again"))
    again = ["MODEL.RANKER.MODE", "fine_tune", "OUTPUT_DIR", str(tmp_path / "b")]
    assert main(["train", "--config-file", "ranker", *options, *again]) == 0
    tuned, start = load_file(tmp_path / "b/ranker.safetensors"), load_file(Ranker.shipped)
    assert tuned["knots"].equal(start["knots"]) and not tuned["rises"].equal(start["rises"])
