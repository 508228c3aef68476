import numpy as np
import pytest
import torch

from mevis_ext.modeling.renderers.sam2.rivals import Rivals
from tests.support.moving_boxes import FRAMES, Thing, tracks_of


@pytest.mark.parametrize(
    ("label", "height", "competes"),
    [("person", 0.4, True), ("person", 0.5, False), ("tie", 0.4, False), ("dog", 0.3, True)],
)
def test_what_sticks_out_of_a_box_competes_and_a_person_needs_less(label, height, competes):
    scene = tracks_of(
        Thing("motorcycle", ((0.5, 0.5),), (0.5,)), Thing(label, ((0.5, height),), (0.36,))
    )
    scene = scene.with_fields(class_scores=torch.ones(2, 1), class_names=["any"])
    assert bool(Rivals(scene).of(scene[0], np.arange(FRAMES))) == competes
