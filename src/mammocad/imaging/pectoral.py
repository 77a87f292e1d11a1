"""The pectoral muscle of an oblique view."""

import cv2
import numpy as np
from numpy.typing import NDArray

_GRID_MM = 1.6
_POINTS = 32  # along each trial edge
_LEAST_AGREEMENT = 0.55  # below this no muscle shows, as in most cranio-caudal views


def pectoral_mask(
    image: NDArray[np.generic], breast: NDArray[np.bool_], spacing: float
) -> NDArray[np.bool_]:
    """The bright triangle in the top left corner of a film whose chest wall is on the left.

    Its edge is the gently bowed line, from the top of the film to its left side, across which
    brightness falls most consistently. With no such line the mask is empty.

    Parameters
    ----------
    image, breast : 2-D arrays
        The film, and True where it shows the breast, muscle included.
    spacing : float
        The side of a pixel in mm.

    Examples
    --------
    >>> y, x = np.mgrid[:200, :120]
    >>> muscle = x / 50 + y / 100 < 1
    >>> found = pectoral_mask(100.0 + 50 * muscle, np.ones((200, 120), bool), spacing=1.0)
    >>> bool((found == muscle).mean() > 0.97)
    True
    """
    height, width = image.shape
    size = (max(round(width * spacing / _GRID_MM), 2), max(round(height * spacing / _GRID_MM), 2))
    small = cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    inside = cv2.resize(breast.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    # Brightness falls towards the skin too, so the outer centimetre gets no say.
    deep = cv2.distanceTransform(inside, cv2.DIST_L2, 3) > 10 / _GRID_MM
    if not deep.any():
        return np.zeros_like(breast)
    small = cv2.GaussianBlur(small, (0, 0), 1.0)
    slope = np.dstack([cv2.Sobel(small, -1, 1, 0), cv2.Sobel(small, -1, 0, 1)])
    steepness = np.linalg.norm(slope, axis=2)
    downhill = -slope * (deep / (steepness + 0.4 * steepness[deep].mean() + 1e-9))[..., None]

    top, side, bow = _trial_edges(*small.shape)
    along = ((np.arange(_POINTS) + 0.5) / _POINTS).astype(np.float32)
    x, y = _edge(top, bow, along), side * along
    run = top * (bow * 4 * (1 - 2 * along) - 1)  # dx / d(along)
    sampled = cv2.remap(downhill.astype(np.float32), x, y, cv2.INTER_LINEAR)
    agreement = ((sampled[..., 0] * side - sampled[..., 1] * run) / np.hypot(run, side)).mean(1)
    # Of two clear edges the longer wins: the shorter is usually a fold within the muscle.
    merit = np.where(agreement > _LEAST_AGREEMENT, agreement * np.hypot(top, side)[:, 0] ** 0.25, 0)
    best = merit.argmax()
    if merit[best] == 0:
        return np.zeros_like(breast)
    along = (np.arange(height, dtype=np.float32) + 0.5) * size[1] / height / (side[best] + 0.5)
    edge = np.where(along < 1, _edge(top[best] + 0.5, bow[best], along), 0) * width / size[0]
    return breast & (np.arange(width) + 0.5 < edge[:, None])


def _edge(
    top: NDArray[np.float32], bow: NDArray[np.float32], along: NDArray[np.float32]
) -> NDArray[np.float32]:
    return top * (1 - along + bow * 4 * along * (1 - along))


def _trial_edges(height: int, width: int) -> list[NDArray[np.float32]]:
    """Where each edge meets the top and the side, in grid cells, and how much it bows."""
    top, side, bow = np.meshgrid(
        np.arange(6, 70, 1.5), np.arange(20, 130, 4), [-0.08, 0, 0.08, 0.16], indexing="ij"
    )
    plausible = (side > 0.9 * top) & (side < 7 * top) & (top < width) & (side < height)
    plausible[0, 0, 0] = True  # never an empty search
    return [values[plausible].astype(np.float32)[:, None] for values in (top, side, bow)]
