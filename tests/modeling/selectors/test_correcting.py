from dataclasses import replace

import pytest
import torch

from mevis_ext.config import load_config
from mevis_ext.data.mapper import with_tokens
from mevis_ext.language.tokens import token_batch
from mevis_ext.modeling.selectors import CorrectingSelector
from mevis_ext.modeling.stages import Supervision
from tests.support.moving_boxes import Thing, tracks_of

CARS = tracks_of(*(Thing("car", ((x, 0.5),), (size,)) for x, size in [(0.3, 0.25), (0.7, 0.2)]))


@pytest.fixture
def selector():
    torch.manual_seed(0)
    return CorrectingSelector(load_config("mevis/frozen_tracks"), embedding_dim=8)


def blinking(row):
    embeddings = torch.randn(1, 1, 8).repeat(2, len(CARS.times), 1)
    embeddings[row, ::2] += torch.randn(8)
    embeddings[row, 1::2] -= embeddings[row, 0] - embeddings[1 - row, 0]
    return replace(CARS, embeddings=embeddings)


def test_before_training_it_chooses_what_the_evidence_does(selector):
    sentences = ["the car on the right", "all the cars", "the car moving left"]
    own, first = (each.select(blinking(0), sentences) for each in (selector, selector.first))
    assert [x.chosen for x in own] == [x.chosen for x in first] == [(1,), (0, 1), ()]
    assert own[0].reasons == first[0].reasons


def test_it_learns_an_action_that_boxes_do_not_show(selector):
    sentences, optimizer = ["the blinking car"], torch.optim.Adam(selector.parameters(), 1e-3)
    priors = selector._priors(Supervision(CARS, sentences, torch.zeros(1, 2)))
    for _ in range(120):
        batch = [
            Supervision(blinking(row), sentences, torch.eye(2)[[row]].bool(), priors=priors)
            for row in (0, 1, 0, 1)
        ]
        optimizer.zero_grad()
        sum(selector.losses(batch).values()).backward()
        optimizer.step()
    answers = [selector.select(blinking(row), sentences)[0] for row in (0, 1)]
    assert [each.chosen for each in answers] == [(0,), (1,)]
    assert "Training overrules that: object 1 is meant." in answers[1].reasons


def test_the_text_encoder_reads_the_mappers_tokens(selector):
    encoder = selector.network.text_encoder
    mapped = dict(zip(("lang_tokens", "lang_mask"), token_batch(["a dog running"]), strict=True))
    words = encoder([with_tokens("the cat", mapped), "a dog running"])
    assert torch.equal(*words.features) and torch.equal(*words.cues)
