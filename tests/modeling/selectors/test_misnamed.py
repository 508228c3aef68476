"""A kind that the detector has another name for. The picture model is a stand-in that knows it."""

from types import SimpleNamespace

import pytest
import torch

from mevis_ext import Predictor
from mevis_ext.modeling.selectors.evidence import weighing
from mevis_ext.modeling.selectors.evidence.looks import Looks
from tests.support.moving_boxes import FRAMES, Thing, tracks_of

A_CAMEL = Looks("camel", 0, 5, 0, 3, 0, {}, None, None)


@pytest.fixture(scope="module")
def selector():
    return Predictor().model.selector


def chosen(selector, monkeypatch, things, sentence):
    monkeypatch.setattr(weighing, "looks_of", lambda *_: A_CAMEL)
    tracks = tracks_of(*things).with_fields(
        class_names=["sheep"],
        class_scores=torch.tensor([[float(each.label == "sheep")] for each in things]),
        camera_is_sound=torch.ones(FRAMES, dtype=torch.bool),
    )
    reader, appearance = selector.reader, SimpleNamespace(of=lambda rows: rows)
    weigher = weighing.Weigher(
        tracks, appearance, None, reader.kinds, selector.weights, selector.events
    )
    return weigher.weigh(reader.read(sentence).subjects[0]).chosen


def sheep(y, start, end):
    return Thing("sheep", ((start, y), (end, y)), (0.1,))


def test_the_others_of_its_class_are_rivals_too(selector, monkeypatch):
    herd = sheep(0.2, 0.4, 0.5), sheep(0.5, 0.3, 0.6), sheep(0.8, 0.1, 0.9)
    assert chosen(selector, monkeypatch, herd, "the fastest camel") == [2]


def test_the_other_object_may_be_misnamed_as_well(selector, monkeypatch):
    pair = sheep(0.5, 0.3, 0.9), sheep(0.5, 0.1, 0.7)
    assert chosen(selector, monkeypatch, pair, "the camel following another camel") == [1]


def test_a_region_around_two_of_them_is_neither(selector, monkeypatch):
    both = Thing("region", ((0.3, 0.5), (0.7, 0.5)), (0.45,))
    things = sheep(0.35, 0.3, 0.7), sheep(0.65, 0.3, 0.7), both
    assert chosen(selector, monkeypatch, things, "the camel moving right") in ([0], [1])
