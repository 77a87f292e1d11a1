"""From a trained detector's weights to marks, with no need of scikit-learn."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mammocad.arrays import Floats
from mammocad.features import spots
from mammocad.imaging.candidates import find_candidates, survivors
from mammocad.imaging.standard import StandardFilm
from mammocad.io.detector_file import DetectorWeights
from mammocad.models.detector_networks import log_odds

MARK_COLUMNS = ["x", "y", "radius", "score"]
SITE = ["radius_mm", "depth_mm", "above_mm", "odds"]  # by which the marks of two films compare
DECIMALS = {"x": 1, "y": 1, "radius": 1, "score": 6} | dict.fromkeys(SITE[:3], 1)
DECIMALS |= dict.fromkeys(["odds", "other_view", "other_breast"], 3)
NOTICE = "For research, not for diagnosis."
_LEAST_APART_MM = 8
_SCREEN_SHARE, _PASSED_OVER, RIVALRY = 0.3, 0.5, 1.3  # chosen on folds of CBIS-DDSM


def find_marks(weights: DetectorWeights, film: StandardFilm) -> pd.DataFrame:
    """One film's marks and their ``SITE``. Only what passes the screen gets the costly features."""
    candidates = find_candidates(film, spots.N_CANDIDATES)
    table = spots.quick_features(film, candidates)
    screened = log_odds(weights.screen, table)
    order = np.argsort(-screened, kind="stable")
    passed = order[: weights.shortlist]
    described = table.iloc[passed].join(spots.close_features(film, candidates.iloc[passed]))
    place, judged = table.iloc[order, : len(spots.PLACE)], log_odds(weights.committee, described)
    marks = film_marks(weights, place.to_numpy(), screened[order], judged)
    return pd.DataFrame(marks, columns=MARK_COLUMNS + SITE)


def film_marks(weights: DetectorWeights, place: Floats, screened: Floats, judged: Floats) -> Floats:
    """Rows of ``MARK_COLUMNS`` and ``SITE``, best first, from one film's candidates.

    ``place`` and the log odds ``screened`` are in the screen's order. ``judged`` has the
    committee's log odds of the first of them, the shortlist. As many again may give the last marks.
    """
    if weights.version == 1:
        marks = merge_marks(place[: len(judged)], judged)[: weights.max_marks]
        return np.insert(marks, 3, expit(marks[:, -1]), axis=1)
    odds = screened[: 2 * len(judged)] - _PASSED_OVER
    odds[: len(judged)] = _SCREEN_SHARE * screened[: len(judged)] + (1 - _SCREEN_SHARE) * judged
    marks = merge_marks(place[: len(odds)], odds)[: weights.max_marks]
    # A second mass is rarer than a first, so each mark is lowered by the better ones on its film.
    better = np.r_[0, np.cumsum(np.exp(marks[:-1, -1]))]
    return np.insert(marks, 3, expit(marks[:, -1] - RIVALRY * np.log1p(better)), axis=1)


def merge_marks(place: Floats, odds: Floats) -> Floats:
    """Merge a film's candidates (``PLACE``, log odds) into rows of x, y, radius, ``SITE``.

    A candidate gives way to a better one if either holds the other's centre. The mark keeps the
    better odds, and its centre and size are means over concentric candidates, weighted by odds.

    Examples
    --------
    >>> place = np.array([[50, 50, 10], [52, 50, 10], [90, 50, 10]], float)
    >>> merge_marks(place[:, [0, 1, 2] * 2 + [0, 1]], np.array([0.0, 0.0, -9.0]))[:, :3].round(2)
    array([[51., 50., 10.],
           [90., 50., 10.]])
    """
    order = np.argsort(-odds, kind="stable")
    place, odds = place[order], odds[order]
    x, y, radius = place[:, 3:6].T
    apart = np.hypot(x - x[:, None], y - y[:, None])
    kept = survivors(apart < np.maximum(np.maximum(radius, radius[:, None]), _LEAST_APART_MM))
    concentric = apart < np.minimum(radius, radius[:, None])
    weights = np.triu(concentric * np.exp(np.minimum(odds - odds[:, None], 0)))[kept]
    weights /= weights.sum(axis=1, keepdims=True)
    sizes = np.exp(weights @ np.log(place[:, [2, 5]]))
    return np.column_stack([weights @ place[:, :2], sizes, weights @ place[:, 6:], odds[kept]])
