"""Cutting regions of interest, and making pixels square."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mammocad.arrays import Pixels


def cut_roi(
    image: Pixels,
    x: float,
    y: float,
    radius: float | None = None,
    *,
    width: float | None = None,
    height: float | None = None,
) -> Pixels:
    """A view of the pixels whose centres lie in or on a box around (x, y).

    The box reaches ``radius`` to each side, or measures ``width`` by ``height``. Coordinates count
    pixels from the top left one, at (0, 0). A box over the edge is clipped, never padded or moved.

    Examples
    --------
    >>> image = np.zeros((100, 100))
    >>> cut_roi(image, x=50, y=50, radius=10).shape, cut_roi(image, x=50, y=2, radius=10).shape
    ((21, 21), (13, 21))
    """
    if radius is not None:
        width = height = 2 * radius
    if width is None or height is None or not (0 < width < math.inf and 0 < height < math.inf):
        raise ValueError("an ROI needs a positive radius, or a positive width and height.")
    check_centre(image, x, y)
    return image[_span(y, height), _span(x, width)]


def check_centre(image: Pixels, x: ArrayLike, y: ArrayLike) -> None:
    """Refuse a centre, or any of several, that is not in the image."""
    rows, columns = image.shape
    for across, down in zip(np.ravel(x), np.ravel(y), strict=True):
        if not (-0.5 <= across <= columns - 0.5 and -0.5 <= down <= rows - 0.5):
            raise ValueError(
                f"the centre x={across:g}, y={down:g} is outside the image of {columns} x {rows} "
                "pixels. Give it in pixels from the top left."
            )


def is_square(spacing: tuple[float, float] | None) -> bool:
    """Whether the sides of a pixel are within 1% of each other, or unknown."""
    return spacing is None or math.isclose(*spacing, rel_tol=0.01)


def square_pixels(image: Pixels, spacing: tuple[float, float] | None) -> Pixels:
    """Average along the finer axis until pixels are square, which invents no detail.

    Examples
    --------
    >>> square_pixels(np.zeros((100, 100), np.uint8), spacing=(0.1, 0.2)).shape
    (100, 50)
    """
    if spacing is None or is_square(spacing):
        return image
    import cv2

    size = np.rint(np.multiply(image.shape[::-1], spacing) / max(spacing)).clip(min=1)
    return cv2.resize(image, (int(size[0]), int(size[1])), interpolation=cv2.INTER_AREA)


def _span(centre: float, length: float) -> slice:
    return slice(max(0, math.ceil(centre - length / 2)), math.floor(centre + length / 2) + 1)
