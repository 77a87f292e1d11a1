"""Resampling an image around a point, in millimetres, on squares and along rays."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from mammocad.arrays import Pixels


class Pyramid:
    """An image scaled to 0..1 and its halvings, each made when first needed.

    Parameters
    ----------
    image : 2-D array of finite numbers
    spacing : width and height of a pixel, in mm

    Examples
    --------
    >>> pyramid = Pyramid(np.tile(np.arange(101), (50, 1)), (0.2, 0.4))
    >>> pyramid.patch(x=50, y=25, step=1.0, half=1)[1].astype(float).round(2)
    array([0.45, 0.5 , 0.55])
    """

    def __init__(self, image: NDArray[np.generic], spacing: tuple[float, float]) -> None:
        low, high = image.min().item(), image.max().item()
        pixels = np.subtract(image, low, dtype=np.result_type(image, np.float32), order="C")
        pixels /= (high - low) or 1
        self.levels = [pixels.astype(np.float32, copy=False)]
        self.spacing = spacing

    def patch(self, x: float, y: float, step: float, half: int) -> Pixels:
        """``2 * half + 1`` square pixels of ``step`` mm a side around the image's pixel (x, y).

        Past its edges the image is mirrored.
        """
        across, down = step / self.spacing[0], step / self.spacing[1]
        level = max(0, int(np.log2(across * down) / 2 + 1e-9))
        while len(self.levels) <= level:
            self.levels.append(cv2.pyrDown(self.levels[-1]))
        to_image = np.array([[across, 0, x - half * across], [0, down, y - half * down]])
        patch = cv2.warpAffine(
            self.levels[level],
            to_image / 2**level,
            (2 * half + 1, 2 * half + 1),
            flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REFLECT_101,
        )
        return np.asarray(patch, np.float32)


@cache
def directions(n_rays: int) -> tuple[Pixels, Pixels]:
    """Cosines and sines of evenly spaced angles, as columns."""
    angles = np.arange(n_rays)[:, None] * (2 * np.pi / n_rays)
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def along_rays(distances: Pixels, *patches: Pixels) -> list[Pixels]:
    """Each patch at ``distances[ray, sample]`` pixels from its centre."""
    cos, sin = directions(len(distances))
    half = len(patches[0]) // 2
    columns, rows = half + distances * cos, half + distances * sin
    return [np.asarray(cv2.remap(p, columns, rows, cv2.INTER_LINEAR), np.float32) for p in patches]


def blur(patch: Pixels, sigma: float) -> Pixels:
    """A Gaussian blur, cut at three standard deviations."""
    side = 2 * round(3 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(patch, (side, side), sigma), np.float32)


def derivative(patch: Pixels, axis: int) -> Pixels:
    """The slope per pixel down (axis 0) or across (1); Scharr's filter favours no direction."""
    return np.asarray(cv2.Scharr(patch, -1, axis, 1 - axis, scale=1 / 32), np.float32)
