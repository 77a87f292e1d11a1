"""Splits that keep each patient on one side. Everything that splits rows does it here."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.utils import check_random_state

from mammocad.arrays import Ints

Split = tuple[Ints, Ints]


class TooFewPatientsError(ValueError):
    """A class cannot reach every part of a split; ``needed`` patients in it would."""

    needed = 2


def patient_folds(
    cv: Any, y: ArrayLike, groups: ArrayLike | None = None, random_state: Any = None
) -> list[Split]:
    """Train and test rows of each fold.

    Parameters
    ----------
    cv : int, splitter or iterable of splits
        An integer gives stratified folds that each hold every class, grouped by patient if there
        are ``groups``. Anything else is used as in scikit-learn, and refused if it puts a patient
        on both sides or leaves a class out of training.
    y, groups : array-like
        Each row's label and patient. With no ``groups``, rows are independent.
    random_state : int, RandomState or None
        Shuffles the patients; None leaves them in order.

    Examples
    --------
    >>> folds = patient_folds(2, [0, 0, 0, 1, 1, 1], groups=["a", "a", "b", "c", "d", "d"])
    >>> [test.tolist() for train, test in folds]
    [[0, 1, 4, 5], [2, 3]]
    """
    y = np.asarray(y)
    patients = patient_codes(groups, len(y))
    if not isinstance(cv, Integral):
        splits = check_cv(cv, y, classifier=True).split(y, y, groups)
        return _checked(list(splits), y, patients)
    n_folds = int(cv)
    if n_folds < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, got {cv}.")
    counts = _class_counts(y, patients, n_folds, f"{n_folds} folds need")
    if groups is None:
        shuffle = random_state is not None
        return list(StratifiedKFold(cv, shuffle=shuffle, random_state=random_state).split(y, y))
    fold = _deal(counts, np.ones(n_folds), random_state)[patients]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]


def patient_holdout(
    y: ArrayLike, groups: ArrayLike | None = None, test_size: float = 0.25, random_state: Any = 0
) -> Split:
    """One stratified split that holds out ``test_size`` of the rows, as nearly as patients allow.

    Both sides hold every class.

    Examples
    --------
    >>> train, test = patient_holdout([0, 1] * 10, np.arange(20) // 2, test_size=0.3)
    >>> len(train), len(test)
    (14, 6)
    """
    if not 0 < test_size < 1:
        raise ValueError(f"`test_size=` is a share of the rows, between 0 and 1; got {test_size}.")
    y = np.asarray(y)
    patients = patient_codes(groups, len(y))
    counts = _class_counts(y, patients, 2, "A hold-out needs")
    held_out = _deal(counts, np.array([1 - test_size, test_size]), random_state)[patients] == 1
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def patient_codes(groups: ArrayLike | None, n_rows: int) -> Ints:
    """Number the patients from 0, in order of appearance. With no ``groups``, each row is one.

    Examples
    --------
    >>> patient_codes(["P7", "P2", "P7 "], 3).tolist()
    [0, 1, 0]
    """
    if groups is None:
        return np.arange(n_rows)
    import pandas as pd  # slow to import, and a fit without patients does not need it

    ids = np.asarray(groups, dtype=None if hasattr(groups, "dtype") else object)
    if ids.shape != (n_rows,):
        raise ValueError(f"Expected one patient id for each of {n_rows} rows, got {ids.shape}.")
    codes, names = pd.factorize(ids)
    if ids.dtype.kind in "OU":  # 7, "7" and "7 " are one patient, and "" is none
        texts = np.array([str(name).strip() or None for name in names] + [None])
        codes = pd.factorize(texts)[0][codes]
    if (missing := np.flatnonzero(codes < 0)).size:
        raise ValueError(
            f"The patient id is missing in {missing.size} of {n_rows} rows, first at position "
            f"{missing[0]} (from 0). Fill it in, or drop those rows."
        )
    return codes


def _class_counts(y: NDArray[Any], patients: Ints, needed: int, split_needs: str) -> Ints:
    """Rows of each patient in each class, once every class is known to have enough patients."""
    if y.ndim != 1 or len(y) < 2:
        raise ValueError(f"Cannot split {len(y)} sample(s) with labels of shape {y.shape}.")
    classes, labels = np.unique(y, return_inverse=True)
    n_patients = patients.max() + 1
    have = np.bincount(np.unique(patients * len(classes) + labels) % len(classes))
    if have.min() < needed:
        unit = "rows" if n_patients == len(y) else "patients"
        error = TooFewPatientsError(
            f"{split_needs} at least {needed} {unit} in each class, but class "
            f"{classes.tolist()[have.argmin()]!r} has {have.min()}. "
            f"Use {'fewer folds or ' if needed > 2 else ''}more {unit}."
        )
        error.needed = needed
        raise error
    cells = np.bincount(patients * len(classes) + labels, minlength=n_patients * len(classes))
    return cells.reshape(n_patients, -1)


def _deal(counts: Ints, sizes: NDArray[Any], random_state: Any) -> Ints:
    """Give each patient to the part that most lacks her classes, for parts of relative ``sizes``.

    This greedily minimises the sum over parts of |share of each class|^2 / size. Patients with
    equal counts are interchangeable, so each such kind is dealt in one step.
    """
    rng = None if random_state is None else check_random_state(random_state)
    order = np.arange(len(counts)) if rng is None else rng.permutation(len(counts))
    order = order[np.lexsort(counts[order].T)]
    starts = np.flatnonzero(np.diff(counts[order], axis=0, prepend=-1).any(axis=1))
    members = np.split(order, starts[1:])
    shares = counts[order[starts]] / counts.sum(axis=0)
    # Large patients go first, so that small ones can level the parts; but only roughly, or
    # patients who all differ in size would fall the same way under every seed.
    priority = shares.sum(axis=1) * (1 if rng is None else rng.uniform(0.2, 1, len(shares)))
    filled = np.zeros((len(sizes), counts.shape[1]))
    part = np.empty(len(counts), dtype=np.intp)
    for kind in np.argsort(-priority, kind="stable"):
        share, n = shares[kind], len(members[kind])
        # Rounding at random gives a patient who is one of a kind a chance in the smaller part.
        rounding = 0.5 if rng is None else rng.random(len(sizes))
        costs = (filled @ share + (np.arange(n)[:, None] + rounding) * (share @ share)) / sizes
        # Rounded, so that ties fall the same way on every machine.
        cheapest = np.argsort((costs / costs.max()).astype(np.float32), axis=None, kind="stable")
        part[members[kind]] = chosen = cheapest[:n] % len(sizes)
        filled += np.bincount(chosen, minlength=len(sizes))[:, None] * share
    _spread_classes(part, counts, len(sizes))
    return part


def _spread_classes(part: Ints, counts: Ints, n_parts: int) -> None:
    """Move the smallest patient that can be spared into each part that lacks a class."""
    has = counts > 0
    while True:
        present = np.column_stack([np.bincount(part, column, n_parts) for column in has.T])
        if present.all():
            return
        target, label = np.argwhere(present == 0)[0]
        spare = np.flatnonzero(has[:, label] & ~(has & (present[part] == 1)).any(axis=1))
        if not spare.size:
            raise ValueError(
                f"Found no way to put every class in each of {n_parts} parts with patients kept "
                "whole. Use fewer folds, or merge rare classes."
            )
        part[spare[counts[spare].sum(axis=1).argmin()]] = target


def _checked(splits: list[Any], y: NDArray[Any], patients: Ints) -> list[Split]:
    rows = np.arange(len(y))
    folds = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    if not folds:
        raise ValueError("`cv=` gave no splits. A generator can be used only once: pass a list.")
    classes = np.unique(y)
    for train, test in folds:
        if np.isin(patients[test], patients[train]).any():
            raise ValueError(
                "`cv=` puts a patient on both sides of a split. "
                "Pass an integer or a grouped splitter."
            )
        if absent := np.setdiff1d(classes, y[train]).tolist():
            raise ValueError(
                f"`cv=` leaves class {absent[0]!r} out of a training part. "
                "Pass an integer or a stratified splitter."
            )
    return folds
