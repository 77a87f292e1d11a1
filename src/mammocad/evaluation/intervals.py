"""Measures of fixed scores on new patients, with 95% intervals that take the patient as the unit.

As in `measures`, each row has an influence on a measure, and the influences of one patient's rows
are summed before they are squared. Nothing was fitted to these rows, so no margin is added.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri, stdtrit
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from mammocad.arrays import Floats, Ints
from mammocad.evaluation.measures import Measure, auc_measure, average, mean_measure, wilson
from mammocad.evaluation.routing import one_spelling
from mammocad.splits import patient_codes

Interval = tuple[float, float, float]
COLUMNS = ["value", "low", "high"]
UNDEFINED = (np.nan, np.nan, np.nan)
_SUREST = 1e-6  # a probability of 0 or 1 has no log-odds


def score_intervals(
    truth: ArrayLike,
    scores: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    threshold: float | None = None,
    probability: ArrayLike | None = None,
) -> pd.DataFrame:
    """The measures of a validation, each with its 95% interval by patient.

    Parameters
    ----------
    truth, scores, groups : array-like
        For each row, whether it is positive, a score that rises with that, and its patient.
        Without ``groups``, rows are taken as independent.
    threshold : float, optional
        Rows that score at least this are called positive. It adds ``sensitivity``,
        ``specificity``, ``balanced_accuracy``, and the predictive values ``ppv`` and ``npv``.
    probability : array-like, optional
        Each row's chance of being positive. It adds ``brier``, ``calibration_slope`` and
        ``calibration_intercept``.

    Returns
    -------
    DataFrame
        ``value``, ``low`` and ``high``, indexed by ``measure``; ``auc`` comes first. A measure that
        these rows cannot give, such as the AUC of one class, is NaN.

    Examples
    --------
    >>> score_intervals([0, 0, 1, 1], [1, 3, 2, 4], threshold=2).value[:3].to_dict()
    {'auc': 0.75, 'sensitivity': 1.0, 'specificity': 0.5}
    """
    truth, scores = _checked(truth, scores)
    patients, split = _one_split(groups, truth)
    found = {"auc": UNDEFINED}
    if truth.any() and not truth.all():
        auc = auc_measure(scores, truth, split)
        variance = _auc_variance(auc.influence, truth, patients)
        fewest = min(len(np.unique(patients[side])) for side in (truth, ~truth))
        found["auc"] = _bounded(auc.per_split[0], variance, fewest)
    if threshold is not None:
        called = scores >= threshold
        among = {"sensitivity": truth, "specificity": ~truth, "ppv": called, "npv": ~called}
        parts = {k: mean_measure(called == truth, r, split) for k, r in among.items() if r.any()}
        if truth.any() and not truth.all():
            parts["balanced_accuracy"] = average([parts["sensitivity"], parts["specificity"]])
        for name in ("sensitivity", "specificity", "balanced_accuracy", "ppv", "npv"):
            found[name] = _share(parts[name], patients) if name in parts else UNDEFINED
    if probability is not None:
        found |= _calibration(*_checked(truth, probability), patients)
    return pd.DataFrame(found.values(), pd.Index(list(found), name="measure"), COLUMNS)


def compare_auc(
    truth: ArrayLike, first: ArrayLike, second: ArrayLike, groups: ArrayLike | None = None
) -> pd.Series:
    """The AUC of ``first`` minus that of ``second`` on the same rows, tested by patient.

    This is Obuchowski's (1997) test; with one row a patient it is DeLong's.

    Returns
    -------
    Series
        The difference as ``value``, its 95% interval ``low`` and ``high``, and the two-sided
        ``p_value``.

    Examples
    --------
    >>> truth = [0, 0, 0, 1, 1, 1]
    >>> compare_auc(truth, [1, 2, 3, 4, 5, 6], [1, 5, 3, 4, 2, 6]).round(2).to_dict()
    {'value': 0.33, 'low': -0.2, 'high': 0.87, 'p_value': 0.22}
    """
    (truth, first), (_, second) = _checked(truth, first), _checked(truth, second)
    if truth.all() or not truth.any():
        raise ValueError("An AUC needs both positive and negative rows.")
    patients, split = _one_split(groups, truth)
    one, other = auc_measure(first, truth, split), auc_measure(second, truth, split)
    gap = one.per_split[0] - other.per_split[0]
    error = np.sqrt(_auc_variance(one.influence - other.influence, truth, patients))
    half, p_value = ndtri(0.975) * error, 2 * ndtr(-abs(gap) / np.maximum(error, 1e-300))
    return pd.Series([gap, gap - half, gap + half, p_value], [*COLUMNS, "p_value"])


def calibration_bins(
    truth: ArrayLike, probability: ArrayLike, groups: ArrayLike | None = None, n_bins: int = 10
) -> pd.DataFrame:
    """Bins of about equal size: their ``rows``, mean ``probability``, and share that is positive.

    Examples
    --------
    >>> calibration_bins([0, 0, 0, 1], [0.1, 0.2, 0.6, 0.8], n_bins=2).value.tolist()
    [0.0, 0.5]
    """
    truth, probability = _checked(truth, probability)
    patients, split = _one_split(groups, truth)
    edges = np.quantile(probability, np.linspace(0, 1, n_bins + 1)[1:-1])
    place = np.searchsorted(edges, probability)
    bins = [
        (rows.sum(), probability[rows].mean(), *_share(mean_measure(truth, rows, split), patients))
        for rows in (place == k for k in np.unique(place))
    ]
    return pd.DataFrame(bins, columns=["rows", "probability", *COLUMNS])


def bootstrap_interval(
    statistic: Callable[[Ints], float],
    groups: ArrayLike,
    n_resamples: int = 1000,
    random_state: Any = 0,
) -> pd.Series:
    """Any statistic of rows as ``value``, with ``low`` and ``high`` from resampled patients.

    ``statistic`` is given the positions of the rows in a resample, and may return NaN for one
    that it cannot measure. The interval runs from the 2.5th to the 97.5th percentile.

    Examples
    --------
    >>> dice = np.array([0.9, 0.8, 0.5, 0.6])
    >>> bootstrap_interval(lambda rows: dice[rows].mean(), list("aabb")).round(2).tolist()
    [0.7, 0.55, 0.85]
    """
    patients = patient_codes(one_spelling(groups), np.shape(groups)[0])
    rows, draws = np.arange(len(patients)), resamples(patients, n_resamples, random_state)
    values = [statistic(np.repeat(rows, copies)) for copies in draws]
    return pd.Series([statistic(rows), *np.nanpercentile(values, [2.5, 97.5])], COLUMNS)


def resamples(patients: Ints, n_resamples: int, random_state: Any) -> Iterator[Ints]:
    """How often each row occurs in each bootstrap sample of the patients, who count from 0."""
    n, random = patients.max() + 1, check_random_state(random_state)
    for _ in range(n_resamples):
        yield np.bincount(random.randint(n, size=n), minlength=n)[patients]


def _one_split(groups: ArrayLike | None, truth: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Each row's patient, and its split as `measures` takes it: here all are in one."""
    return patient_codes(one_spelling(groups), len(truth)), np.zeros(len(truth), np.int64)


