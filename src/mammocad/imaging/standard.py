"""One form for every film: square pixels of one size, one grey scale, chest wall on the left."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.arrays import Pixels
from mammocad.imaging.breast import breast_mask
from mammocad.imaging.grey import as_picture
from mammocad.imaging.pectoral import pectoral_mask

PIXEL_MM = 0.4
SIDE_LIMITS_MM = (20, 600)  # the largest films are 240 x 300 mm
_EDGE_PIXELS = 3  # dropped at the chest wall, where the film's own edge shows

Spacing = float | tuple[float, float]


class StandardFilm(NamedTuple):
    """The breast of one film at ``PIXEL_MM``, and the way back to the film's own pixels."""

    pixels: NDArray[np.float32]  # about 0 for thin fat, 1 for the densest tissue
    breast: NDArray[np.bool_]
    pectoral: NDArray[np.bool_]
    origin: tuple[float, float]  # where pixel (0, 0) lies in the original
    step: tuple[float, float]  # original pixels per pixel; x is negative if mirrored

    def original(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], ...]:
        """Where points of this film lie in the original's pixels."""
        return tuple(self.origin[i] + self.step[i] * np.asarray(v) for i, v in enumerate((x, y)))


def standard_film(
    image: ArrayLike,
    spacing: Spacing,
    outline: Callable[[ArrayLike], NDArray[np.bool_]] = breast_mask,
) -> StandardFilm:
    """Resample a film, cut out its breast, face it to the right and level its greys.

    Parameters
    ----------
    image : 2-D array
        A whole mammogram, upright, dense tissue bright, on any grey scale.
    spacing : float or (float, float)
        The size of a pixel in mm, or its width and height.
    outline : callable
        Finds the breast in the resampled film.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(seed=1, size=512)
    >>> film = standard_film(phantom.image, phantom.spacing)
    >>> film.step  # its chest wall was on the right
    (-1.0, 1.0)
    """
    image = as_picture(image)
    size = _standard_size(image, spacing)
    step_x, step_y = image.shape[1] / size[0], image.shape[0] / size[1]
    # OpenCV averages over areas only if neither side grows.
    reduced = np.minimum(size, image.shape[::-1]).tolist()
    pixels: Pixels = cv2.resize(image.astype(np.float32), reduced, interpolation=cv2.INTER_AREA)
    if pixels.shape != size[::-1]:
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    darkest, brightest = pixels.min(), pixels.max()
    if darkest == brightest:
        raise ValueError("The image is blank: every pixel has the same value.")
    pixels -= darkest
    pixels /= brightest - darkest
    breast = outline(pixels)
    left, top, width, height = cv2.boundingRect(breast.view(np.uint8))
    if min(width, height) * PIXEL_MM < SIDE_LIMITS_MM[0] / 2:
        raise ValueError("No breast was found. Is this a whole mammogram, with tissue bright?")
    box = np.s_[top : top + height, left : left + width]
    pixels, breast = pixels[box], breast[box]
    origin = [(left + 0.5) * step_x - 0.5, (top + 0.5) * step_y - 0.5]
    # A breast is tallest at the chest wall, so its centroid lies in that half of its box.
    if np.average(np.arange(width), weights=breast.sum(axis=0)) > (width - 1) / 2:
        pixels, breast = pixels[:, ::-1], breast[:, ::-1]
        origin[0], step_x = origin[0] + (width - 1) * step_x, -step_x
    pixels, breast = pixels[:, _EDGE_PIXELS:], np.ascontiguousarray(breast[:, _EDGE_PIXELS:])
    origin[0] += _EDGE_PIXELS * step_x
    # How much of the thin rim a film shows depends on the scanner, so the rim sets no level.
    depth = skin_distance(breast)
    fat, dense = np.percentile(pixels[depth >= min(10, depth.max() / 2)], [5, 99]).tolist()
    pixels = (pixels - fat) / max(dense - fat, 0.01)
    pectoral = pectoral_mask(pixels, breast, PIXEL_MM)
    return StandardFilm(pixels, breast, pectoral, (origin[0], origin[1]), (step_x, step_y))


def skin_distance(breast: NDArray[np.bool_]) -> NDArray[np.float32]:
    """For each pixel of a standard film, the mm to the nearest one outside the breast."""
    pixels = cv2.distanceTransform(breast.astype(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(pixels * np.float32(PIXEL_MM), np.float32(100))


def _standard_size(image: NDArray[np.generic], spacing: Spacing) -> tuple[int, int]:
    if spacing is None or np.shape(spacing) not in ((), (2,)):
        raise ValueError(f"spacing must be a pixel's size in mm, or (x, y) sizes, not {spacing}.")
    width, height = np.asarray(spacing, dtype=float) * image.shape[::-1]
    least, most = SIDE_LIMITS_MM
    if not (least <= width <= most and least <= height <= most):
        raise ValueError(
            f"With a spacing of {spacing} mm the image measures {width:.0f} x {height:.0f} mm, but "
            f"a mammogram's sides are {least} to {most} mm. Check the spacing and its unit."
        )
    return round(width / PIXEL_MM), round(height / PIXEL_MM)
