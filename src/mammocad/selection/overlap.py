"""Study 1's filter: keep the features whose classes' normal curves overlap least."""

from itertools import combinations
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mammocad.arrays import Floats, Ints
from mammocad.models.inputs import encode_classes


def gaussian_overlap(
    mean_a: ArrayLike, sd_a: ArrayLike, mean_b: ArrayLike, sd_b: ArrayLike
) -> Floats:
    """The area under both of two normal curves: 1 if they are the same, near 0 if far apart.

    Examples
    --------
    >>> round(float(gaussian_overlap(0, 1, 2, 1)), 4)
    0.3173
    """
    # In units of the wider curve: it is N(0, 1), and the narrower is N(gap, ratio ** 2).
    wide = np.maximum(sd_a, sd_b)
    with np.errstate(divide="ignore", invalid="ignore"):
        gap, ratio = np.abs(np.subtract(mean_a, mean_b)) / wide, np.minimum(sd_a, sd_b) / wide
        # The curves cross at the roots of a quadratic, written so as to hold as ratio nears 1.
        log_term = -2 * np.log(ratio)
        pivot = gap + ratio * np.sqrt(gap**2 + (1 - ratio**2) * log_term)
        near, far = (gap**2 - ratio**2 * log_term) / pivot, pivot / (1 - ratio**2)
        area = ndtr((near - gap) / ratio) + ndtr(far) - ndtr(near) + ndtr((gap - far) / ratio)
    same = np.equal(mean_a, mean_b) & np.equal(sd_a, sd_b)
    return np.where(same, 1.0, np.where(ratio > 0, area, 0.0))


def _normal_curves(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and deviation. Overwrites ``rows``."""
    first = rows[0].copy()
    rows -= first  # a constant column becomes exactly zero, and squares lose no digits
    mean = rows.mean(axis=0)
    variance = np.einsum("ij,ij->j", rows, rows) / len(rows) - mean**2
    return first + mean, np.sqrt(np.maximum(variance, 0))


class GaussianOverlapSelector(SelectorMixin, BaseEstimator):
    """Fit one normal curve per class to each feature, and keep those that overlap least.

    Parameters
    ----------
    n_features : int
        How many to keep; all, if there are fewer.

    Attributes
    ----------
    overlap_ : array of shape (n_features_in_,)
        The shared area; with more than two classes, its mean over the pairs of classes.
    order_ : array
        The kept columns, least overlap first, ties to the lowest column.

    Examples
    --------
    >>> X = [[5, 0.0], [6, 0.1], [5, 1.0], [6, 1.1]]
    >>> GaussianOverlapSelector(n_features=1).fit(X, ["a", "a", "b", "b"]).order_
    array([1])
    """

    order_: Ints

    def __init__(self, n_features: int = 6) -> None:
        self.n_features = n_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rank the columns of ``X``."""
        if not isinstance(self.n_features, Integral) or self.n_features < 1:
            raise ValueError(f"n_features must be a whole number from 1, not {self.n_features!r}.")
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        classes, codes = encode_classes(labels, "Overlap", most=None)
        curves = [_normal_curves(rows[codes == code]) for code in range(len(classes))]
        self.overlap_ = np.mean([gaussian_overlap(*a, *b) for a, b in combinations(curves, 2)], 0)
        self.order_ = np.argsort(self.overlap_, kind="stable")[: self.n_features]
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
