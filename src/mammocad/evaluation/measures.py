"""Scores of held-out predictions, with intervals that respect patients.

Every measure is a mean over rows, or an average of such means: AUC is the mean share of the other
class that a row outranks. So each row has an influence on its split's score, a patient's influence
is the sum over her rows, and the variance is the sum of the squares of those.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from mammocad.arrays import Floats, Ints

MEASURES = ("balanced_accuracy", "sensitivity", "specificity", "auc")

# Both are set by simulation; benchmarks/interval_coverage.py checks them on other studies.
_STABLE_MARGIN = 1.1
_TYPICAL_INSTABILITY = 0.3


class HeldOut(NamedTuple):
    """One method's test rows from all splits. Splits, patients and classes count from 0."""

    split: Ints
    patient: Ints
    truth: Ints
    predicted: Ints
    scores: Floats


class Measure(NamedTuple):
    per_split: Floats
    influence: Floats
    rows: NDArray[np.bool_]  # those that it depends on


def measure_of(name: str, held: HeldOut, positives: Sequence[int]) -> Measure:
    """One of ``MEASURES``. All but the first take each of ``positives`` against the rest."""
    split, truth, predicted = held.split, held.truth, held.predicted
    if name == "auc":
        return average([auc_measure(held.scores[:, c], truth == c, split) for c in positives])
    if name == "specificity":
        return average([mean_measure(predicted != c, truth != c, split) for c in positives])
    classes = positives if name == "sensitivity" else range(truth.max() + 1)
    return average([mean_measure(predicted == c, truth == c, split) for c in classes])


def intervals(
    measures: dict[str, Measure], held: HeldOut, share: float
) -> dict[str, tuple[float, float]]:
    """Each measure's 95% interval.

    ``share`` is the variance of the mean over splits, relative to that of one split.
    """
    stride = held.patient.max() + 1
    visits, visit = np.unique(held.split * stride + held.patient, return_inverse=True)
    found = {}
    for name, measure in measures.items():
        influence = np.bincount(visit, measure.influence).astype(float)
        variance = float(np.sum(influence**2)) / len(measure.per_split) * share
        variance *= _overlap_factor(influence, visits % stride)
        n_patients = int(np.count_nonzero(np.bincount(held.patient[measure.rows])))
        found[name] = wilson(float(measure.per_split.mean()), variance, n_patients)
    return found


def _overlap_factor(influence: Floats, patient: Ints) -> float:
    """How much wider the truth is than if test patients were independent.

    Each test patient also trains the other folds' models, which ties the folds' errors together.
    The effect grows with the part of a patient's result that changes when the split is redrawn.
    """
    times = np.bincount(patient)[patient]
    again = times > 1
    instability = _TYPICAL_INSTABILITY
    if again.mean() > 0.5 and influence[again].any():
        change = (influence - np.bincount(patient, influence)[patient] / times)[again]
        unbiased = times[again] / (times[again] - 1)
        instability = np.sum(change**2 * unbiased) / np.sum(influence[again] ** 2)
    return float(_STABLE_MARGIN + instability * (1 + np.mean(1 / times)))


def wilson(p: float, variance: float, n_patients: int) -> tuple[float, float]:
    """Wilson's interval, for as many independent rows as would give this variance."""
    if variance < 1e-20 and 0 < p < 1:  # a constant answer
        return p, p
    # With no error, or nothing right, the spread says nothing: count the patients instead.
    n = p * (1 - p) / variance if variance >= 1e-20 else n_patients
    t = stdtrit(max(n_patients - 1, 1), 0.975)
    centre = (p + t**2 / (2 * n)) / (1 + t**2 / n)
    half = t * np.sqrt(p * (1 - p) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
    return float(np.clip(centre - half, 0, p)), float(np.clip(centre + half, p, 1))


def mean_measure(values: NDArray, among: NDArray[np.bool_], split: Ints) -> Measure:
    """The mean of ``values`` over the rows ``among``, within each split."""
    sizes = np.bincount(split, among)
    means = np.bincount(split, values * among) / sizes
    return Measure(means, among * (values - means.mean()) / sizes[split], among)


def auc_measure(scores: Floats, positive: NDArray[np.bool_], split: Ints) -> Measure:
    """DeLong's placements, within each split: scores of different models are never compared."""
    side = 2 * split + positive
    column = pd.Series(scores)
    outranked = column.groupby(split).rank().to_numpy() - column.groupby(side).rank().to_numpy()
    outranked /= np.bincount(side)[side ^ 1]
    positives, negatives = (
        mean_measure(outranked, positive, split),
        mean_measure(1 - outranked, ~positive, split),
    )
    everyone = np.ones_like(positive)
    return Measure(positives.per_split, positives.influence + negatives.influence, everyone)


def average(parts: list[Measure]) -> Measure:
    """The mean of several measures of the same rows."""
    per_split, influence, rows = zip(*parts, strict=True)
    return Measure(np.mean(per_split, axis=0), np.mean(influence, axis=0), np.any(rows, axis=0))


def checked_measure(name: str) -> str:
    """``name``, if it is one of ``MEASURES``."""
    return check_choice("measure", name, MEASURES)


def check_choice(parameter: str, value: str, choices: Collection[str]) -> str:
    """``value``, if it is one of ``choices``."""
    if value not in choices:
        raise ValueError(
            f"Unknown {parameter} {value!r}. `{parameter}=` takes {', '.join(choices)}."
        )
    return value
