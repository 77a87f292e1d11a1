"""The one evaluation path: repeated, stratified, and grouped by patient at every level."""

import math
import time
import warnings
from collections.abc import Mapping
from functools import partial
from inspect import isclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from mammocad.datasets.vocabulary import positive_class
from mammocad.evaluation.held_out import BASELINE, Evaluation, Outcome, tabulate
from mammocad.evaluation.inspection import choices, class_scores, selected_features
from mammocad.evaluation.labels import checked_labels
from mammocad.evaluation.routing import fit_with_groups, one_spelling
from mammocad.io.model_checks import parts
from mammocad.io.results import table_hash, versions
from mammocad.jobs import run_tasks
from mammocad.splits import (
    Split,
    TooFewPatientsError,
    patient_codes,
    patient_folds,
    patient_holdout,
)


def evaluate(
    estimators: Any,
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    n_splits: int = 5,
    n_repeats: int = 5,
    test_size: float | None = None,
    positive: Any = None,
    random_state: int = 0,
    keep_models: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: str | None = "Fits",
) -> Evaluation:
    """Score classifiers on patients they never saw, all on the same splits.

    Parameters
    ----------
    estimators : estimator or dict of name -> estimator
        Put scaling, imputation and selection inside, as a Pipeline. Inner splits are made by
        patient too (see `fit_with_groups`). Methods that share costly work can be one function
        ``(X, y, groups) -> {name: fitted model}``, which is given training rows only.
    X, y, groups
        Features, labels and patients, matched by position. Without ``groups``, rows are taken as
        independent.
    n_splits, n_repeats : int
        Folds, and how often they are drawn anew.
    test_size : float, optional
        Use ``n_repeats`` hold-outs of this share instead of folds.
    positive : label, optional
        See `positive_class`.
    random_state : int
        Seeds the splits, and every ``random_state`` that an estimator leaves at None.
    keep_models : bool
        Keep each split's fitted models.
    jobs, scheduler
        The number of local processes, or a Dask scheduler's address. By default all cores join in
        if the work is long. The results are the same.
    progress : str or None
        The title of the bar that shows during long work; None shows none.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> result = evaluate(GaussianNB(), *load_wine(return_X_y=True))
    >>> result.scores.set_index("method")["auc"].round(2).to_dict()
    {'GaussianNB': 1.0, 'Majority class': 0.5}
    """
    methods = _named(estimators, random_state)
    X, features = _checked_features(X)
    labels = checked_labels(y, X.shape[0])
    groups = one_spelling(groups)
    patients = patient_codes(groups, len(labels))
    positive = positive_class(labels, positive)
    folds = outer_splits(labels, groups, n_splits, n_repeats, test_size, random_state)

    tasks = [(name, method, fold) for fold in folds for name, method in methods.items()]
    run = partial(
        _fit_and_test, X, labels, groups, features, keep_models, test_size or 1 / n_splits
    )
    outcomes: dict[str, list[Outcome]] = {}
    warned: dict[tuple[str, type[Warning]], None] = {}
    for found, said in run_tasks(
        partial(_with_warnings, run), tasks, jobs=jobs, scheduler=scheduler, progress=progress
    ):
        warned |= dict.fromkeys(said)
        for name, outcome in found.items():
            outcomes.setdefault(name, []).append(outcome)
    for text, category in warned:
        warnings.warn(text, category, stacklevel=2)
    if BASELINE in outcomes or any(len(found) != len(folds) for found in outcomes.values()):
        raise ValueError(f"Each method needs a name of its own, other than {BASELINE!r}.")

    record = {
        "versions": versions(),
        "methods": {name: _describe(method) for name, method in methods.items()},
        "n_splits": n_splits if test_size is None else 1,
        "n_repeats": n_repeats,
        "test_size": test_size,
        "random_state": random_state,
        "positive": positive,
        "grouped": groups is not None,
        "n_rows": len(labels),
        "n_patients": int(patients.max()) + 1,
        "hashes": {
            "X": table_hash(np.r_[X.data, X.indices, X.indptr] if issparse(X) else X),
            "y": table_hash(labels),
            "groups": None if groups is None else table_hash(groups),
        },
    }
    return tabulate(outcomes, folds, labels, groups, features, record)


