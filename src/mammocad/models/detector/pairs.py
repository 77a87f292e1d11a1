"""Judging marks as a radiologist does: beside the other view, and beside the other breast."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mammocad.arrays import Floats
from mammocad.datasets.vocabulary import id_keys
from mammocad.models.detector.marks import SITE

WHO = ["image", "patient", "exam", "side", "view"]
VIEW_WEIGHT, BREAST_WEIGHT = 0.8, 0.5  # chosen on folds of CBIS-DDSM, and of mini-MIAS
_MOST_FILMS = 12  # more are not one exam, but probably a stand-in id that many patients share


def partners(films: pd.DataFrame) -> Iterator[tuple[int, list[int], list[int]]]:
    """Each film's position, those of its breast's other views, and those of the other breast.

    ``films`` has the columns ``WHO``. Partners share the patient and the exam, and have a known
    side; the other breast's film has the same view.

    Examples
    --------
    >>> films = pd.DataFrame({"patient": 7, "side": ["L", "L", "R"], "view": ["CC", "MLO", "CC"]})
    >>> list(partners(films))
    [(0, [1], [2]), (1, [0], []), (2, [], [0])]
    """
    known = films.reindex(columns=WHO).astype(object).fillna("")
    side, view = known["side"].tolist(), known["view"].tolist()
    patient = id_keys(known["patient"]).where(known["side"] != "")
    for rows in known.groupby([patient, known["exam"].astype(str)]).indices.values():
        for one in rows.tolist() if len(rows) <= _MOST_FILMS else []:
            views = [i for i in rows.tolist() if side[i] == side[one] and view[i] != view[one]]
            breasts = [i for i in rows.tolist() if side[i] != side[one] and view[i] == view[one]]
            yield one, [i for i in views if view[i] and view[one]], breasts


def compare_films(marks: pd.DataFrame, films: pd.DataFrame) -> pd.DataFrame:
    """``marks``, best first on each film, with what its partners add to each ``score``'s log odds.

    ``marks`` has ``image``, ``score`` and ``SITE``, and ``films`` has ``WHO``. The added columns,
    ``other_view`` and ``other_breast``, are 0 on a lone film, whose scores stay as they are.
    """
    site, rows_of = marks[SITE].to_numpy(float), marks.groupby("image", sort=False).indices
    films = films[films["image"].isin(rows_of)]
    rows, added = [rows_of[image] for image in films["image"]], np.zeros((len(marks), 2))
    for one, views, breasts in partners(films):
        for column, (others, rule) in enumerate([(views, other_view), (breasts, other_breast)]):
            for other in others:
                added[rows[one], column] += rule(site[rows[one]], site[rows[other]]) / len(others)
    score = expit(logit(marks["score"]) + added.sum(axis=1))
    marks = marks.assign(score=score, other_view=added[:, 0], other_breast=added[:, 1])
    return marks.iloc[np.lexsort([-score, pd.factorize(marks["image"])[0]])].reset_index(drop=True)


def other_view(own: Floats, other: Floats) -> Floats:
    """The log odds that a mark gains, or loses, from the marks of its breast's other view.

    Turning the breast about its axis keeps a mass's size, its depth along that axis, and its
    distance from the nipple. A mark gains if the other view's likeliest marks agree with it in
    these, and loses if they lie elsewhere. A view with no likely mark changes little.
    """
    first, second = (
        np.column_stack([np.log(size), depth, np.hypot(depth, above) ** 0.5])
        for size, depth, above, _ in (own.T, other.T)
    )
    agreement = np.exp(1.7 - np.abs(first[:, None] - second) @ (0.6, 0.04, 0.5))
    odds = np.exp(other[:, -1])
    return np.asarray(VIEW_WEIGHT * np.log((agreement @ odds + 0.5) / (odds.sum() + 0.5)))


def other_breast(own: Floats, other: Floats) -> Floats:
    """The log odds that a mark gains, or loses, from the other breast's best mark."""
    return np.full(len(own), -BREAST_WEIGHT * np.clip(other[:, -1].max() + 1, -2, 2))
