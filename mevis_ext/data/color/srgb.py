"""A still picture in sRGB, which the models expect and every export is shown as."""

import io
import re
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

from mevis_ext.data.color.hdr import HLG, PQ, tone_mapped

# As PNG lists them: x and y of white, red, green and blue.
_SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_WIDE_GAMUTS = {  # By their code points in ITU-T H.273: BT.2020, DCI-P3 and Display P3.
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_SCREEN_GAMMA = 2.2
_MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}  # Pillow's, by a profile's colour space.
_CODE_POINTS = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)  # AVIF's plug-in does not tell them.


def to_srgb(image: Image.Image, content: bytes) -> Image.Image:
    """By its ICC profile, or else by HEIC's and AVIF's code points, or PNG's gamma and primaries.

    Args:
        content: Of its file.
    """
    info = image.info
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if info.get("icc_profile"):
        if transform := icc_transform(info["icc_profile"], image.mode):
            return transform.apply(image.convert(transform.input_mode))
        return image.convert("RGB")
    image = image.convert("RGB")
    primaries, transfer = _code_points(info, content)
    if transfer in (PQ, HLG):
        return Image.fromarray(tone_mapped(np.asarray(image) * np.uint16(257), transfer))
    if "srgb" in info:  # In a PNG, it overrules the next two.
        return image
    gamut = _WIDE_GAMUTS.get(primaries) or info.get("chromaticity", _SRGB)
    return _from_gamut(image, gamut, 1 / (info.get("gamma") or 1 / _SCREEN_GAMMA))


def from_primaries(pixels: np.ndarray, primaries: int) -> Image.Image:
    """From a video's uint8 RGB [H, W, 3] or RGBA, and the code point of its primaries."""
    image = Image.fromarray(pixels)
    if gamut := _WIDE_GAMUTS.get(primaries):
        converted = _from_gamut(image.convert("RGB"), gamut, _SCREEN_GAMMA)
        return Image.fromarray(np.dstack([np.asarray(converted), pixels[..., 3:]]))
    return image


@lru_cache(maxsize=16)
def icc_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if the profile is sRGB itself, or is damaged or misplaced, as viewers then ignore it."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        own_mode = _MODES[source.profile.xcolor_space.strip()]
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), own_mode, "RGB")
    except (OSError, KeyError, ImageCms.PyCMSError):
        return None
    if own_mode not in (mode.replace("LA", "L"), "RGB" if mode != "CMYK" else mode):
        return None
    levels = np.linspace(0, 255, 6).astype(np.uint8)
    chart = Image.fromarray(np.stack(np.meshgrid(*[levels] * 3), -1).reshape(1, -1, 3))
    chart = chart.convert(own_mode)
    change = cv2.absdiff(np.asarray(transform.apply(chart)), np.asarray(chart.convert("RGB")))
    return transform if change.max() > 1 else None


def _code_points(info: dict, content: bytes) -> tuple[int, int]:
    """Its primaries and its transfer function, or 0."""
    if tags := info.get("nclx_profile"):
        return tags["color_primaries"], tags["transfer_characteristics"]
    found = content[4:12] == b"ftypavif" and _CODE_POINTS.search(content)
    return (ord(found[1]), ord(found[2])) if found else (0, 0)


def _from_gamut(image: Image.Image, gamut: tuple[float, ...], gamma: float) -> Image.Image:
    if len(gamut) != len(_SRGB) or min(gamut[1::2]) <= 0:
        gamut = _SRGB
    if np.allclose([*gamut, gamma], [*_SRGB, _SCREEN_GAMMA], atol=2e-3):
        return image
    light = (np.linspace(0, 1, 256, dtype=np.float32) ** gamma)[np.asarray(image)]
    light = cv2.transform(light, np.linalg.inv(_to_xyz(_SRGB)) @ _to_xyz(gamut)).clip(0, 1)
    return Image.fromarray(cv2.convertScaleAbs(cv2.pow(light, 1 / _SCREEN_GAMMA), alpha=255))


def _to_xyz(gamut: tuple[float, ...]) -> np.ndarray:
    """[3, 3], from linear RGB to XYZ as a share of the gamut's white."""
    x, y = np.reshape(gamut, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y]) / y
    white, primaries = xyz[:, :1], xyz[:, 1:]
    return primaries * np.linalg.solve(primaries, white).T / white
