import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask

from mevis_ext.common.errors import InputError
from mevis_ext.structures import rle

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
# Enlarged, so that runs get long enough to need several characters.
masks = st.builds(
    lambda cells, scale: np.kron(cells, np.ones((scale, scale), bool)),
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=8)),
    st.sampled_from([1, 3, 40]),
)


@seeded
@given(masks)
def test_a_mask_survives_encoding_and_agrees_with_pycocotools(mask):
    encoded = rle.encode(mask)
    assert encoded == rle.encode(np.asfortranarray(mask))
    assert np.array_equal(rle.decode(encoded), mask)
    assert np.array_equal(rle.decode(encoded | {"counts": rle.run_lengths(encoded).tolist()}), mask)
    assert rle.area(encoded) == mask.sum()
    x, y, width, height = coco_mask.toBbox(encoded)
    assert rle.bounding_box(encoded) == (x, y, x + width, y + height)


@seeded
@given(masks, st.data())
def test_painting_samples_the_chosen_rows_and_columns(mask, data):
    rows, columns = (
        np.array(
            sorted(
                data.draw(st.lists(st.integers(0, side - 1), min_size=1, max_size=12)),
                reverse=data.draw(st.booleans()),
            )
        )
        for side in mask.shape
    )
    out = np.zeros((len(rows), len(columns)), bool)
    rle.paint(rle.encode(mask), rows, columns, out)
    assert np.array_equal(out, mask[np.ix_(rows, columns)])


@seeded
@given(masks, st.integers(0, 10**6), st.integers(0, 3), st.text("019?@OP_o~ \0\xe9", max_size=3))
def test_a_damaged_string_is_refused_or_is_a_whole_mask(mask, place, removed, inserted):
    counts = rle.encode(mask)["counts"]
    place %= len(counts)
    damaged = {"size": mask.shape, "counts": counts[:place] + inserted + counts[place + removed :]}
    try:
        runs = rle.run_lengths(damaged)
    except InputError:
        return
    assert runs.min() >= 0 and runs.sum() == mask.size
    assert rle.decode(damaged).sum() == runs[1::2].sum()


@pytest.mark.parametrize(
    "broken",
    [
        {"size": [4, 4], "counts": counts}
        for counts in ("", "o" * 40 + "0", "0o", "~", "99", [20, -4], [8.0, 8], [2**70], None)
    ]
    + [{"size": size, "counts": "0"} for size in ([0, 4], [4], "44", [10**5, 10**5], None)],
)
def test_a_malformed_mask_is_refused(broken):
    with pytest.raises(InputError):
        rle.decode(broken)


@pytest.mark.parametrize(
    "polygon", [[0, 0, 1e12, 0, 5, 5], [0, 0, 5, 0, 5], [0, 0, float("nan"), 0, 5, 5], ["a"] * 6]
)
def test_a_malformed_polygon_is_refused(polygon):
    with pytest.raises(InputError):
        rle.to_rle([polygon], (10, 10))
