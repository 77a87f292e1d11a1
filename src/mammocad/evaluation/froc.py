"""Scoring a detector: masses found against false marks, with intervals that respect patients.

Two tables describe a run. ``films`` has ``image``, ``patient``, ``label`` (``mass``, ``normal`` or
``other``) and ``masses``, the number that were marked on it. ``marks`` has ``image``, ``score``
and ``mass``: which mass of its film the mark lies in, from 0, or -1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from mammocad.arrays import Floats
from mammocad.splits import patient_codes


class _Ranked(NamedTuple):
    """Scores from high to low, and the row of ``films`` that each belongs to."""

    score: Floats
    film: NDArray[np.intp]


def froc_curve(marks: pd.DataFrame, films: pd.DataFrame) -> pd.DataFrame:
    """The share of masses found and the false marks per film, as the threshold falls.

    False marks are counted on normal films or, if there are none, on the films with masses.

    Examples
    --------
    >>> films = pd.DataFrame({"image": ["a", "b"], "label": ["mass", "normal"], "masses": [2, 0]})
    >>> marks = pd.DataFrame({"image": list("aba"), "score": [0.9, 0.5, 0.2], "mass": [0, -1, 1]})
    >>> froc_curve(marks, films)
       threshold  false_marks  sensitivity
    0        0.9          0.0          0.5
    1        0.5          1.0          0.5
    2        0.2          1.0          1.0
    """
    found, false, counted = _outcomes(marks, films)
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

    Examples
    --------
    >>> marks = pd.DataFrame({"image": ["a", "a"], "score": [0.2, 0.7]})
    >>> film_scores(marks, pd.DataFrame({"image": ["a", "b"]})).tolist()
    [0.7, 0.0]
    """
    return films["image"].map(marks.groupby("image")["score"].max()).fillna(0.0).rename("score")


def detection_scores(
    marks: pd.DataFrame,
    films: pd.DataFrame,
    rates: Sequence[float] = (1, 4),
    n_resamples: int = 1000,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Sensitivity at given rates of false marks, and the films' AUCs, with 95% intervals.

    The intervals are percentiles over resampled patients; each resample sets its own thresholds.
    A sensitivity is the best that any threshold gives within the rate, with no interpolation.

    Returns
    -------
    DataFrame
        ``measure``, ``value``, ``low``, ``high``. The measures are ``sensitivity_at_<rate>`` and,
        if there are normal films, ``auc_mass`` and ``auc_abnormal`` (mass or other, if any).

    Examples
    --------
    >>> films = pd.DataFrame({"image": ["a", "b"], "label": ["mass", "normal"], "masses": [2, 0]})
    >>> marks = pd.DataFrame({"image": list("aba"), "score": [0.9, 0.5, 0.2], "mass": [0, -1, 1]})
    >>> detection_scores(marks, films.assign(patient=[1, 2]), rates=[0.5, 1])[["measure", "value"]]
                  measure  value
    0  sensitivity_at_0.5    0.5
    1    sensitivity_at_1    1.0
    2            auc_mass    1.0
    """
    found, false, counted = _outcomes(marks, films)
    masses, label = films["masses"].to_numpy(), films["label"].to_numpy()
    normal = label == "normal"
    contrasts = {"auc_mass": label == "mass"} if normal.any() else {}
    if normal.any() and (label == "other").any():
        contrasts["auc_abnormal"] = ~normal
    level = np.unique(film_scores(marks, films), return_inverse=True)[1]
    ahead = np.searchsorted(-false.score, -found.score, "right")  # false marks at least as high

    def measure(copies: NDArray[np.intp]) -> list[float]:
        cost = np.r_[0, np.cumsum(copies[false.film])][ahead] / (copies @ counted)
        shares = [copies[found.film] @ (cost <= rate) / (copies @ masses) for rate in rates]
        shares = shares if copies @ counted else [np.nan] * len(rates)
        negatives = np.bincount(level, copies * normal)
        beaten = ((np.cumsum(negatives) - negatives / 2) / negatives.sum())[level]
        return shares + [(copies * p) @ beaten / (copies @ p) for p in contrasts.values()]

    patients = patient_codes(films["patient"], len(films))
    n, random = patients.max() + 1, check_random_state(random_state)
    with np.errstate(invalid="ignore", divide="ignore"):  # a resample may lack a kind of film
        draws = [
            measure(np.bincount(random.randint(n, size=n), minlength=n)[patients])
            for _ in range(n_resamples)
        ]
        value = measure(np.ones(len(films), np.intp))
    low, high = np.nanpercentile(draws, [2.5, 97.5], axis=0)
    names = [f"sensitivity_at_{rate:g}" for rate in rates] + list(contrasts)
    return pd.DataFrame({"measure": names, "value": value, "low": low, "high": high})


def _outcomes(marks: pd.DataFrame, films: pd.DataFrame) -> tuple[_Ranked, _Ranked, Floats]:
    """The best mark on each mass, the false marks, and 1 for films where false marks count."""
    if films["image"].duplicated().any():
        raise ValueError("films must have one row for each image.")
    if not films["masses"].sum():
        raise ValueError("No film has a marked mass, so there is nothing to find.")
    marks = marks.sort_values("score", ascending=False, kind="stable")
    film = pd.Index(films["image"]).get_indexer(marks["image"])
    if (film < 0).any():
        raise ValueError(f"films lacks {marks['image'].iloc[film.argmin()]!r}, which has marks.")
    normal = films["label"] == "normal"
    counted = (normal if normal.any() else films["masses"] > 0).to_numpy()
    hit, score = marks["mass"].to_numpy() >= 0, marks["score"].to_numpy(float)
    first = hit & ~marks.duplicated(["image", "mass"]).to_numpy()
    found, false = (_Ranked(score[rows], film[rows]) for rows in (first, ~hit & counted[film]))
    return found, false, counted.astype(float)