def _checked(truth: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.bool_], Floats]:
    truth, scores = np.asarray(truth), np.asarray(scores, dtype=float)
    if truth.ndim != 1 or truth.shape != scores.shape or not truth.size:
        raise ValueError(f"Expected a score for each row, got {scores.shape} for {truth.shape}.")
    if not set(pd.unique(truth)) <= {0, 1}:
        raise ValueError("truth must be true or false in each row, such as labels == 'malignant'.")
    if missing := np.isnan(scores).sum():
        raise ValueError(f"The score is missing in {missing} of {len(scores)} rows.")
    return truth.astype(bool), scores


def _variance(influence: Floats, patients: Ints) -> float:
    """Of a measure to which these rows contribute; NaN if they are all one patient's."""
    n = np.count_nonzero(np.bincount(patients))
    return float(np.sum(np.bincount(patients, influence) ** 2) * n / (n - 1)) if n > 1 else np.nan


def _auc_variance(influence: Floats, truth: NDArray[np.bool_], patients: Ints) -> float:
    """Obuchowski's: that of each class, and twice their covariance in patients who have both."""
    sums = [np.bincount(patients, influence * side) for side in (truth, ~truth)]
    shared = sums[0] @ sums[1] * len(sums[0]) / max(len(sums[0]) - 1, 1)
    apart = sum(_variance(influence[side], patients[side]) for side in (truth, ~truth))
    return float(np.maximum(apart + 2 * shared, 0))


def _bounded(value: float, variance: float, n_patients: int) -> Interval:
    return (value, *wilson(value, variance, n_patients)) if n_patients > 1 else (value, 0, 1)


def _share(measure: Measure, patients: Ints) -> Interval:
    counted = patients[measure.rows]
    variance = _variance(measure.influence[measure.rows], counted)
    return _bounded(measure.per_split[0], variance, len(np.unique(counted)))


def _calibration(truth: NDArray[np.bool_], chance: Floats, patients: Ints) -> dict[str, Interval]:
    """The slope and intercept are those of a logistic regression of the truth on the log-odds."""
    if chance.min() < 0 or chance.max() > 1:
        raise ValueError("A probability must lie from 0 to 1.")
    everyone = np.ones_like(truth)
    brier = _share(mean_measure((chance - truth) ** 2, everyone, 0 * patients), patients)
    odds = logit(chance.clip(_SUREST, 1 - _SUREST))
    slope = intercept = UNDEFINED
    if truth.any() and not truth.all():
        shift = brentq(lambda shift: np.sum(expit(odds + shift) - truth), -50, 50)
        intercept = _coefficient(shift, everyone[:, None], expit(odds + shift), truth, patients)
        ill, well = odds[truth], odds[~truth]
        if ill.min() < well.max() and well.min() < ill.max():  # or the slope is infinite
            line = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
            fitted = line.fit(odds[:, None], truth).predict_proba(odds[:, None])[:, 1]
            slope = _coefficient(line.coef_[0, 0], np.c_[odds, everyone], fitted, truth, patients)
    return {"brier": brier, "calibration_slope": slope, "calibration_intercept": intercept}


def _coefficient(
    value: float, design: NDArray[Any], fitted: Floats, truth: NDArray[np.bool_], patients: Ints
) -> Interval:
    """The sandwich interval of the first coefficient of a logistic regression."""
    information = design.T @ (design * (fitted * (1 - fitted))[:, None])
    influence = design @ np.linalg.pinv(information)[0] * (truth - fitted)
    half = stdtrit(patients.max(), 0.975) * np.sqrt(_variance(influence, patients))
    return value, value - half, value + half
