"""Class scores that agree with a classifier's own tie rule."""

import numpy as np
from numpy.typing import NDArray


def shares(support: NDArray[np.float64], winners: NDArray[np.intp]) -> NDArray[np.float64]:
    """Scale each row to sum to 1, with its winner just ahead of any class that ties with it."""
    scores = support / support.sum(axis=1, keepdims=True)
    tied = np.flatnonzero((scores > scores.max(axis=1, keepdims=True) - 1e-10).sum(axis=1) > 1)
    scores[tied, winners[tied]] += 1e-9
    return scores / scores.sum(axis=1, keepdims=True)


def decision(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """scikit-learn's form: a column for each class, but for two the second one's lead."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