def outer_splits(
    y: ArrayLike,
    groups: ArrayLike | None,
    n_splits: int = 5,
    n_repeats: int = 5,
    test_size: float | None = None,
    random_state: int = 0,
) -> list[Split]:
    """The splits that `evaluate` uses with these settings."""
    if n_repeats < 1:
        raise ValueError(f"`n_repeats=` must be at least 1, got {n_repeats}.")
    seeds = np.random.SeedSequence(random_state).generate_state(n_repeats).tolist()
    if test_size is not None:
        return [patient_holdout(y, groups, test_size, seed) for seed in seeds]
    return [fold for seed in seeds for fold in patient_folds(n_splits, y, groups, seed)]


def _checked_features(X: Any) -> tuple[Any, list[str]]:
    """``X`` in a form whose rows can be taken, and its column names."""
    if isinstance(X, pd.DataFrame):
        return X, [str(name) for name in X.columns]
    X = X.tocsr() if issparse(X) else np.asarray(X)
    if X.ndim != 2:
        raise ValueError(f"X must be a table of rows by features, got shape {X.shape}.")
    return X, [f"x{column}" for column in range(X.shape[1])]


def _named(estimators: Any, seed: int) -> dict[str, Any]:
    if not isinstance(estimators, Mapping):
        estimators = {type(_last_step(estimators)).__name__: estimators}
    usable = [(hasattr(m, "fit") or callable(m)) and not isclass(m) for m in estimators.values()]
    if not usable or not all(usable):
        raise ValueError("Pass an estimator, or a dict of names and estimators.")
    return {name: seeded(m, seed) if hasattr(m, "fit") else m for name, m in estimators.items()}


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every ``random_state`` left at None is ``seed``."""
    if any(isinstance(p, FrozenEstimator) and hasattr(p, "classes_") for p in parts(estimator)):
        raise ValueError(
            "Each method is fitted anew on every split, which a FrozenEstimator forbids. To score "
            "a fitted model on new patients, call mammocad.validate(model, table)."
        )
    settings = estimator.get_params()
    unseeded = [k for k in settings if k.split("__")[-1] == "random_state" and settings[k] is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def _describe(method: Any) -> dict[str, str] | str:
    """Every setting; an estimator's repr leaves out defaults and is cut short."""
    if not hasattr(method, "fit"):
        function = getattr(method, "func", method)
        return f"{getattr(function, '__name__', function)} {getattr(method, 'keywords', '')}"
    settings = {"class": method, **method.get_params()}
    return {
        key: type(value).__name__ if hasattr(value, "fit") else repr(value)
        for key, value in settings.items()
        if key.split("__")[-1] != "steps"
    }


def _with_warnings(run: Any, task: Any) -> tuple[Any, list[tuple[str, type[Warning]]]]:
    """A worker's warnings would be lost, so they travel back with its result."""
    with warnings.catch_warnings(record=True) as caught:
        return run(task), [(str(warning.message), warning.category) for warning in caught]


def _fit_and_test(
    X: Any,
    y: NDArray[Any],
    groups: NDArray[Any] | None,
    features: list[str],
    keep_models: bool,
    held_out: float,
    task: tuple[str, Any, Split],
) -> dict[str, Outcome]:
    name, method, (train, test) = task
    rows = X.iloc if isinstance(X, pd.DataFrame) else X
    training = rows[train], y[train], None if groups is None else groups[train]
    unseen = rows[test]
    start = time.perf_counter()
    try:
        is_estimator = hasattr(method, "fit")
        models = {name: fit_with_groups(method, *training)} if is_estimator else method(*training)
    except TooFewPatientsError as error:
        needed = math.ceil(error.needed / (1 - held_out) - 1e-9)
        raise TooFewPatientsError(
            f"{name} splits each training part again, so it needs about {needed} "
            f"{'rows' if groups is None else 'patients'} in each class. In one such part: {error}"
        ) from None
    seconds = time.perf_counter() - start
    classes, outcomes = np.unique(y), {}
    for name, model in models.items():
        if not np.array_equal(getattr(model, "classes_", []), classes):
            raise ValueError(f"{name} is not a classifier: its classes_ are not the sorted labels.")
        scores = class_scores(model, unseen)
        if scores.shape != (len(test), len(classes)) or np.isnan(scores).any():
            raise ValueError(f"{name} did not give each row a number as its score for each class.")
        selected = selected_features(model, features)
        notes = {"fit_seconds": seconds, **choices(model)}
        notes |= {} if selected is None else {"n_features": len(selected)}
        predicted = np.searchsorted(classes, model.predict(unseen))
        outcomes[name] = Outcome(predicted, scores, notes, selected, model if keep_models else None)
    return outcomes
