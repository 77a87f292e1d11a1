"""From a trained detector's weights to marks, with no need of scikit-learn."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from mammocad.features import spots
from mammocad.imaging.candidates import find_candidates, survivors
from mammocad.imaging.standard import Spacing, standard_film
from mammocad.io.detector_file import DetectorWeights
from mammocad.models.detector_networks import Committee, log_odds

MARK_COLUMNS = ["x", "y", "radius", "score"]
DECIMALS = {"x": 1, "y": 1, "radius": 1, "score": 6}
NOTICE = "For research, not for diagnosis."
_LEAST_APART_MM = 8


def find_marks(weights: DetectorWeights, image: ArrayLike, spacing: Spacing) -> pd.DataFrame:
    """``MassDetector.detect``. Only candidates that pass the screen get the costly features."""
    film = standard_film(image, spacing)
    candidates = find_candidates(film, spots.N_CANDIDATES)
    table = spots.quick_features(film, candidates)
    passed = shortlisted(weights.screen, table.assign(image=0), weights.shortlist)
    table = table[passed].join(spots.close_features(film, candidates[passed]))
    marks = merge_marks(table[spots.PLACE].to_numpy(), log_odds(weights.committee, table))
    return pd.DataFrame(marks[: weights.max_marks], columns=MARK_COLUMNS)


def shortlisted(screen: Committee, table: pd.DataFrame, count: int) -> NDArray[np.bool_]:
    """True for the ``count`` rows of each ``image`` that the screen likes best."""
    by_film = pd.Series(log_odds(screen, table)).groupby(table["image"].to_numpy())
    return np.asarray(by_film.rank(method="first", ascending=False) <= count)


def merge_marks(place: NDArray[np.float64], odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Merge one film's candidates (``PLACE`` columns, log odds) into rows of x, y, radius, score.

    A candidate gives way to a better one if either holds the other's centre. The mark keeps the
    better score, and its centre and size are means over concentric candidates, weighted by odds.

    Examples
    --------
    >>> place = np.array([[50, 50, 10], [52, 50, 10], [90, 50, 10]], float)
    >>> merge_marks(np.hstack([place, place]), np.array([0.0, 0.0, -9.0])).round(2).tolist()
    [[51.0, 50.0, 10.0, 0.5], [90.0, 50.0, 10.0, 0.0]]
    """
    order = np.argsort(-odds, kind="stable")
    place, odds = place[order], odds[order]
    x, y, radius = place[:, 3:].T
    apart = np.hypot(x - x[:, None], y - y[:, None])
    kept = survivors(apart < np.maximum(np.maximum(radius, radius[:, None]), _LEAST_APART_MM))
    concentric = apart < np.minimum(radius, radius[:, None])
    weights = np.triu(concentric * np.exp(np.minimum(odds - odds[:, None], 0)))[kept]
    weights /= weights.sum(axis=1, keepdims=True)
    size = np.exp(weights @ np.log(place[:, 2]))
    return np.column_stack([weights @ place[:, :2], size, expit(odds[kept])])
