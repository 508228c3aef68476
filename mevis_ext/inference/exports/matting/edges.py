"""The alpha along one object's outline in one frame.

A coarse pass searches a wide band around the mask's outline, and a fine pass solves again for what
that left partly transparent. Both keep nearer to the mask the less the colours tell the object from
its background, as matting alone would smear the edge there.
"""

import cv2
import numpy as np

from mevis_ext.inference.exports.matting.closed_form import solve
from mevis_ext.inference.exports.matting.colors import ColorModel
from mevis_ext.inference.exports.matting.planes import depth, dilated, opened, resized, scaled

# In cells of the grid that the mask was drawn on.
_INNER_BAND, _OUTER_BAND = 2.2, 2.9
REACH = 7.0  # How far outside the mask a strand is followed.
_STRAND_RADIUS = 0.4
_COLOR_STEP = 1.5
_COARSE_CELL = 2.5  # A cell's pixels in the coarse pass.
_THIN_RADIUS = 0.75  # In pixels of the coarse pass, which cannot see anything thinner.
_BLUR_RAMP = 1.5  # The expected width of a blurred edge, as a share of the blur's reach.
_LIMB_BAND = 0.85  # The most that the band takes of a limb's or a gap's half width.
# An edge's spread is its whole change of colour over that of its steepest two pixels.
_SHARP_SPREAD, _CELLS_PER_SPREAD = 1.6, 2.0

# Contrasts, as `ColorModel` gives them.
_POOR_CONTRAST, _FAIR_CONTRAST, _FULL_CONTRAST = 8.0, 60.0, 200.0
_STRAND_SIGMAS = 2.0  # How far a strand's colour stands out from the background's.

# The weights of the priors against the Laplacian.
_MASK_WEIGHT = 0.003
_OUTLINE_WEIGHT, _DISTANCE_WEIGHT = 0.15, 0.6  # With no contrast: on the outline, and a cell off.
_THIN_WEIGHT = 200.0  # With no contrast.
_COARSE_WEIGHT = 0.05
_COLOR_WEIGHT = 0.008  # For each unit of contrast.
_COARSE_EPSILON, _FINE_EPSILON = 1e-5, 1e-4

# Matting leaves a haze on both sides of an edge, so alpha's slope is raised by these shares.
_POOR_GAIN, _FAIR_GAIN, _STEP_GAIN, _LEAST_GAIN = 24.0, 0.5, 0.5, 0.04
_BLUR_CELLS = 0.15  # This much motion blur halves the first of them.
_FAINT = 0.1  # What hangs on the object by less alpha than this is a speck.
_PURE = 0.88  # A pixel this opaque, or this transparent, is a sample of its side's colours.

_LUMA = np.array([0.3, 0.59, 0.11])
_CHROMA_SHARE = 0.3  # The fine pass follows brightness more, as codecs blur hue.


