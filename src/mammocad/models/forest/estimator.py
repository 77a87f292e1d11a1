"""The random forest of a study, where scikit-learn's took nearly half of the time."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from mammocad.arrays import Floats
from mammocad.models.forest.kernels import BINS, grow
from mammocad.models.forest.stored import StoredForest
from mammocad.models.inputs import encode_classes


class BinnedForestClassifier(StoredForest):
    """Breiman's forest with scikit-learn's default settings, and classes weighted equally.

    A feature is cut only between its 256 quantiles, so a node counts its rows and need not sort.

    Examples
    --------
    >>> BinnedForestClassifier().fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """

    _finite = True

    def __init__(self, n_estimators: int = 100, random_state: int | None = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow each tree on rows drawn with replacement."""
        rows, y = validate_data(self, X, y, dtype=np.float32)
        self.classes_, labels = encode_classes(y, "The forest")
        cuts = np.array([_cuts(column) for column in rows.T])
        codes = np.array(list(map(np.searchsorted, cuts, rows.T)), np.uint8)
        random, n = np.random.default_rng(self.random_state), len(rows)
        shares, self.trees_ = 1 / np.bincount(labels)[labels], []
        for _ in range(self.n_estimators):
            weights = np.bincount(random.integers(n, size=n), minlength=n) * shares
            left, feature, cut, totals = grow(codes, labels, weights, int(len(cuts) ** 0.5), random)
            tree = {"left": left, "right": left + 1, "feature": feature}
            tree |= {"threshold": cuts[feature, cut], "missing_left": np.ones(len(left), bool)}
            self.trees_.append(tree | {"shares": totals / totals.sum(axis=1, keepdims=True)})
        return self


def _cuts(column: Floats) -> Floats:
    """The values between a column's bins, padded to one length."""
    ranked = np.sort(column).astype(float)
    levels = np.unique(ranked)
    if len(levels) > BINS:
        levels = np.unique(ranked[np.linspace(0, len(ranked) - 1, BINS).astype(int)])
    return np.append((levels[1:] + levels[:-1]) / 2, np.full(BINS - len(levels), np.inf))
