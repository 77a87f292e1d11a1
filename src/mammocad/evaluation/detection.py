"""Testing a detector on patients that it has not seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.utils import check_random_state

from mammocad.features.spots import feature_family, masses_hit
from mammocad.imaging.standard import Spacing
from mammocad.models.detector import MassDetector
from mammocad.models.detector_networks import log_odds
from mammocad.splits import patient_folds


class MarkedFilms(NamedTuple):
    """A set of films, measured once for every model that is trained or tested on it."""

    films: pd.DataFrame  # image, patient, label, masses
    candidates: pd.DataFrame  # rows of candidate_table, with image and target
    truth: dict[str, tuple[pd.DataFrame, Spacing]]  # each image's masses and pixel size


def fold_detectors(
    detector: MassDetector, data: MarkedFilms, n_folds: int, extra: MarkedFilms | None = None
) -> Iterator[tuple[MassDetector, pd.DataFrame]]:
    """For each fold of patients, a copy trained on the rest and ``extra``, and its candidates."""
    films, table = data.films, data.candidates
    has_mass = np.where(films["masses"] > 0, "mass", "no mass")
    # Stratify only if there are enough patients of each kind to go round.
    enough = films.groupby(has_mass)["patient"].nunique().get("no mass", 0) >= n_folds
    strata = has_mass if enough else np.full(len(films), "film")
    for _, test in patient_folds(n_folds, strata, films["patient"], detector.random_state):
        held_out = table["image"].isin(films["image"].iloc[test])
        training = table[~held_out]
        if extra is not None:  # the two sets may use one name for different films
            parts = enumerate((training, extra.candidates))
            training = pd.concat([part.assign(image=f"{n}/" + part["image"]) for n, part in parts])
        yield clone(detector).fit_candidates(training), table[held_out]


def judged(marks: pd.DataFrame, truth: dict[str, tuple[pd.DataFrame, Spacing]]) -> pd.DataFrame:
    """``marks`` with the column ``mass``: which of its film's masses each lies in, or -1."""
    mass = np.full(len(marks), -1)
    for image, rows in marks.groupby("image").indices.items():
        mass[rows] = masses_hit(marks.iloc[rows], *truth[image])
    return marks.assign(mass=mass)


def feature_worth(detector: MassDetector, held_out: pd.DataFrame) -> pd.DataFrame:
    """What each feature and family is worth among held-out candidates that pass the screen.

    Returns
    -------
    DataFrame
        ``feature``, ``family``, the feature's ``auc`` on its own, and ``family_loss``: the fall
        in average precision when the family's columns are shuffled together.
    """
    table = held_out[detector.passes_screen(held_out) & held_out["target"].notna()]
    names, is_mass = detector.committee_["features"], table["target"].to_numpy() == 1
    worth = pd.DataFrame({"feature": names, "family": map(feature_family, names)})
    if is_mass.all() or not is_mass.any():
        return worth.assign(auc=np.nan, family_loss=np.nan)
    table = table[names].reset_index(drop=True)
    order = check_random_state(detector.random_state).permutation(len(table))
    shuffled = table.iloc[order].reset_index(drop=True)

    def precision(swapped: list[str]) -> float:
        mixed = table.drop(columns=swapped).join(shuffled[swapped])
        return float(average_precision_score(is_mass, log_odds(detector.committee_, mixed)))

    intact = precision([])
    loss = {name: intact - precision(list(part)) for name, part in worth.groupby("family").feature}
    auc = [roc_auc_score(is_mass, table[name]) for name in names]
    return worth.assign(auc=auc, family_loss=worth["family"].map(loss))
