"""Spots that test a mass classifier: unmarked ones that resemble masses, and imprecise marks."""

import cv2
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mammocad.imaging.breast import breast_mask
from mammocad.imaging.grey import as_picture
from mammocad.imaging.sampling import blur

JITTER = 0.2
_DRAWS = 50  # random places, of which the one nearest in brightness is the matched control


def place_decoys(
    image: ArrayLike, masses: ArrayLike, spacing: tuple[float, float], seed: int = 0
) -> pd.DataFrame:
    """Two control spots for each mass, of its radius, in the breast and clear of every mass.

    A ``matched`` spot has about the mass's brightness. A ``blob`` is the highest peak of a
    difference of Gaussians at its size. A mass that leaves no room in the breast gets neither.

    Parameters
    ----------
    image : 2-D array
    masses : array of rows (x, y, radius)
        Centres in pixels and radii in mm.
    spacing : (float, float)
        The width and height of a pixel, in mm.
    seed : int

    Returns
    -------
    DataFrame
        ``mass`` (its position in ``masses``), ``kind``, ``x`` and ``y``.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> phantom = breast_phantom(seed=0, size=256)
    >>> x, y = phantom.masses.loc[0, ["x", "y"]]
    >>> place_decoys(phantom.image, [(x, y, 8)], (0.8, 0.8))["kind"].tolist()
    ['matched', 'blob']
    """
    picture, spots = as_picture(image), np.asarray(masses, float).reshape(-1, 3)
    height, width = picture.shape
    # Everything is done on a copy with pixels of 1 mm.
    size = max(round(width * spacing[0]), 1), max(round(height * spacing[1]), 1)
    small = np.asarray(cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_AREA))
    breast = np.pad(breast_mask(small), 1).view(np.uint8)
    depth = cv2.distanceTransform(breast, cv2.DIST_L2, 5)[1:-1, 1:-1]
    rows, columns = np.indices(small.shape) + 0.5
    xs, ys = columns * width / size[0] - 0.5, rows * height / size[1] - 0.5

    def distance_to(x: float, y: float) -> np.ndarray:
        return np.asarray(np.hypot((xs - x) * spacing[0], (ys - y) * spacing[1]))

    clearance = np.full(small.shape, np.inf)
    for x, y, radius in spots:
        clearance = np.minimum(clearance, distance_to(x, y) - 1.5 * radius)

    rng, found = np.random.default_rng(seed), []
    for number, (x, y, radius) in enumerate(spots):
        free = np.flatnonzero((depth > radius + 1) & (clearance > radius + 3))
        if not len(free):
            continue
        centre = blur(small, 0.5 * radius).ravel()
        blobs = centre - blur(small, 0.9 * radius).ravel()
        drawn = rng.choice(free, _DRAWS)
        mismatch = np.abs(centre[drawn] - centre[distance_to(x, y).argmin()])
        places = {"matched": drawn[mismatch.argmin()], "blob": free[blobs[free].argmax()]}
        found += [(number, kind, xs.flat[at], ys.flat[at]) for kind, at in places.items()]
    return pd.DataFrame(found, columns=["mass", "kind", "x", "y"])


def jittered(circles: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Centres moved anywhere within a fifth of the radius, and radii changed by up to a fifth.

    ``circles`` has ``x``, ``y`` and ``radius`` in pixels, and the two spacing columns.

    Examples
    --------
    >>> circle = {"x": [50], "y": 50, "radius": 10, "spacing_x_mm": 0.2, "spacing_y_mm": 0.2}
    >>> moved = jittered(pd.DataFrame(circle), np.random.default_rng(0))
    >>> moved[["x", "y", "radius"]].round(1).to_numpy().tolist()
    [[49.3, 49.2, 8.2]]
    """
    turn, area, size = rng.random((len(circles), 3)).T
    shift = JITTER * circles["radius"] * np.sqrt(area)
    stretch = np.sqrt(circles["spacing_y_mm"] / circles["spacing_x_mm"])
    return circles.assign(
        x=circles["x"] + shift * np.cos(2 * np.pi * turn) * stretch,
        y=circles["y"] + shift * np.sin(2 * np.pi * turn) / stretch,
        radius=circles["radius"] * (1 + JITTER * (2 * size - 1)),
    )
