"""Scoring a detector: masses found against false marks, with intervals that respect patients.

Two tables describe a run. ``films`` has ``image``, ``patient``, ``label`` (``mass``, ``normal`` or
``other``) and ``masses``, the number that were marked on it. ``marks`` has ``image``, ``score``
and ``mass``: which mass of its film the mark has found, from 0, or -1; `judge_marks` adds it.

A mark that finds no mass is false. ``false_on`` says on which films such marks are counted: ``all``
that are normal or have a marked mass, only the ``normal`` ones, or only those with a ``lesion``.
They are never counted on the other films, where a mark may lie on a finding that has no place.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from mammocad.arrays import Floats, Ints
from mammocad.evaluation.intervals import resamples
from mammocad.evaluation.measures import check_choice, wilson
from mammocad.splits import patient_codes


class _Ranked(NamedTuple):
    """Scores from high to low, and the row of ``films`` that each belongs to."""

    score: Floats
    film: Ints


def froc_curve(marks: pd.DataFrame, films: pd.DataFrame, false_on: str = "all") -> pd.DataFrame:
    """The share of masses found and the false marks per film, as the threshold falls.

    Examples
    --------
    >>> films = pd.DataFrame({"image": ["a", "b"], "label": ["mass", "normal"], "masses": [2, 0]})
    >>> marks = pd.DataFrame({"image": list("aba"), "score": [0.9, 0.5, 0.2], "mass": [0, -1, 1]})
    >>> froc_curve(marks, films)
       threshold  false_marks  sensitivity
    0        0.9          0.0          0.5
    1        0.5          0.5          0.5
    2        0.2          0.5          1.0
    """
    found, false, counted = _outcomes(marks, films, false_on)
    thresholds = np.unique(np.r_[found.score, false.score])[::-1]
    n_found, n_false = (np.searchsorted(-r.score, -thresholds, "right") for r in (found, false))
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "false_marks": n_false / counted.sum(),
            "sensitivity": n_found / films["masses"].sum(),
        }
    )


def film_scores(marks: pd.DataFrame, films: pd.DataFrame) -> pd.Series:
    """For each row of ``films``, the score of its best mark, or 0 if it has none.

    If some mark scores 0 or less, a film with none scores 1 below the lowest mark.

    Examples
    --------
    >>> marks = pd.DataFrame({"image": ["a", "a"], "score": [0.2, 0.7]})
    >>> film_scores(marks, pd.DataFrame({"image": ["a", "b"]})).tolist()
    [0.7, 0.0]
    """
    best, lowest = marks.groupby("image")["score"].max(), marks["score"].min()
    return films["image"].map(best).fillna(lowest - 1 if lowest <= 0 else 0.0).rename("score")


def detection_scores(
    marks: pd.DataFrame,
    films: pd.DataFrame,
    rates: Sequence[float] = (1, 4),
    n_resamples: int = 1000,
    random_state: int | None = 0,
    *,
    false_on: str = "all",
    minus: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Sensitivity at given rates of false marks, and the films' AUCs, with 95% intervals.

    The intervals are percentiles over resampled patients; each resample sets its own thresholds.
    A sensitivity is the best that any threshold gives within the rate, with no interpolation.
    Given another detector's marks as ``minus``, each row is the paired difference between the two
    detectors, and gains a two-sided ``p_value``.

    Returns
    -------
    DataFrame
        ``measure``, ``value``, ``low``, ``high``. The measures are ``sensitivity_at_<rate>`` and,
        if there are normal films, ``auc_mass`` and ``auc_abnormal`` (mass or other, if any).

    Examples
    --------
    >>> films = pd.DataFrame({"image": ["a", "b"], "label": ["mass", "normal"], "masses": [2, 0]})
    >>> marks = pd.DataFrame({"image": list("aba"), "score": [0.9, 0.5, 0.2], "mass": [0, -1, 1]})
    >>> detection_scores(marks, films.assign(patient=[1, 2]), rates=[0.2, 1])[["measure", "value"]]
                  measure  value
    0  sensitivity_at_0.2    0.5
    1    sensitivity_at_1    1.0
    2            auc_mass    1.0
    """
    if not len(rates) or not all(0 <= rate < np.inf for rate in rates):
        raise ValueError(f"`rates=` are false marks a film, each 0 or more; got {list(rates)}.")
    ours = _measurer(marks, films, rates, false_on)
    theirs = None if minus is None else _measurer(minus, films, rates, false_on)
    patients = patient_codes(films["patient"], len(films))
    samples = chain([np.ones_like(patients)], resamples(patients, n_resamples, random_state))
    with np.errstate(invalid="ignore", divide="ignore"):  # a resample may lack a kind of film
        found = pd.DataFrame(
            ours(copies) if theirs is None else _less(ours(copies), theirs(copies))
            for copies in samples
        )
    draws = found[1:]
    table = {"value": found.iloc[0], "low": draws.quantile(0.025), "high": draws.quantile(0.975)}
    if theirs is None:  # with no error, resampling shows no spread: count the patients instead
        n = len(np.unique(patients[films["masses"] > 0]))
        table["low"] = table["low"].mask(table["low"] > 1 - 1e-12, wilson(1, 0, n)[0])
        table["high"] = table["high"].mask(table["high"] == 0, wilson(0, 0, n)[1])
    else:
        rarer = np.minimum((draws <= 1e-12).sum(), (draws >= -1e-12).sum())
        table["p_value"] = (2 * (rarer + 1) / (draws.count() + 1)).clip(upper=1)
    return pd.DataFrame(table).rename_axis("measure").reset_index()


