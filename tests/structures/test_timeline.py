import numpy as np
import pytest
import torch

from mevis_ext.structures import Timeline

TIMES = torch.tensor([0.0, 1, 2, 3, 6, 7, 8, 9])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 0, 2, 0, 6, 0, 0, 0]),
        ({"interpolates": True}, [0, 0, 2, 3, 6, 0, 0, 0]),
        ({"interpolates": True, "holds": True}, [2, 2, 2, 3, 6, 6, 6, 6]),
    ],
)
def test_the_frames_that_a_row_does_not_give_are_filled_as_asked(options, expected):
    line = Timeline.of_rows(TIMES, [(np.array([2, 4]), np.array([2, 6]))], **options)
    assert line.dense().tolist() == [expected]
    assert line.nonzero(0).tolist() == np.flatnonzero(expected).tolist()


@pytest.mark.parametrize("shape", [(5, 8), (5, 8, 2), (5, 8, 0), (0, 8, 2), (3, 1, 2), (3, 2)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bool, torch.int64])
def test_any_tensor_comes_back_as_it_was(shape, dtype):
    dense = (torch.rand(shape, generator=torch.manual_seed(0)) > 0.8).to(dtype)
    back = Timeline.of(TIMES[: shape[1]], dense).dense()
    assert back.dtype == dtype and torch.equal(back, dense)


def test_infinity_is_not_interpolated():
    dense = torch.tensor([[-torch.inf] * 5 + [1, torch.inf, 1]])
    assert torch.equal(Timeline.of(TIMES, dense).dense(), dense)


def test_its_size_does_not_follow_the_videos_length():
    rows = [(np.arange(10) + 20 * row, np.ones(10)) for row in range(1, 5)]
    sizes = {len(Timeline.of_rows(torch.arange(float(t)), rows).values) for t in (200, 20_000)}
    assert sizes == {4 * 14}
