import numpy as np
import pytest

from mevis_ext.structures import rle
from mevis_ext.structures.object_masks import ObjectMasks

ONE, OTHER = (rle.encode(np.eye(3, 4, each)) for each in range(2))


def test_it_reads_as_a_list_with_none_for_absence():
    plain = [None, ONE, None, OTHER, None]
    masks = ObjectMasks.of(plain)
    assert list(masks) == plain == masks
    assert (masks[1], masks[2], masks[-2], masks[1:4:2]) == (ONE, None, OTHER, [ONE, OTHER])
    assert masks != [ONE, None, None, OTHER, None]
    with pytest.raises(IndexError):
        masks[5]


def test_absences_take_no_room():
    masks = ObjectMasks(10**9, [(7, ONE)])
    assert (len(masks), masks[10**8], list(masks.seen())) == (10**9, None, [(7, ONE)])
