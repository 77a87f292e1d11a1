"""Class scores that agree with a classifier's own tie rule."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mammocad.arrays import Floats, Ints


def shares(support: Floats, winners: Ints) -> Floats:
    """Scale each row to sum to 1, with its winner just ahead of any class that ties with it."""
    scores = support / support.sum(axis=1, keepdims=True)
    tied = np.flatnonzero((scores > scores.max(axis=1, keepdims=True) - 1e-10).sum(axis=1) > 1)
    scores[tied, winners[tied]] += 1e-9
    return scores / scores.sum(axis=1, keepdims=True)


def decision(scores: Floats) -> Floats:
    """scikit-learn's form: a column for each class, but for two the second one's lead."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def top_class(scores: Floats, classes: NDArray[Any]) -> NDArray[Any]:
    """The classes that a ``decision_function`` points to."""
    return classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
