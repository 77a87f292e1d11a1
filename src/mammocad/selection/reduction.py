"""Cutting a large table down to what a wrapper search can afford."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.feature_selection import f_classif
from sklearn.utils import check_random_state

from mammocad.arrays import Floats, Ints
from mammocad.splits import Split, patient_codes, patient_folds


def strongest_columns(X: Floats, labels: Ints, count: int | None) -> Ints:
    """The ``count`` columns whose variance the classes explain most, in the table's order."""
    if count is None or X.shape[1] <= count:
        return np.arange(X.shape[1])
    with warnings.catch_warnings(action="ignore"):  # of constant columns and perfect ones
        strength = np.abs(f_classif(X - X[0], labels)[0])  # rounding can flip a perfect one's sign
    return np.sort(np.argsort(-strength, kind="stable")[:count])  # constant ones, NaN, come last


def sample_patients(
    labels: Ints,
    groups: ArrayLike | None,
    max_rows: int | None,
    cv: Any = 10,
    random_state: Any = None,
) -> Ints:
    """The rows of a stratified sample of patients, about ``max_rows`` of them.

    A rare class keeps two patients for each fold of ``cv``, if it has them. Patients stay whole
    unless even these few have twice ``max_rows`` rows: then each gives a share of hers.
    """
    n = len(labels)
    if max_rows is None or n <= max_rows:
        return np.arange(n)
    random = check_random_state(0 if random_state is None else random_state)
    patients = patient_codes(groups, n)
    patients = random.permutation(patients.max() + 1)[patients]
    fewest = 2 * (int(cv) if isinstance(cv, Integral) else 10)

    # A patient's turn is how far down her class she stands, so all classes fill at one pace.
    turn = np.ones(patients.max() + 1)
    for label in np.unique(labels):
        members = np.unique(patients[labels == label])
        place = np.arange(len(members))
        turn[members] = np.minimum(turn[members], np.where(place < fewest, 0, place / len(members)))
    queue = np.argsort(turn, kind="stable")
    taken = queue[(np.cumsum(np.bincount(patients)[queue]) <= max_rows) | (turn[queue] == 0)]
    rows = np.flatnonzero(np.isin(patients, taken))
    if len(rows) > 2 * max_rows:
        rows = random.permutation(rows)
        same = pd.Series(rows).groupby([patients[rows], labels[rows]])
        rows = np.sort(rows[same.cumcount() < same.transform("size") * max_rows / len(rows)])
    return rows


def folds_within(
    rows: Ints, cv: Any, y: ArrayLike, groups: ArrayLike | None, random_state: Any
) -> list[Split]:
    """The folds of ``cv`` for a sample of the rows, as positions in that sample."""
    y = np.asarray(y)
    if isinstance(cv, Integral) or len(rows) == len(y):
        groups = None if groups is None else patient_codes(groups, len(y))[rows]
        return patient_folds(cv, y[rows], groups, random_state)
    # The user's own splits may name rows of the whole table.
    folds = [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
        for train, test in patient_folds(cv, y, groups)
    ]
    return [(train, test) for train, test in folds if len(train) and len(test)]
