import numpy as np
import pytest
from PIL import Image

from mevis_ext.data.frames import frame_size, read_frame


def test_a_turned_photograph_comes_out_upright(tmp_path):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "a.jpg", exif=exif)
    upright = read_frame(str(tmp_path / "a.jpg"))
    assert frame_size(str(tmp_path / "a.jpg")) == upright.shape[:2] == (32, 16)
    assert upright[:12].min() > 240 and upright[20:].max() < 15


@pytest.mark.parametrize(
    ("mode", "value", "name"),
    [("L", 100, "a.jpg"), ("CMYK", (155, 155, 155, 0), "a.jpg"), ("I;16", 25600, "a.png")],
)
@pytest.mark.parametrize("reduction", [1, 4])
def test_other_pixel_formats_come_out_as_rgb(tmp_path, mode, value, name, reduction):
    Image.new(mode, (33, 18), value).save(tmp_path / name)
    pixels = read_frame(str(tmp_path / name), reduction=reduction)
    assert pixels.shape == ((18, 33, 3) if reduction == 1 else (5, 9, 3))
    assert np.abs(pixels.astype(int) - 100).max() <= 2
