"""The colours on the two sides of an edge: telling them apart, and unmixing them."""

from collections.abc import Sequence

import cv2
import numpy as np

from mevis_ext.inference.exports.matting import library
from mevis_ext.inference.exports.matting.planes import resized, scaled, spread

# The covariance that any colour is taken to have. Codecs keep hue less well than brightness.
_NOISE = ((4 / 255) ** 2 * np.eye(3) + (8 / 255) ** 2 * (np.eye(3) - 1 / 3)).astype(np.float32)


class ColorModel:
    """A Gaussian for each side's colours near each place, and Fisher's discriminant of the two."""

    def __init__(
        self, image: np.ndarray, foreground: np.ndarray, background: np.ndarray, step: float
    ) -> None:
        """
        Args:
            image: float32 RGB [H, W, 3], from 0 to 1.
            foreground, background: bool [H, W], the samples.
            step: The pixels from one place to the next.
        """
        grid = scaled(image.shape, 1 / step)
        (front, front_covariance), (back, back_covariance) = (
            _gaussians(image, each, grid) for each in (foreground, background)
        )
        if not (foreground.any() and background.any()):
            back = front
        covariance = (front_covariance + back_covariance) / 2 + _NOISE
        self._axis = np.linalg.solve(covariance, (front - back)[..., None])[..., 0]
        self._offset = (self._axis * back).sum(2)
        self._contrast = (self._axis * (front - back)).sum(2).clip(1e-6)

    def contrast(self, shape: Sequence[int]) -> np.ndarray:
        """The squared Mahalanobis distance of the two sides: one over the variance of `alpha`."""
        return resized(self._contrast, shape)

    def alpha(self, image: np.ndarray) -> np.ndarray:
        """What each pixel's colour alone suggests, in the same picture at any size."""
        along = cv2.transform(resized(self._axis, image.shape) * image, np.ones((1, 3)))
        above = along - resized(self._offset, image.shape)
        return (above / self.contrast(image.shape)).clip(0, 1)


def unmixed(pixels: np.ndarray, alpha: np.ndarray, scale: float) -> np.ndarray:
    """The uint8 RGB [H, W, 3] of the layer that has this alpha, continued past its edge.

    Both layers are estimated at `scale` times the size. What they leave unexplained of a mixed
    pixel is then shared between them by least squares.
    """
    small = scaled(alpha.shape, scale)
    layers = library.layers(resized(pixels, small) / np.float32(255), resized(alpha, small))
    front, back = (resized(cv2.convertScaleAbs(each, alpha=255), alpha.shape) for each in layers)
    mixed = np.nonzero((alpha > 0) & (alpha < 1))
    share = alpha[mixed][:, None]
    rest = pixels[mixed] - share * front[mixed] - (1 - share) * back[mixed]
    front[mixed] = (
        (front[mixed] + rest * share / (share**2 + (1 - share) ** 2)).round().clip(0, 255)
    )
    return cv2.copyTo(pixels, (alpha == 1).view(np.uint8), front)


def _gaussians(
    image: np.ndarray, samples: np.ndarray, grid: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean [h, w, 3] and covariance [h, w, 3, 3] of the samples near each place."""
    colors = image * samples[..., None]
    sums = samples, colors, *(colors * image[..., [channel]] for channel in range(3))
    moments = spread(np.dstack([resized(each, grid) for each in sums]))
    moments = moments[..., 1:] / moments[..., :1].clip(1e-30)
    mean, products = moments[..., :3], moments[..., 3:].reshape(*grid, 3, 3)
    return mean, products - mean[..., None] * mean[..., None, :]
