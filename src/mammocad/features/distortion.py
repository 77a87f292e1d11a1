"""Architectural distortion: fibres that run towards one point, with or without a mass there."""

import cv2
import numpy as np

from mammocad.arrays import Pixels
from mammocad.imaging.candidates import shrink, slopes
from mammocad.imaging.sampling import blur
from mammocad.imaging.standard import StandardFilm, skin_distance

GRID_MM = 1.6
_NEAREST_MM, _FARTHEST_MM = 3, 20
_SECTORS, _SECTORS_KEPT = 8, 6


def distortion_map(film: StandardFilm) -> Pixels:
    """For each place, on a grid of ``GRID_MM``, how far the bright lines around it point at it.

    A line counts 1 if it points at the place and -1 if it runs across, times a weight from 0 to 1
    for its strength. Of eight sectors the two highest are dropped, since one passing duct fills
    two. The mean of the rest counts for more in dense tissue. The map is 0 within 12 mm of the
    skin, where healthy ducts converge on the nipple.

    Examples
    --------
    >>> y, x = np.mgrid[-80:80, -80:80] - 1.5
    >>> star = np.cos(20 * np.arctan2(y, x)).astype(np.float32)
    >>> response = distortion_map(StandardFilm(star, star < 2, star > 2, (0, 0), (1, 1)))
    >>> divmod(int(response.argmax()), 40)
    (20, 20)
    """
    along_x, along_y = slopes(blur(film.pixels, 0.8))
    (xx, xy), (_, yy), depth = slopes(along_x), slopes(along_y), skin_distance(film.breast)
    tissue, strength = (depth > 5) & ~film.pectoral, np.hypot(xx - yy, 2 * xy)
    typical = np.median(strength[tissue][::7]) if tissue.any() else 0
    weight = tissue * (xx + yy < 0) / (strength + np.float32(typical + 1e-9))
    cos, sin = (shrink(part * weight, GRID_MM) for part in (xx - yy, 2 * xy))  # of twice the angle
    cos, sin = cos - blur(cos, 10), sin - blur(sin, 10)  # healthy fibres share a broad flow

    half = int(_FARTHEST_MM / GRID_MM)
    down, across = np.mgrid[-half : half + 1, -half : half + 1] * GRID_MM
    distance, angle = np.hypot(across, down), np.arctan2(down, across)
    ring = (distance > _NEAREST_MM) * (distance <= _FARTHEST_MM) / distance.clip(_NEAREST_MM)
    sectors = []
    for turn in np.arange(_SECTORS) * 2 * np.pi / _SECTORS:
        wedge = ring * np.maximum(np.cos(angle - turn) - 0.7, 0)
        wedge /= wedge.sum()
        sectors.append(_sum(cos, wedge * np.cos(2 * angle)) + _sum(sin, wedge * np.sin(2 * angle)))
    all_round = np.sort(sectors, axis=0)[:_SECTORS_KEPT].mean(axis=0)
    density = blur(shrink(film.pixels, GRID_MM), 3).clip(0.1, 1)
    return np.asarray(all_round * np.sqrt(density) * (shrink(depth, GRID_MM) > 12))


def _sum(values: Pixels, weights: Pixels) -> Pixels:
    return cv2.filter2D(values, -1, weights, borderType=cv2.BORDER_CONSTANT)
