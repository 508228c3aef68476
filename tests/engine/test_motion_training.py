"""Training the two small models that generated data teaches."""

import json

import numpy as np
import pytest

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.common.errors import InputError
from mevis_ext.language.query import EVENTS, Kind, Trait
from mevis_ext.language.tags import Role
from mevis_ext.simulation.events import events_of
from mevis_ext.simulation.real_wording import real_sentences
from mevis_ext.simulation.scenes import simulate
from mevis_ext.simulation.wording import Speaker


@pytest.mark.parametrize(
    ("name", "group", "size"),
    [("motion", "MOTION_MODEL", "TRAJECTORIES"), ("reader", "READER", "SENTENCES")],
)
def test_the_launcher_trains_weights_that_the_default_pipeline_takes(tmp_path, name, group, size):
    options = ["SOLVER.MAX_ITER", "41", "SOLVER.WARMUP_ITERS", "2", "SOLVER.IMS_PER_BATCH", "8"]
    options += [f"MODEL.{group}.{size}", "64", "OUTPUT_DIR", str(tmp_path)]
    assert main(["train", "--config-file", name, *options]) == 0
    lines = map(json.loads, (tmp_path / "metrics.json").read_text().splitlines())
    first, *_, last = (each["total_loss"] for each in lines if "total_loss" in each)
    assert last < first
    Predictor(overrides=[f"MODEL.{group}.WEIGHTS", tmp_path / f"{name}.safetensors"])


def test_every_trait_is_worded_and_no_pattern_leaks():
    speaker = Speaker(0)
    words = [each for _ in range(4000) for each in speaker.say()]
    assert {tag["trait"] for _, tag in words} >= set(Trait)
    assert not set("".join(word for word, _ in words)) & set("{}|$@*%")


def test_a_real_sentence_takes_its_kind_from_another_about_the_same_object(tmp_path):
    (path := tmp_path / "real.json").write_text('{"v": [["a person in red", "a pilot in red"]]}')
    _, (_, (word, tag), *_) = real_sentences(str(path), {"person": Kind.PERSON})
    assert (word, tag["role"]) == ("pilot", Role.NOUN)
    assert Kind.WOMAN in tag["kind"] and Kind.THING not in tag["kind"]
    path.write_text("[1]")
    with pytest.raises(InputError, match="by video and object"):
        list(real_sentences(str(path), {}))


def test_every_event_is_simulated_and_none_always():
    random = np.random.default_rng(0)
    shares = np.mean([events_of(simulate(random)[1]).max(0) for _ in range(200)], axis=0)
    assert len(shares) == len(EVENTS) and (shares > 0).all() and (shares < 0.95).all()


@pytest.mark.parametrize("content", ['{"v": ["a dog"]}', '{"videos": {"v": {"frames": []}}}'])
def test_real_sentences_in_another_layout_are_not_read_as_letters(tmp_path, content):
    (path := tmp_path / "real.json").write_text(content)
    with pytest.raises(InputError, match="must be a list"):
        list(real_sentences(str(path), {}))
