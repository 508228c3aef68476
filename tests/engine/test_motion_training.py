import json

import numpy as np

from mevis_ext import Predictor
from mevis_ext.cli import main
from mevis_ext.language.actions import EVENTS, Action
from mevis_ext.modeling.motion.events import events_of
from mevis_ext.simulation.scenes import simulate
from mevis_ext.simulation.wording import Speaker


def test_the_launcher_trains_weights_that_the_default_pipeline_takes(tmp_path):
    options = ["SOLVER.MAX_ITER", "41", "SOLVER.WARMUP_ITERS", "2", "SOLVER.IMS_PER_BATCH", "8"]
    options += ["MODEL.MOTION_MODEL.SENTENCES", "64", "OUTPUT_DIR", str(tmp_path)]
    assert main(["train", "--config-file", "motion", *options]) == 0
    lines = map(json.loads, (tmp_path / "metrics.json").read_text().splitlines())
    first, *_, last = (each["total_loss"] for each in lines if "total_loss" in each)
    assert last < first
    Predictor(overrides=["MODEL.MOTION_MODEL.WEIGHTS", tmp_path / "motion.safetensors"])


def test_every_action_is_worded_and_no_pattern_leaks():
    speaker = Speaker(0, ["teapot"])
    words = [each for _ in range(2000) for each in speaker.sentence()]
    assert {tag.role for _, tag in words} >= set(Action)
    assert not set("".join(word for word, _ in words)) & set("{}|$@*[]")


def test_every_event_is_simulated_and_none_always():
    random = np.random.default_rng(0)
    shares = np.mean([events_of(simulate(random)[1]).max(0) for _ in range(200)], axis=0)
    assert len(shares) == len(EVENTS) and (shares > 0).all() and (shares < 0.95).all()
