"""The metrics that the forests accept.

The kernels rank pairs by a raw measure that rises with the metric (for Euclidean distance, its
square), so several metrics share a kernel, and no rounding of a root can create a tie.
"""

import numpy as np

from mammocad.arrays import Floats
from mammocad.models.opf import kernels as opf_kernels

KERNEL_OF = {
    "euclidean": opf_kernels.SQUARED,
    "sqeuclidean": opf_kernels.SQUARED,
    "log_squared_euclidean": opf_kernels.SQUARED,
    "cosine": opf_kernels.SQUARED,
    "manhattan": opf_kernels.MANHATTAN,
    "cityblock": opf_kernels.MANHATTAN,
    "chebyshev": opf_kernels.CHEBYSHEV,
    "canberra": opf_kernels.CANBERRA,
    "braycurtis": opf_kernels.BRAY_CURTIS,
    "chi_squared": opf_kernels.CHI_SQUARED,
    "precomputed": opf_kernels.LOOKUP,
}
NON_NEGATIVE = ("braycurtis", "chi_squared", "precomputed")
LARGEST_VALUE = 1e100  # sums of squares stay far from overflow


def prepare(X: Floats, metric: str, training: bool = False) -> Floats:
    """Check the rows against the metric, and return them as the kernels take them."""
    if not isinstance(metric, str) or metric not in KERNEL_OF:
        raise ValueError(
            f"Unknown metric {metric!r}. Choose one of {', '.join(KERNEL_OF)}; "
            "with 'precomputed' you can pass distances of any other kind."
        )
    low, high = X.min(), X.max()
    if max(-low, high) > LARGEST_VALUE:
        raise ValueError(f"X holds values beyond {LARGEST_VALUE:g} in size. Rescale it.")
    if low < 0 and metric in NON_NEGATIVE:
        raise ValueError(f"Negative values in data cannot be used with metric={metric!r}.")
    if metric == "precomputed" and training:
        X = _symmetric(X)
    elif metric == "cosine":
        # A row of zeros has no direction; an axis of its own puts it at right angles to the rest.
        largest = np.abs(X).max(axis=1, keepdims=True)
        X = np.ascontiguousarray(np.hstack([X / np.where(largest > 0, largest, 1), largest == 0]))
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    # Read-only arrays would be compiled for separately.
    return np.require(X, np.float64, ["C", "W"])


def distances(raw: Floats, metric: str) -> Floats:
    """The kernels' raw measure in the metric's own units."""
    if metric == "euclidean":
        return np.sqrt(raw)
    if metric == "log_squared_euclidean":
        return np.log1p(raw)
    return raw / 2 if metric == "cosine" else raw


def squared_distances(raw: Floats, metric: str) -> Floats:
    """The D of the density exp(-D / K): the distance squared, unless it is a square already."""
    if metric == "euclidean":
        return raw
    is_square = metric in ("sqeuclidean", "log_squared_euclidean", "cosine", "chi_squared")
    return distances(raw, metric) if is_square else raw**2


def _symmetric(X: Floats) -> Floats:
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            f"metric='precomputed' needs a square matrix of distances to fit, got shape {X.shape}."
        )
    if X.diagonal().max() > 1e-3 * X.max():
        raise ValueError("Precomputed distances must be 0 on the diagonal. Are these similarities?")
    if np.array_equal(X, X.T):
        return X
    if np.abs(X - X.T).max() > 1e-5 * X.max():
        raise ValueError("Precomputed distances must be symmetric. Pass (X + X.T) / 2.")
    return np.minimum(X, X.T)  # matrix products leave the two halves a rounding error apart
