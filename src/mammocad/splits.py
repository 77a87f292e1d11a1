"""Splits that keep each patient on one side. Everything that splits rows does it here."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


def patient_folds(
    cv: Any, y: ArrayLike, groups: ArrayLike | None = None, random_state: Any = None
) -> list[Split]:
    """Train and test rows of each fold.

    An integer ``cv`` gives stratified folds, grouped by patient if there are ``groups`` and
    shuffled if there is a ``random_state``. A splitter or an iterable of splits is used as in
    scikit-learn, and refused if it puts a patient on both sides.
    """
    y = np.asarray(y)
    groups = None if groups is None else np.asarray(groups)
    if isinstance(cv, Integral):
        _require_patients(int(cv), y, groups)
        splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = splitter(cv, shuffle=random_state is not None, random_state=random_state)
    folds = [
        (np.asarray(train), np.asarray(test)) for train, test in check_cv(cv).split(y, y, groups)
    ]
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in folds):
        raise ValueError(
            "cv puts a patient on both sides of a split. Pass an integer or a grouped splitter."
        )
    return folds


def patient_holdout(
    y: ArrayLike, groups: ArrayLike | None = None, test_size: float = 0.25, random_state: Any = 0
) -> Split:
    """One stratified split that holds out about ``test_size`` of the rows, patients whole."""
    return patient_folds(max(2, round(1 / test_size)), y, groups, random_state)[0]


def _require_patients(n_folds: int, y: NDArray[Any], groups: NDArray[Any] | None) -> None:
    unit = "rows" if groups is None else "patients"
    for label in np.unique(y).tolist():
        count = np.sum(y == label) if groups is None else len(np.unique(groups[y == label]))
        if count < n_folds:
            raise ValueError(
                f"{n_folds} folds need at least {n_folds} {unit} in each class, "
                f"but class {label!r} has {count}. Use fewer folds or more {unit}."
            )
