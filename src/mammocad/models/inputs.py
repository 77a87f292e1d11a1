"""What the estimators make of their input: checked settings, class codes, scales and weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets

from mammocad.arrays import Floats, Ints, check_two_classes
from mammocad.splits import Split

SCORINGS = ("balanced_accuracy", "accuracy")
MAX_CLASSES = 50


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    """Refuse a parameter that is not one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def encode_classes(
    y: ArrayLike, who: str, most: int | None = MAX_CLASSES
) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, from two to ``most`` of them, and each row's place among them."""
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    check_two_classes(classes, who)
    if most and len(classes) > most:
        raise ValueError(
            f"y has {len(classes):,} different labels, and the limit is {most} classes. "
            "Is it an id or a measurement?"
        )
    return classes, labels.astype(np.int64)


def standardiser(X: Floats) -> StandardScaler:
    """A scaler fitted to ``X`` that returns arrays, whatever scikit-learn is set to return."""
    if (largest := np.abs(X).max(axis=0)).max() > 1e150:
        raise ValueError(f"Column {largest.argmax()} has values beyond 1e150. Rescale it.")
    return StandardScaler().set_output(transform="default").fit(X)


def row_shares(labels: Ints, rows: NDArray[np.intp], balanced: bool = True) -> Floats:
    """Weights that sum to 1 over ``rows``, equal by class or by row, and are 0 elsewhere."""
    weights = np.bincount(np.arange(len(labels))[rows], minlength=len(labels)).astype(float)
    if not weights.any():
        raise ValueError("A split has no training rows or no test rows.")
    if balanced:
        weights /= np.maximum(np.bincount(labels, weights), 1)[labels]
    return weights / weights.sum()


def fold_weights(labels: Ints, folds: Sequence[Split], scoring: str) -> tuple[Floats, Floats]:
    """For each fold and row, the training weight and what a mistake adds to the mean error."""
    check_choice("scoring", scoring, SCORINGS)
    if not folds:
        raise ValueError("There are no splits. A generator of splits can be used only once.")
    weights = [row_shares(labels, train) * len(labels[train]) for train, _ in folds]
    costs = [row_shares(labels, test, scoring == "balanced_accuracy") for _, test in folds]
    return np.array(weights), np.array(costs) / len(folds)
