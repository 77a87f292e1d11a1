"""The nipple: the one landmark that every view of a breast shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.imaging.sampling import blur
from mammocad.imaging.standard import PIXEL_MM, StandardFilm


class Nipple(NamedTuple):
    """Its place in a standard film's pixels, and the breast's axis from the chest wall to it."""

    x: float
    y: float
    angle: float  # of the axis, in radians below the horizontal
    length: float  # of the axis, in mm

    def offsets(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.complex128]:
        """The mm from the nipple to points: real along the axis, imaginary above it."""
        towards = self.x - np.asarray(x) + 1j * (self.y - np.asarray(y))
        return np.asarray(towards * PIXEL_MM * np.exp(-1j * self.angle))


def find_nipple(film: StandardFilm) -> Nipple:
    """The point of the skin that is farthest from the chest wall, or a bump close to that.

    The chest wall is the muscle's edge where one shows, and otherwise the film's left side.

    Examples
    --------
    >>> y, x = np.mgrid[:300, :140]
    >>> breast = (np.hypot(x, y - 150) < 125) | (np.hypot(x - 120, y - 180) < 10)
    >>> find_nipple(StandardFilm(breast * 1.0, breast, x < 0, (0, 0), (1, 1)))[:2]
    (130.0, 182.0)
    """
    muscle = np.count_nonzero(film.pectoral, axis=1)
    rows = np.flatnonzero(muscle > 2)
    angle = np.arctan(-np.polyfit(rows, muscle[rows], 1)[0]) if len(rows) >= 20 else 0.0
    skin = (film.breast.shape[1] - film.breast[:, ::-1].argmax(axis=1)) * film.breast.any(axis=1)
    reach = skin * np.cos(angle) + np.arange(len(skin)) * np.sin(angle)
    curves = np.array([skin, reach], np.float32).T.copy()
    smooth, broad = (blur(curves[:, None], sigma)[:, 0] for sigma in (3, 14))
    bump = np.clip(smooth[:, 0] - broad[:, 0], 0, 6)
    # The fold below the breast can reach as far along a tilted axis, but it is not at the front.
    row = np.argmax((smooth[:, 1] + 4 * bump) * (skin >= 0.6 * skin.max()))
    length = (reach[row] - muscle.max() * np.cos(angle)) * PIXEL_MM
    return Nipple(float(skin[row]), float(row), float(angle), max(float(length), 10))