def estimate_alpha(
    pixels: np.ndarray, mask: np.ndarray, wanted: np.ndarray, cell: float, blur: np.ndarray
) -> np.ndarray:
    """
    Args:
        pixels: uint8 RGB [H, W, 3].
        mask: bool [H, W].
        wanted: bool [H, W]. Elsewhere, the result is rough.
        cell: The mask's coarseness, in pixels.
        blur: [h, w], at the coarse pass's size: how many cells motion blur may reach to each side.

    Returns:
        float32 [H, W], from 0 to 1.
    """
    image = pixels / np.float32(255)
    small, scale = resized(pixels, blur.shape) / np.float32(255), max(blur.shape) / max(mask.shape)
    inside = resized(depth(mask), blur.shape) / np.float32(cell)
    blur = np.minimum(blur, _visible_blur(small, inside, cell * scale))
    coarse, gain, core = _coarse_pass(small, inside, cell * scale, blur)
    firm = _steeper(coarse, gain)
    samples = core | (firm == 1) & (coarse > _PURE), (firm == 0) & (coarse < 1 - _PURE)
    model = ColorModel(small, *samples, _COLOR_STEP * cell * scale)
    contrast, by_color = model.contrast(mask.shape), model.alpha(image)

    prior = _steeper(resized(coarse, mask.shape), resized(gain, mask.shape))
    is_thin = opened(mask, _THIN_RADIUS / scale) == opened(~mask, _THIN_RADIUS / scale)
    prior[is_thin] = mask[is_thin]
    is_near = resized(inside, mask.shape) > -REACH
    # A strand is narrow, unlike a shadow that has the object's colour.
    narrow = by_color - opened(by_color, _STRAND_RADIUS * cell)
    strands = is_near & (narrow**2 * contrast > _STRAND_SIGMAS**2)
    unknown = dilated(_attached(strands | (prior > 0), mask)) & dilated(prior < 1)
    unknown &= wanted & (resized(core, mask.shape) < 0.5)

    color_weight = _COLOR_WEIGHT * np.minimum(contrast, _FULL_CONTRAST)
    weight = color_weight + _COARSE_WEIGHT
    weight[is_thin] += _thin_weight(contrast[is_thin])
    prior += unknown * (by_color - prior) * color_weight / weight
    guide = cv2.transform(image, _CHROMA_SHARE * np.eye(3) + (1 - _CHROMA_SHARE) * _LUMA)
    alpha = solve(guide, unknown, prior, weight, _FINE_EPSILON)
    # Only a whole step is sharpened, and so neither a faint strand nor motion blur.
    step = cv2.morphologyEx(alpha, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    gain = _STEP_GAIN * step * step * step / (1 + contrast / _FAIR_CONTRAST)
    alpha = _steeper(alpha, _LEAST_GAIN + gain)
    return alpha * dilated(_attached(alpha > _FAINT, mask), 2)


def coarse_shape(shape: tuple[int, ...], cell: float) -> tuple[int, int]:
    return scaled(shape, min(_COARSE_CELL / cell, 1))


def _coarse_pass(
    image: np.ndarray, inside: np.ndarray, cell: float, blur: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """
    Args:
        inside: How many cells each pixel lies within the mask.

    Returns:
        The alpha, the gain that takes its haze away, and what is surely the object.
    """
    core = _beyond(inside, _INNER_BAND + blur, 2 * cell)
    background = _beyond(-inside, _OUTER_BAND + blur, 2 * cell)
    contrast = ColorModel(image, core, background, _COLOR_STEP * cell).contrast(image.shape)
    unknown = ~core & ~background
    prior = np.where(unknown, (0.5 + inside / (1 / cell + _BLUR_RAMP * blur)).clip(0, 1), core)
    doubt = 1 / (1 + blur) / (1 + contrast / _POOR_CONTRAST)
    weight = _MASK_WEIGHT + (_OUTLINE_WEIGHT + _DISTANCE_WEIGHT * inside**2) * doubt**2
    # Next to a thick part, a limb has no core of its own, and would be pinched off.
    middles = _beyond(inside, np.inf, cell) | _beyond(-inside, np.inf, cell)
    weight += middles * _thin_weight(contrast)
    gain = _POOR_GAIN / (1 + contrast) / (1 + blur / _BLUR_CELLS)
    gain += _FAIR_GAIN / (1 + contrast / _FAIR_CONTRAST)
    return solve(image, unknown, prior, weight, _COARSE_EPSILON), gain, core


def _visible_blur(image: np.ndarray, inside: np.ndarray, cell: float) -> np.ndarray:
    """The most blur that the edge's steepness allows, as a short exposure leaves motion sharp."""
    outline = (np.abs(inside - 0.5) < 0.5).astype(np.float32)
    steep, whole = (
        cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)).sum(2)
        for side in (3, 2 * round(2 * cell) + 1)
    )
    steep, whole = (
        cv2.GaussianBlur(x * outline, (0, 0), 2 * cell) for x in (dilated(steep), whole)
    )
    return (_CELLS_PER_SPREAD * (whole / (steep + 1e-4) - _SHARP_SPREAD)).clip(0)


def _thin_weight(contrast: np.ndarray) -> np.ndarray:
    """Holds a thin part to the mask where no colour tells it from its surroundings."""
    return _THIN_WEIGHT / (1 + contrast**2)


def _beyond(inside: np.ndarray, band: np.ndarray | float, radius: float) -> np.ndarray:
    """What lies deeper than the band, and the middle of every part that is too thin for that."""
    deepest = dilated(inside, radius)
    return inside > np.minimum(band, _LIMB_BAND * deepest).clip(0)


def _attached(region: np.ndarray, mask: np.ndarray) -> np.ndarray:
    count, labels = cv2.connectedComponents(region.view(np.uint8))
    touches = np.zeros(count, bool)
    touches[labels[mask & region]] = True
    return touches.take(labels)


def _steeper(alpha: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return (0.5 + (alpha - 0.5) * (1 + gain)).clip(0, 1)
