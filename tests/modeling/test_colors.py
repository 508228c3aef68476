import numpy as np
import pytest
from PIL import ImageColor

from mevis_ext.modeling.encoders.colors import color_shares
from mevis_ext.structures.labels import COLORS
from tests.support.moving_boxes import clip_from


@pytest.mark.parametrize("name", COLORS)
def test_names_an_object_and_not_the_background_in_its_box(name):
    picture = np.full((100, 100, 3), (0, 0, 255) if name == "green" else (0, 160, 0), np.uint8)
    picture[35:65, 35:65] = ImageColor.getrgb({"brown": "saddlebrown"}.get(name, name))
    (shares,) = color_shares(clip_from([picture]).images[0], np.array([[0.25, 0.25, 0.75, 0.75]]))
    assert shares[COLORS.index(name)] > 0.7
    assert shares.sum() == pytest.approx(1)
