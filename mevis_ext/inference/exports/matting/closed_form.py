"""Closed-form matting with a prior, at a cost that follows the number of unknown pixels."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from mevis_ext.inference.exports.matting import library

_TILE = 8  # In pixels.
_HALO = 2  # A pixel's row of the Laplacian depends on those this near.
_PIXELS_AT_ONCE = 8192
_TOLERANCE = 0.01
_MAX_ITERATIONS = 100


def solve(
    image: np.ndarray, unknown: np.ndarray, prior: np.ndarray, weight: np.ndarray, epsilon: float
) -> np.ndarray:
    """The alpha [H, W] that best follows the image's colours while it stays near a prior.

    Args:
        image: float32 [H, W, 3], from 0 to 1.
        unknown: bool [H, W]. The other pixels keep the prior.
        weight: [H, W], above 0: the cost of leaving the prior.
        epsilon: Alpha ignores variances of colour below about a ninth of this.
    """
    pixels, alpha = np.flatnonzero(unknown), prior.copy()
    if len(pixels):
        parts = np.array_split(pixels, len(pixels) // _PIXELS_AT_ONCE + 1)
        rows = sparse.vstack([_laplacian_rows(image, each, epsilon) for each in parts], "csr")
        system = rows[:, pixels] + sparse.diags(weight[unknown])
        jacobi = sparse.diags(1 / system.diagonal())
        pull = -(rows @ prior.ravel())
        alpha[unknown] += cg(system, pull, rtol=_TOLERANCE, maxiter=_MAX_ITERATIONS, M=jacobi)[0]
    return alpha.clip(0, 1)


def _laplacian_rows(image: np.ndarray, pixels: np.ndarray, epsilon: float) -> sparse.csr_matrix:
    """The rows [N, HW] of some pixels, given by their flat indices.

    The library takes 400 bytes for every pixel of a picture. So it is given a strip of only those
    tiles that hold the pixels.
    """
    (height, width), side = image.shape[:2], _TILE + 2 * _HALO
    y, x = np.divmod(pixels, width)
    tiles, tile = np.unique(y // _TILE * width + x // _TILE, return_inverse=True)
    top, left = (each[:, None, None] * _TILE for each in np.divmod(tiles, width))
    steps = np.arange(side) - _HALO
    strip = (top + steps[:, None]).clip(0, height - 1) * width + (left + steps).clip(0, width - 1)
    wanted = (tile * side + y % _TILE + _HALO) * side + x % _TILE + _HALO
    is_known = np.ones(strip.size, bool)
    is_known[wanted] = False
    colors = image.reshape(-1, 3).take(strip.reshape(-1, side), axis=0)
    rows = library.laplacian(colors, epsilon, is_known)[wanted]
    entries = rows.data.astype(np.float32), strip.astype(np.int32).take(rows.indices), rows.indptr
    return sparse.csr_matrix(entries, (len(pixels), height * width))