def counted_films(films: pd.DataFrame, false_on: str) -> pd.Series:
    """Whether false marks are counted on each film."""
    normal, lesion = films["label"] == "normal", films["masses"] > 0
    choices = {"all": normal | lesion, "normal": normal, "lesion": lesion}
    if not choices[check_choice("false_on", false_on, choices)].any():
        raise ValueError("No film is normal. Count false marks on all, with `false_on='all'`.")
    return choices[false_on]


def _less(one: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    return {name: one[name] - other[name] for name in one}


def _measurer(
    marks: pd.DataFrame, films: pd.DataFrame, rates: Sequence[float], false_on: str
) -> Callable[[Ints], dict[str, float]]:
    """A function from the number of copies of each film to the measures of that sample."""
    found, false, counted = _outcomes(marks, films, false_on)
    masses, label = films["masses"].to_numpy(), films["label"].to_numpy()
    normal = label == "normal"
    contrasts = {"auc_mass": label == "mass"} if normal.any() else {}
    if normal.any() and (label == "other").any():
        contrasts["auc_abnormal"] = ~normal
    level = np.unique(film_scores(marks, films), return_inverse=True)[1]
    ahead = np.searchsorted(-false.score, -found.score, "right")  # false marks at least as high

    def measure(copies: Ints) -> dict[str, float]:
        n_films = copies @ counted
        cost = np.r_[0, np.cumsum(copies[false.film])][ahead] / n_films
        hits, total = copies[found.film], copies @ masses if n_films else np.nan
        shares = {f"sensitivity_at_{rate:g}": hits @ (cost <= rate) / total for rate in rates}
        negatives = np.bincount(level, copies * normal)
        beaten = ((np.cumsum(negatives) - negatives / 2) / negatives.sum())[level]
        return shares | {
            name: (copies * p) @ beaten / (copies @ p) for name, p in contrasts.items()
        }

    return measure


def _outcomes(
    marks: pd.DataFrame, films: pd.DataFrame, false_on: str
) -> tuple[_Ranked, _Ranked, Floats]:
    """The best mark on each mass, the false marks, and 1 for films where false marks count."""
    if films["image"].duplicated().any():
        raise ValueError("films must have one row for each image.")
    if not films["masses"].sum():
        raise ValueError("No film has a marked mass, so there is nothing to find.")
    marks = marks.sort_values("score", ascending=False, kind="stable")
    film = pd.Index(films["image"]).get_indexer(marks["image"])
    if (film < 0).any():
        raise ValueError(f"films lacks {marks['image'].iloc[film.argmin()]!r}, which has marks.")
    counted = counted_films(films, false_on).to_numpy()
    hit, score = marks["mass"].to_numpy() >= 0, marks["score"].to_numpy(float)
    first = hit & ~marks.duplicated(["image", "mass"]).to_numpy()
    found, false = (_Ranked(score[rows], film[rows]) for rows in (first, ~hit & counted[film]))
    return found, false, counted.astype(float)
