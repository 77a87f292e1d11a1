"""The histogram, shape and texture families of the film features."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mammocad.features.texture import haralick
from mammocad.imaging.grey import bounding_box

PARTS = ("breast", "region")
DISTANCES = (1, 8)
_HISTOGRAM = ("mean", "deviation", "skewness", "kurtosis", "entropy", "peak", "p10", "p90")
_REGION = ("area", "pieces", "holes", "boundary", "depth", "height", "spread")
_LARGEST = (
    *("share", "circularity", "solidity", "extent", "eccentricity", "radial_variation"),
    *("hu1", "hu3", "hu4"),
)
# Haralick's others nearly repeat these or the histogram's. Each has its value on a flat region.
_HARALICK = {
    "angular_second_moment": 1.0,
    "contrast": 0.0,
    "correlation": 1.0,
    "inverse_difference_moment": 1.0,
    "information_correlation_1": 0.0,
}

HISTOGRAM_FEATURES = tuple(f"histogram_{part}_{name}" for part in PARTS for name in _HISTOGRAM)
SHAPE_FEATURES = (
    *(f"shape_region_{name}" for name in _REGION),
    *(f"shape_largest_{name}" for name in _LARGEST),
)
TEXTURE_FEATURES = tuple(
    f"texture_{part}_{name}_d{distance}"
    for part in PARTS
    for distance in DISTANCES
    for name in _HARALICK
)

Mask = NDArray[np.bool_]


def histogram(image: NDArray[np.uint8], mask: Mask) -> list[float]:
    """Eight statistics of the grey levels inside ``mask``."""
    counts = cv2.calcHist([image], [0], mask.view(np.uint8), [256], [0, 256]).ravel().astype(float)
    levels = np.flatnonzero(counts)
    share = counts[levels] / counts.sum()
    mean = share @ levels
    variance, third, fourth = (share @ (levels - mean) ** power for power in (2, 3, 4))
    skewness, kurtosis = (third / variance**1.5, fourth / variance**2 - 3) if variance else (0, 0)
    entropy = share @ np.log2(1 / share)
    # Each level's pixels are spread evenly over its bin, or few films would differ.
    below = np.concatenate([[0], counts.cumsum()]) / counts.sum()
    low, high = np.interp([0.1, 0.9], below, np.arange(257) - 0.5)
    return [mean, variance**0.5, skewness, kurtosis, entropy, share.max(), low, high]


def shape(region: Mask, breast: Mask) -> list[float]:
    """Seven features of the whole region, then nine of its largest piece."""
    pixels = region.view(np.uint8)
    count, pieces = cv2.connectedComponents(pixels)
    # Padding joins all the background that reaches the border into one piece.
    gaps, _ = cv2.connectedComponents(np.pad(1 - pixels, 1, constant_values=1), connectivity=4)
    inner = cv2.erode(pixels, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=0)
    moments = cv2.moments(pixels)
    area, breast_area = moments["m00"], np.count_nonzero(breast)
    largest = pieces == np.bincount(pieces[region]).argmax()
    return [
        area / breast_area,
        np.log2(count - 1),
        np.log2(gaps - 1),
        1 - np.count_nonzero(inner) / area,
        (moments["m10"] / area + 0.5) / region.shape[1],
        (moments["m01"] / area + 0.5) / region.shape[0],
        np.sqrt((moments["mu20"] + moments["mu02"]) / area / breast_area),
        np.count_nonzero(largest) / area,
        *_piece_shape(largest[bounding_box(largest)].astype(np.uint8)),
    ]


def _piece_shape(piece: NDArray[np.uint8]) -> list[float]:
    moments = cv2.moments(piece)
    area = moments["m00"]
    (outline,), _ = cv2.findContours(piece, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    # The outline joins pixel centres; half a pixel further out it is longer by pi.
    perimeter = cv2.arcLength(outline, closed=True) + np.pi
    corners = cv2.convexHull(outline) + np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.int32)
    hull = cv2.contourArea(cv2.convexHull(corners.reshape(-1, 2)))
    centre = np.array([moments["m10"], moments["m01"]]) / area
    radii = np.hypot(*(outline[:, 0] - centre).T) + 0.5
    hu = cv2.HuMoments(moments).ravel()
    return [
        4 * np.pi * area / perimeter**2,
        area / hull,
        area / piece.size,
        # hu[0] and the root of hu[1] are the sum and the difference of the principal moments.
        np.sqrt(2 * hu[1] ** 0.5 / (hu[0] + hu[1] ** 0.5)) if hu[0] else 0,
        radii.std() / radii.mean(),
        hu[0],
        hu[2] ** 0.5,
        hu[3] ** 0.5,
    ]


def texture(image: NDArray[np.uint8], mask: Mask) -> list[float]:
    """Five Haralick features at each distance; a mask with no pair that far apart is flat."""
    box = bounding_box(mask)
    values: list[float] = []
    for distance in DISTANCES:
        try:
            features = haralick(image[box], mask=mask[box], distance=distance)
        except ValueError:  # the one thing that can be wrong here: no pair
            values += _HARALICK.values()
        else:
            values += [features[name] for name in _HARALICK]
    return values
