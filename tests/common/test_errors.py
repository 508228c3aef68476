import cv2
import numpy as np
import pytest
import torch

from mevis_ext.common.errors import InputError, exit_on_user_error, explanation


def fill_the_disk():
    with open("/dev/full", "wb", buffering=0) as file:
        torch.save(torch.zeros(9), file)


@pytest.mark.parametrize(
    ("work", "advice"),
    [
        (fill_the_disk, "the disk is full. Free some space"),
        (lambda: np.empty(2**60, np.uint8), "out of memory. Close other programs"),
        (lambda: torch.empty(2**58), "out of memory"),
        (lambda: cv2.resize(np.zeros((2, 2)), (2**27, 2**27)), "out of memory"),
    ],
)
def test_a_full_disk_and_a_lack_of_memory_get_one_message(capsys, work, advice):
    with pytest.raises(SystemExit, match="1"), exit_on_user_error():
        work()
    (line,) = capsys.readouterr().err.splitlines()
    assert advice in line


def test_other_errors_stay_what_they_are():
    assert (
        explanation(InputError("'out of memory' names nothing")) == "'out of memory' names nothing"
    )
    assert explanation(RuntimeError("a bug")) is None
