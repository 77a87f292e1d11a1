"""Fast generalised fuzzy c-means (Cai, Chen and Zhang 2007): filter, then cluster a histogram."""

import warnings
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mammocad.arrays import Floats, Ints
from mammocad.imaging.fuzzy.kernels import filter_rows
from mammocad.imaging.grey import as_8bit

LEVELS = np.arange(256.0)
MOST_CLASSES = 32
LARGEST_RADIUS = 10
TOLERANCE = 1e-5  # grey levels that a centre may still move
MOST_ITERATIONS = 10_000


class Segmentation(NamedTuple):
    """Classes are numbered from the darkest."""

    labels: NDArray[np.int8]
    centres: Floats
    memberships: Floats
    filtered: NDArray[np.uint8]


def fuzzy_cmeans(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    n_classes: int = 3,
    *,
    fuzzifier: float = 2.0,
    radius: int = 1,
    spatial_scale: float = 3.0,
    grey_scale: float = 6.0,
    random_state: int | None = None,
) -> Segmentation:
    """Segment an image by grey level, after replacing each pixel by a mean of its like neighbours.

    Parameters
    ----------
    image : 2-D array
        uint8, uint16, or floats from 0 to 1. It is reduced to 256 grey levels.
    mask : 2-D array, optional
        Non-zero is inside. Pixels outside have no effect.
    n_classes : int
        1 to 32.
    fuzzifier : float
        Above 1, at most 100. Near 1 the method is k-means; higher values share pixels more evenly.
    radius : int
        The filter's window reaches this many pixels each way, at most 10; 0 turns the filter off.
    spatial_scale, grey_scale : float
        A neighbour ``d`` pixels away (the larger of rows and columns) and ``g`` grey levels away
        weighs ``exp(-d / spatial_scale - g**2 / (grey_scale * s))``, where ``s`` is the mean of
        ``g**2`` over the neighbours. Both are at least 0.5.
    random_state : int, optional
        Start from random centres. By default they are evenly spaced over the image's grey levels.

    Returns
    -------
    Segmentation
        ``labels``: each pixel's class, 0 the darkest, -1 outside the mask; ties go to the brighter
        class, so the brightest is never empty. ``centres``: ascending. ``filtered``: the filtered
        image, 0 outside. ``memberships``: a row for each grey level, so that
        ``memberships[filtered]`` holds every pixel's.

    Examples
    --------
    >>> stripes = np.repeat(np.array([[200, 20, 90]], dtype=np.uint8), 30, axis=1)
    >>> found = fuzzy_cmeans(stripes)
    >>> found.labels[0, 15::30].tolist(), found.centres.round(-1).tolist()
    ([2, 0, 1], [20.0, 90.0, 200.0])
    """
    if not 1 < fuzzifier <= 100:
        raise ValueError(f"fuzzifier must be above 1 and at most 100, not {fuzzifier}; 2 is usual")
    if n_classes not in range(1, MOST_CLASSES + 1):
        raise ValueError(f"n_classes must be from 1 to {MOST_CLASSES}, not {n_classes}")
    picture = as_8bit(image)
    inside = np.ones(picture.shape, bool) if mask is None else np.asarray(mask, bool)
    if inside.shape != picture.shape:
        raise ValueError(f"the mask has shape {inside.shape} but the image {picture.shape}")
    if not inside.any():
        raise ValueError("the mask is empty: it must be non-zero on the pixels to segment")

    filtered, counts = _filter(picture, inside, radius, spatial_scale, grey_scale)
    centres = _cluster(counts, n_classes, fuzzifier, random_state)
    # The highest membership is that of the nearest centre.
    nearest = np.searchsorted((centres[:-1] + centres[1:]) / 2, LEVELS - TOLERANCE, side="right")
    nearest[np.flatnonzero(counts)[-1] :] = n_classes - 1
    labels = cv2.LUT(filtered, (nearest + 1).astype(np.int8)) * inside - 1
    return Segmentation(labels, centres, _memberships(LEVELS, centres, fuzzifier).T, filtered)


def _filter(
    picture: NDArray[np.uint8],
    inside: NDArray[np.bool_],
    radius: int,
    spatial_scale: float,
    grey_scale: float,
) -> tuple[NDArray[np.uint8], Ints]:
    """The filtered image and its histogram."""
    if radius not in range(LARGEST_RADIUS + 1):
        raise ValueError(f"radius must be a whole number from 0 to {LARGEST_RADIUS}, not {radius}")
    if not (spatial_scale >= 0.5 and grey_scale >= 0.5):
        raise ValueError(
            f"spatial_scale and grey_scale must be at least 0.5, not {spatial_scale}, {grey_scale}"
        )
    offsets = np.abs(np.arange(-radius, radius + 1))
    nearness = np.exp(-np.maximum.outer(offsets, offsets) / spatial_scale).astype(np.float32)
    nearness[radius, radius] = 0
    padded, counted = (
        cv2.copyMakeBorder(part, radius, radius, radius, radius, cv2.BORDER_CONSTANT)
        for part in (picture, inside.astype(np.uint8))
    )
    filtered, counts = np.zeros(picture.shape, np.uint8), np.zeros(256, np.int64)
    filter_rows(padded, counted, nearness, np.float32(grey_scale), filtered, counts)
    return filtered, counts


def _cluster(counts: Ints, n_classes: int, fuzzifier: float, random_state: int | None) -> Floats:
    """The centres, ascending. Pixels of one grey level move as one, so each level counts once."""
    levels, weights = LEVELS[counts > 0], counts[counts > 0].astype(float)
    if random_state is None:
        places = (np.arange(n_classes) + 0.5) / n_classes
    else:
        places = np.random.default_rng(random_state).random(n_classes)
    centres = levels[0] + places * (levels[-1] - levels[0])
    for _ in range(MOST_ITERATIONS):
        pull = _memberships(levels, centres, fuzzifier) ** fuzzifier * weights
        total = pull.sum(axis=1)
        previous = centres
        # A centre that no level pulls stays where it is.
        centres = np.divide(pull @ levels, total, out=centres.copy(), where=total > 0)
        if np.abs(centres - previous).max() < TOLERANCE:
            break
    else:
        warnings.warn(f"fuzzy c-means still moved after {MOST_ITERATIONS} steps", stacklevel=3)
    return np.sort(centres)


def _memberships(levels: NDArray, centres: NDArray, fuzzifier: float) -> Floats:
    """Classes x levels. Ratios to the nearest centre are at most 1, so no power overflows."""
    squared = (centres[:, None] - levels) ** 2 + 1e-200  # a level may lie exactly on a centre
    closeness = (squared.min(axis=0) / squared) ** (1 / (fuzzifier - 1))
    return closeness / closeness.sum(axis=0)
