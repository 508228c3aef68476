from dataclasses import replace

import pytest

from mevis_ext.modeling.encoders.runtime import PublicModel
from tests.support.discs import build, film
from tests.support.moving_boxes import Thing, tracks_of


@pytest.fixture(scope="session")
def renderer():
    return build()


@pytest.fixture
def calls(monkeypatch):
    """The name and batch size of each graph that runs."""
    seen, run = [], PublicModel.run

    def counted(model, graph, *inputs, **options):
        seen.append((graph.__name__, len(inputs[0])))
        return run(model, graph, *inputs, **options)

    monkeypatch.setattr(PublicModel, "run", counted)
    return seen


@pytest.fixture(scope="module")
def two_discs():
    discs = tracks_of(Thing("", ((0.25, 0.25),), (0.3,)), Thing("", ((0.7, 0.7),), (0.3,)))
    clip, truth = film(discs)
    discs.presence[:, 4:] = 0
    return replace(clip, images=clip.images[:4], times=clip.times[:4]), discs, truth
