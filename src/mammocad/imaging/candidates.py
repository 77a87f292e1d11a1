"""Where a mass might be: spots on which the slopes of a film converge."""

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mammocad.arrays import Pixels
from mammocad.imaging.sampling import blur, derivative
from mammocad.imaging.standard import PIXEL_MM, StandardFilm

RADII_MM = 3 * 2 ** (np.arange(7) / 2)
_RADIUS_PIXELS = 5  # each size is sought in a copy of the film where it has this radius


def slopes(image: Pixels) -> tuple[Pixels, Pixels]:
    """The derivatives along x and y, per pixel."""
    return derivative(image, 1), derivative(image, 0)


def shrink(image: NDArray[np.generic], pixel_mm: float) -> Pixels:
    """An image of a standard film, resampled to pixels of about ``pixel_mm``."""
    size = [max(round(side * PIXEL_MM / pixel_mm), 1) for side in image.shape[::-1]]
    floats = image.astype(np.float32, copy=False)
    return np.asarray(cv2.resize(floats, size, interpolation=cv2.INTER_AREA))


def convergence_map(film: StandardFilm, radius: float) -> Pixels:
    """How much each place looks like the centre of a round bright spot of ``radius`` mm.

    Gradients are shortened to about unit length, so that direction counts and contrast hardly
    does. The map is their smoothed inflow, less a share of its difference between directions,
    which is large on a ridge. It has five pixels to a radius, and is zero outside the breast.

    Examples
    --------
    >>> y, x = np.mgrid[-50:51, -50:51]
    >>> spot = np.exp(-(x**2 + y**2) / 300).astype(np.float32)
    >>> film = StandardFilm(spot, spot > -1, spot < -1, origin=(0, 0), step=(1, 1))
    >>> response = convergence_map(film, radius=8)
    >>> response.shape, divmod(int(response.argmax()), 25)
    ((25, 25), (12, 12))
    """
    pixel_mm = radius / _RADIUS_PIXELS
    inside = shrink(film.breast, pixel_mm) > 0.9
    along_x, along_y = slopes(blur(shrink(film.pixels, pixel_mm), 0.6))
    steepness = np.sqrt(along_x**2 + along_y**2)
    typical = np.median(steepness[inside]) if inside.any() else 0
    weight = inside / (steepness + np.float32(typical + 1e-6))
    sigma = 2 * _RADIUS_PIXELS / 3
    xx, xy = slopes(blur(along_x * weight, sigma))
    yx, yy = slopes(blur(along_y * weight, sigma))
    return inside * _RADIUS_PIXELS * (-(xx + yy) - 0.6 * np.sqrt((xx - yy) ** 2 + (xy + yx) ** 2))


def find_candidates(film: StandardFilm, count: int = 48) -> pd.DataFrame:
    """The ``count`` strongest peaks of convergence over all sizes, strongest first.

    Returns
    -------
    DataFrame
        ``x`` and ``y`` in the standard film's pixels, ``radius`` in mm, and ``convergence``.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> from mammocad.imaging.standard import standard_film
    >>> phantom = breast_phantom(seed=0, size=512)
    >>> find_candidates(standard_film(phantom.image, phantom.spacing), count=10).shape
    (10, 4)
    """
    film = film._replace(breast=film.breast.astype(np.float32))  # once, and not at each size
    peaks = np.vstack([_peaks(film, radius) for radius in RADII_MM])
    peaks = peaks[np.argsort(-peaks[:, 3], kind="stable")[: 6 * count]]
    x, y, radius = peaks[:, 0] * PIXEL_MM, peaks[:, 1] * PIXEL_MM, peaks[:, 2]
    # Spots of very different sizes may share a centre: a nodule in a dense patch, or a mass.
    smaller, larger = np.minimum.outer(radius, radius), np.maximum.outer(radius, radius)
    near = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2 < (0.7 * smaller) ** 2
    same = near & (larger < 1.7 * smaller)
    return pd.DataFrame(peaks[survivors(same)][:count], columns=["x", "y", "radius", "convergence"])


def survivors(same: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Of items listed best first, those that are not the ``same`` as a better survivor."""
    alive = np.ones(len(same), dtype=bool)
    for better, worse in zip(*(rows.tolist() for rows in np.triu(same, 1).nonzero()), strict=True):
        if alive[better]:
            alive[worse] = False
    return alive


def _peaks(film: StandardFilm, radius: float) -> NDArray[np.float64]:
    response = convergence_map(film, radius)
    highest = cv2.dilate(response, np.ones((5, 5), np.uint8))
    rows, columns = np.nonzero((response == highest) & (response > 0))
    padded = cv2.copyMakeBorder(response, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    peak = response[rows, columns]

    def vertex(before: Pixels, after: Pixels) -> Pixels:
        """Of the parabola through a peak and its neighbours: the centre between pixels."""
        return (after - before) / (2 * (2 * peak - before - after) + 1e-9)

    x = columns + vertex(padded[rows + 1, columns], padded[rows + 1, columns + 2])
    y = rows + vertex(padded[rows, columns + 1], padded[rows + 2, columns + 1])
    scale_y, scale_x = np.divide(film.pixels.shape, response.shape)
    x = np.clip((x + 0.5) * scale_x - 0.5, 0, film.pixels.shape[1] - 1)
    y = np.clip((y + 0.5) * scale_y - 0.5, 0, film.pixels.shape[0] - 1)
    return np.column_stack([x, y, np.full(len(peak), radius), peak])
