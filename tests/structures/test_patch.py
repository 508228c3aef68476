import numpy as np
import pytest

from mevis_ext.common.spool import Spool
from mevis_ext.modeling.propagation.competition import without_overlap
from mevis_ext.structures.boxes import WHOLE
from mevis_ext.structures.patch import Patch


def patch_of(*parts):
    mask = np.zeros((100, 100), bool)
    for each in parts:
        mask[each] = True
    return Patch.of_mask(mask)


def test_a_mask_in_a_window_lands_in_its_place_and_ends_with_it():
    patch = Patch(np.full((10, 10), 9, np.float32), np.array([0.2, 0.4, 0.6, 0.5]))
    expected = patch_of(np.s_[40:50, 20:60])
    assert np.array_equal(patch.mask((100, 100)), expected.logits > 0)
    assert patch.box == pytest.approx(expected.box) and patch.area == pytest.approx(0.04)
    assert Patch(patch.within(WHOLE, (100, 100))).iou(expected) > 0.9
    assert np.array_equal(patch.spooled(Spool())().logits, patch.logits)


def test_a_far_speck_goes_and_a_near_paw_stays():
    body, paw, speck = np.s_[10:50, 10:50], np.s_[52:55, 20:23], np.s_[90:93, 90:93]
    assert patch_of(body, paw, speck).without_specks().iou(patch_of(body, paw)) == 1


def test_a_rider_is_taken_out_of_the_bicycle_and_not_the_other_way():
    rider, both = patch_of(np.s_[10:50, 40:60]), patch_of(np.s_[10:50, 40:60], np.s_[50:80, 20:80])
    assert without_overlap(both, [rider]).iou(patch_of(np.s_[50:80, 20:80])) == 1
    assert without_overlap(rider, [both]) is rider
