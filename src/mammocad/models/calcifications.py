"""Clusters of calcifications: judge each speck, then ask which of them have company."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit

from mammocad.arrays import Floats
from mammocad.features.specks import speck_table
from mammocad.imaging.candidates import survivors
from mammocad.imaging.check import one_breast
from mammocad.imaging.grey import as_picture
from mammocad.imaging.standard import Spacing, StandardFilm
from mammocad.io.shipped import shipped_arrays
from mammocad.models.detector_networks import log_odds

MOST_MARKS = 10
_REACH_MM, _LEAST_APART_MM, _LEAST_RADIUS_MM = 3, 10, 2
_SEEDS, _NEIGHBOURS = 80, 300  # the likeliest specks: clusters grow from these, out of those


def find_calcifications(
    image: ArrayLike, spacing: Spacing, film: StandardFilm | None = None
) -> pd.DataFrame:
    """Mark clusters of calcifications on a whole mammogram. For research, not for diagnosis.

    Parameters
    ----------
    image : 2-D array
        A whole mammogram, upright, dense tissue bright, on any grey scale.
    spacing : float or (float, float)
        The size of a pixel in mm, or its width and height. Over 0.25 mm is refused.
    film : StandardFilm, optional
        ``standard_film(image, spacing)``, to save making it again.

    Returns
    -------
    DataFrame
        Up to ten marks, best first: ``x``, ``y`` and ``radius`` in the image's pixels, a ``score``
        from 0 to 1 that ranks marks and is no probability, and the expected number of ``specks``.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom, with_specks
    >>> image, _ = with_specks(breast_phantom(seed=0, masses=0).image, 0.2, x=320, y=600)
    >>> best = find_calcifications(image, 0.2).iloc[0]
    >>> bool(np.hypot(best.x - 320, best.y - 600) < 15)
    True
    """
    picture, _ = one_breast(as_picture(image), spacing)
    return mark_clusters(shipped_arrays("specks"), speck_table(picture, spacing, film), spacing)


def calcification_features(marks: pd.DataFrame) -> pd.Series:
    """A film's numbers, from its marks: the two best scores, and the specks in the best cluster.

    Examples
    --------
    >>> calcification_features(pd.DataFrame({"score": [0.9], "specks": [4.0]})).to_dict()
    {'calcification_best': 0.9, 'calcification_second': 0.0, 'calcification_specks': 4.0}
    """
    top = marks[["score", "specks"]].reset_index(drop=True).reindex([0, 1], fill_value=0.0)
    values = {"best": top.score[0], "second": top.score[1], "specks": top.specks[0]}
    return pd.Series(values, dtype=float).add_prefix("calcification_")


def mark_clusters(model: dict[str, Any], specks: pd.DataFrame, spacing: Spacing) -> pd.DataFrame:
    """`find_calcifications`, given the model's arrays and a `speck_table`."""
    clusters = cluster_table(specks, log_odds(model, specks), spacing)
    clusters["score"] = expit(clusters[["own", "company"]] @ model["cluster"] + model["offset"])
    clusters = clusters.sort_values("score", ascending=False, kind="stable")
    centres = clusters[["x", "y"]].to_numpy() * spacing
    kept = clusters[survivors(cdist(centres, centres) < _LEAST_APART_MM)][:MOST_MARKS]
    return kept[["x", "y", "radius", "score", "specks"]].reset_index(drop=True)


def cluster_table(specks: pd.DataFrame, odds: Floats, spacing: Spacing) -> pd.DataFrame:
    """A would-be cluster round each likely speck, with its ``own`` log odds and its ``company``.

    The company is the log of how many other specks lie near, each counted by its probability. So
    one speck, however bright, counts for less than a few faint ones.
    """
    order = np.argsort(-odds, kind="stable")[:_NEIGHBOURS]
    place, odds = specks[["x", "y"]].to_numpy()[order], odds[order]
    apart = cdist(place[:_SEEDS] * spacing, place * spacing)
    weights = np.exp(-((apart / _REACH_MM) ** 2) / 2) * expit(odds.clip(-50))
    total = weights.sum(axis=1)
    centres = weights @ place / total[:, None]
    spread = np.sqrt((weights * cdist(centres * spacing, place * spacing) ** 2).sum(axis=1) / total)
    pixel = np.sqrt(np.broadcast_to(spacing, 2).prod())
    return pd.DataFrame(centres, columns=["x", "y"]).assign(
        radius=np.maximum(1.5 * spread, _LEAST_RADIUS_MM) / pixel,
        own=odds[:_SEEDS].clip(max=3),
        company=np.log(total - weights.diagonal() + 0.02),
        specks=(apart < 2 * _REACH_MM) @ expit(odds),
    )
