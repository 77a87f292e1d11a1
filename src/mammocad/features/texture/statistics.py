"""Grey-level co-occurrence and Haralick's 14 features."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mammocad.compiled import thread_map
from mammocad.features.texture.kernels import (
    Cells,
    cells_by_buckets,
    cells_by_table,
    statistics,
)

HARALICK_FEATURES = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
    "maximal_correlation",
)
MAX_LEVELS = 4096
DIRECTIONS = {0: (0, 1), 45: (1, -1), 90: (1, 0), 135: (1, 1)}  # degrees: (down, right)

_NAMES = pd.Index(HARALICK_FEATURES)
_PIXELS_WORTH_THREADS = 400_000


def haralick(
    image: ArrayLike,
    levels: int = 256,
    value_range: tuple[float, float] | None = None,
    mask: ArrayLike | None = None,
    distance: int = 1,
    maximal_correlation: bool = False,
) -> pd.Series:
    """Haralick's texture features, averaged over four directions, with entropies in bits.

    Parameters
    ----------
    image : 2-D array
    levels : int, 2 to 4,096
        The number of equal bins that ``value_range`` is cut into.
    value_range : (low, high), optional
        By default the range of the image's type (0 to 1 for floats), never the image's own.
        Values beyond a range that you give fall into its end bins.
    mask : 2-D array, optional
        Non-zero is inside. A pair counts only if both of its pixels are inside, and a direction
        with no pair is left out of the average.
    distance : int
        The step, in pixels along each axis, between the two pixels of a pair.
    maximal_correlation : bool
        Add the 14th feature, which needs an eigenvalue.

    Examples
    --------
    >>> stripes = np.tile(np.uint8([0, 2]), (4, 2))
    >>> float(haralick(stripes)["contrast"])  # 4 in three directions, 0 along the stripes
    3.0
    """
    grey, lowest, span = _grey_levels(image, levels, value_range, mask)

    def describe(angle: int) -> tuple[float, ...]:
        cells = _cells(grey, span, angle, distance)
        if not len(cells):
            return ()
        values = statistics(cells, span, lowest)
        return (*values, _maximal_correlation(cells)) if maximal_correlation else values

    threads = None if grey.size >= _PIXELS_WORTH_THREADS else 1
    directions = [values for values in thread_map(describe, DIRECTIONS, threads) if values]
    if not directions:
        raise ValueError(f"The ROI has no pair of neighbouring pixels at distance {distance}.")
    means = np.mean(directions, axis=0)
    return pd.Series(means, _NAMES[: len(means)], copy=False)


def cooccurrence(
    image: ArrayLike,
    levels: int = 256,
    value_range: tuple[float, float] | None = None,
    mask: ArrayLike | None = None,
    distance: int = 1,
    angle: int = 0,
) -> NDArray[np.int64]:
    """The symmetric matrix of counts in one direction; the arguments are :func:`haralick`'s.

    ``angle`` is 0, 45, 90 or 135 degrees, anticlockwise from the right as the image is shown.

    Examples
    --------
    >>> cooccurrence([[0, 0, 1]], levels=2, value_range=(0, 1))
    array([[2, 1],
           [1, 0]])
    """
    if angle not in DIRECTIONS:
        raise ValueError(f"angle must be one of {list(DIRECTIONS)}, not {angle!r}.")
    grey, lowest, span = _grey_levels(image, levels, value_range, mask)
    i, j, count = _cells(grey, span, angle, distance).T
    matrix = np.zeros((levels, levels), np.int64)
    matrix[lowest + i, lowest + j] += count
    matrix[lowest + j, lowest + i] += count
    return matrix


def _cells(grey: NDArray[np.uint16], span: int, angle: int, distance: int) -> Cells:
    if not isinstance(distance, Integral) or distance < 1:
        raise ValueError(f"distance must be a whole number of pixels from 1, not {distance!r}.")
    down, right = (int(distance) * step for step in DIRECTIONS[angle])
    if down >= grey.shape[0] or abs(right) >= grey.shape[1]:
        return np.empty((0, 3), np.int32)
    count = cells_by_table if span**2 <= 16 * grey.size else cells_by_buckets
    return count(grey, down, right, span)


def _grey_levels(
    image: ArrayLike, levels: int, value_range: tuple[float, float] | None, mask: ArrayLike | None
) -> tuple[NDArray[np.uint16], int, int]:
    """Levels counted from the lowest that occurs, that level, and the span that they cover."""
    image = np.asarray(image)
    if image.ndim != 2 or image.dtype.kind not in "buif":
        raise ValueError(f"Expected a 2-D grey image, got {image.dtype} of shape {image.shape}.")
    if not isinstance(levels, Integral) or not 2 <= levels <= MAX_LEVELS:
        raise ValueError(f"levels must be a whole number from 2 to {MAX_LEVELS}, not {levels!r}.")
    inside = None if mask is None else np.asarray(mask) != 0
    if inside is not None and inside.shape != image.shape:
        raise ValueError(f"The mask has shape {inside.shape}, but the image {image.shape}.")
    values = image if inside is None else image[inside]
    if not values.size:
        raise ValueError("The ROI has no pixel, so no pair of neighbouring pixels.")

    extremes = np.array([values.min(), values.max()], float)
    if not np.isfinite(extremes).all():
        raise ValueError("The ROI holds NaN or infinite values.")
    low, high = _type_range(image.dtype, extremes) if value_range is None else value_range
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"value_range must be (low, high) with low < high, not {value_range}.")

    def quantise(values: NDArray[Any]) -> NDArray[np.uint16]:
        share = np.subtract(values, low, dtype=float) / (float(high) - float(low))
        return np.clip(share * levels, 0, levels - 1).astype(np.uint16)

    lowest, highest = quantise(extremes).tolist()
    is_integer = image.dtype.kind in "ui"
    if is_integer and (low, high) == (0, levels - 1) and 0 <= extremes[0] <= extremes[1] <= high:
        grey = np.subtract(values, lowest, dtype=np.uint16, casting="unsafe")
    elif image.dtype.kind == "u" and extremes[1] < values.size:
        grey = (quantise(np.arange(extremes[1] + 1)) - lowest).take(values)
    else:
        grey = quantise(values) - lowest
    span = highest - lowest + 1
    if inside is not None:
        grey, within = np.full(image.shape, span, np.uint16), grey
        grey[inside] = within
    return np.ascontiguousarray(grey), lowest, span


def _type_range(dtype: np.dtype[Any], extremes: NDArray[np.float64]) -> tuple[float, float]:
    found = f"The image is {dtype}, with values from {extremes[0]:g} to {extremes[1]:g}"
    if dtype.kind in "bf" and extremes[0] >= 0 and extremes[1] <= 1:
        return 0, 1
    if dtype.kind not in "ui" or dtype.itemsize > 2:
        raise ValueError(f"{found}. Pass value_range=(low, high), the range it could take.")
    if dtype.itemsize == 2 and extremes[0] < extremes[1] < MAX_LEVELS:
        warnings.warn(f"{found}. If it is 12 bit, pass value_range=(0, 4095).", stacklevel=4)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _maximal_correlation(cells: Cells) -> float:
    """Haralick's Q is similar to S @ S, where S = p(i, j) / sqrt(p(i) p(j)) is symmetric.

    So the feature is the largest |eigenvalue| of S once its trivial one, 1, is taken out.
    """
    place = np.cumsum(np.bincount(cells[:, :2].ravel()) > 0) - 1  # among the levels that occur
    size, i, j, count = place[-1] + 1, place[cells[:, 0]], place[cells[:, 1]], cells[:, 2]
    root = np.sqrt(np.bincount(i, count, size) + np.bincount(j, count, size))
    entries, trivial = count / (root[i] * root[j]), root / np.linalg.norm(root)
    if size <= 256:
        half = np.zeros((size, size))
        half[i, j] = entries
        eigenvalues = np.linalg.eigvalsh(half + half.T - np.outer(trivial, trivial))
    else:
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import LinearOperator, eigsh

        upper = csr_array((entries, (i, j)), shape=(size, size))
        matrix = upper + upper.T
        deflated = LinearOperator(
            matrix.shape, lambda v: matrix @ v - trivial * (trivial @ v), dtype=float
        )
        start = np.cos(np.arange(size))  # fixed, so that the answer repeats
        eigenvalues = eigsh(deflated, 1, v0=start, tol=1e-10, return_eigenvectors=False)
    return min(1.0, float(np.abs(eigenvalues).max()))
