"""Testing a detector on patients that it has not seen."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.utils import check_random_state

from mammocad.evaluation.froc import detection_scores
from mammocad.features.spots import feature_family, masses_hit
from mammocad.imaging.standard import Spacing
from mammocad.jobs import progress_bar
from mammocad.models.detector import MassDetector
from mammocad.models.detector.marked_films import MarkedFilms
from mammocad.models.detector.marks import DECIMALS
from mammocad.models.detector_networks import log_odds
from mammocad.splits import patient_folds

RATES = (0.25, 0.5, 1, 2, 4)
TABLES = {
    "detection_scores": "The mass detector's sensitivities and film AUCs on unseen patients.",
    "detection_marks": "Each mark of a detector that had not seen the patient, and its mass.",
    "detection_films": "The films that the detector was trained or tested on.",
    "detection_features": "What each of the detector's features is worth on unseen patients.",
}


def held_out_tables(
    detector: MassDetector, sets: dict[str, MarkedFilms], folds: int, progress: bool
) -> dict[str, pd.DataFrame]:
    """The four ``TABLES``. ``detector`` is trained on the first set."""
    first, *others = sets
    runs: dict[tuple[str, str], Iterable[tuple[MassDetector, pd.DataFrame]]] = {}
    worth = []
    for second in others:
        reverse = MassDetector(**detector.get_params()).fit_candidates(sets[second].candidates)
        runs[first, second] = [(detector, sets[second].candidates)]
        runs[second, first] = [(reverse, sets[first].candidates)]
    if folds:
        runs |= {(name, name): fold_detectors(detector, sets[name], folds) for name in sets}
        runs |= {("both", n): fold_detectors(detector, sets[n], folds, sets[first]) for n in others}
    scores, marks = [], []
    for run, parts in progress_bar(runs.items(), "Scoring" if progress else None):
        found, keys, data = [], {"trained_on": run[0], "tested_on": run[1]}, sets[run[1]]
        for model, held_out in parts:
            found.append(model.mark_candidates(held_out))
            worth += [feature_worth(model, held_out)] if run == (first, first) else []
        # Rounded first, so that the stored marks give exactly the stored scores.
        table = pd.concat(found, ignore_index=True).round(DECIMALS)
        table = judged(table, data.truth)
        summary = detection_scores(table, data.films, RATES, random_state=detector.random_state)
        scores.append(pd.DataFrame(keys | dict(summary.round(4))))
        marks.append(pd.DataFrame(keys | dict(table)))
    films = [pd.DataFrame({"set": name, **data.films}) for name, data in sets.items()]
    worth = worth and [pd.concat(worth).groupby(["feature", "family"], as_index=False).mean()]
    tables = (scores, marks, films, [table.round(4) for table in worth])
    joined = [pd.concat(parts, ignore_index=True) if parts else pd.DataFrame() for parts in tables]
    return dict(zip(TABLES, joined, strict=True))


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
