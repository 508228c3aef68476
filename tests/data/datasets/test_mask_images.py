import io

import numpy as np
import pytest
from PIL import Image

from mevis_ext.common.errors import InputError
from mevis_ext.data.datasets.mask_images import decode_binary, decode_labels, encode_png

MASK = np.tri(12, 16, dtype=bool)
ONES = MASK.astype(np.uint8)
SOFT = ONES * np.arange(100, 116, dtype=np.uint8)


def png(pixels, palette=None, mode=None):
    image, file = Image.fromarray(pixels), io.BytesIO()
    if palette is not None:
        image.putpalette(palette)
    image.convert(mode or image.mode).save(file, "PNG")
    return file.getvalue()


def painted(*colour):
    return ONES[..., None] * np.array(colour, np.uint8)


GREY_RAMP = np.repeat(np.arange(256), 3).tolist()
CLEAR = {
    "0/255": encode_png(MASK),
    "0/1": png(ONES),
    "1-bit": png(MASK),
    "16-bit": png(ONES.astype(np.uint16) * 65535),
    "DAVIS palette": png(ONES, [0, 0, 0, 128, 0, 0]),
    "palette of two objects": png(ONES + np.tri(12, 16, -4, np.uint8), [0, 0, 0, 9, 0, 0, 0, 9, 0]),
    "palette with white first": png(1 - ONES, [255, 255, 255, 0, 0, 0]),
    "grey palette": png(ONES * 255, GREY_RAMP),
    "blank palette": png(ONES, [0] * 6),
    "palette that colours only 255": png(ONES, [0] * 765 + [255] * 3),
    "RGB white": png(painted(255, 255, 255)),
    "RGB 0/1": png(painted(1, 1, 1)),
    "RGB red": png(painted(128, 0, 0)),
    "opaque RGBA": png(ONES * 255, mode="RGBA"),
    "cut-out RGBA": png(painted(255, 255, 255, 255)),
    "grey with alpha": png(ONES * 255, mode="LA"),
}
AMBIGUOUS = {
    "soft": png(SOFT),
    "one grey": png(ONES * 128),
    "0/1/255": png(np.where(np.eye(12, 16), 255, ONES).astype(np.uint8)),
    "soft RGB": png(SOFT, mode="RGB"),
    "soft palette": png(SOFT, GREY_RAMP),
    "soft colour": png(np.dstack([SOFT, 0 * SOFT, 0 * SOFT])),
    "no black": png(ONES, [255, 255, 255, 255, 0, 0]),
    "only alpha": png(painted(0, 0, 0, 255)),
}


@pytest.mark.parametrize("name", CLEAR)
def test_every_kind_of_binary_png_gives_the_same_mask(name):
    assert np.array_equal(decode_binary(CLEAR[name]).view(np.uint8), ONES)


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_grey_levels_are_called_ambiguous(name):
    with pytest.raises(InputError, match="ambiguous"):
        decode_binary(AMBIGUOUS[name])


def test_a_label_map_without_a_palette_is_refused():
    with pytest.raises(InputError, match="must have a palette"):
        decode_labels(CLEAR["RGB red"])


def test_a_damaged_png_is_refused_or_gives_the_same_mask():
    rng = np.random.default_rng(0)
    for content in list(CLEAR.values()) * 40:
        damaged = bytearray(content[: rng.choice([len(content), rng.integers(1, len(content))])])
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        try:
            mask = decode_binary(bytes(damaged))
        except InputError:
            continue
        assert np.array_equal(mask, MASK)
