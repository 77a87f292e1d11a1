"""Testing a detector on patients that it has not seen."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.metrics import average_precision_score
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from mammocad.compiled import thread_map
from mammocad.evaluation.froc import detection_scores
from mammocad.evaluation.hits import judge_marks
from mammocad.features.spots import feature_family
from mammocad.jobs import progress_bar
from mammocad.models.detector import MassDetector
from mammocad.models.detector.marked_films import MarkedFilms, described
from mammocad.models.detector.marks import DECIMALS
from mammocad.models.detector.pairs import compare_films
from mammocad.models.detector_networks import log_odds
from mammocad.splits import patient_folds

RATES = (0.25, 0.5, 1, 2, 4)
TABLES = {
    "detection_scores": "The mass detector's sensitivities and film AUCs on unseen patients.",
    "detection_marks": "Each mark of a detector that had not seen the patient, and its mass.",
    "detection_films": "The films that the detector was trained or tested on.",
    "detection_features": "What each of the detector's features is worth on unseen patients.",
}
Run = tuple[str, str]  # the names of the training set and the test set


def held_out_tables(
    template: MassDetector,
    sets: dict[str, MarkedFilms],
    folds: int,
    jobs: int | None,
    progress: bool,
) -> tuple[MassDetector, dict[str, pd.DataFrame]]:
    """A detector trained on all of the first set, and those ``TABLES`` that apply."""
    (first, *_), fits = sets, planned_fits(sets, folds, template.random_state)
    models = [clone(template) for _ in fits]

    def tables_of(number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A fit's training and test candidates, each indexed by its set and its row there."""
        run, training, test = fits[number]
        # The two sets may use one name for different films.
        parts = {name: sets[name].rows(films) for name, films in training.items()}
        parts = {
            name: part.assign(image=f"{name}/" + part["image"]) for name, part in parts.items()
        }
        name, films = (first, []) if test is None else (run[1], test)
        return pd.concat(parts), pd.concat({name: sets[name].rows(films).query("copy == 0")})

    def screen(number: int) -> list[tuple[str, int]]:
        model, (training, test) = models[number], tables_of(number)
        wanted = list(training.index[model.fit_screen(training)])
        return wanted + (list(test.index[model.passes_screen(test)]) if len(test) else [])

    def finish(number: int) -> tuple[Any, Any]:
        model, (training, test) = models[number], tables_of(number)
        model.fit_committee(training)
        worth = feature_worth(model, test) if fits[number][0] == (first, first) else None
        return model.mark_candidates(test) if len(test) else None, worth

    def for_each_fit(work: Callable[[int], Any], label: str) -> list[Any]:
        bar = progress_bar(name=label if progress else None, total=len(fits))
        with bar, threadpool_limits(1, "blas"):
            return thread_map(lambda n: (work(n), bar.update())[0], range(len(fits)), jobs)

    # Describing is most of the work, so only the candidates that pass some screen are described.
    wanted, sets = sorted(set().union(*for_each_fit(screen, "Screening"))), dict(sets)
    for name, data in sets.items():
        rows = pd.Index([row for owner, row in wanted if owner == name])
        sets[name] = described(data, rows, jobs=jobs, progress="Describing" if progress else None)
    found, worths = zip(*for_each_fit(finish, "Training"), strict=True)
    scores, marks = [], []
    for run in dict.fromkeys(run for run, _, test in fits if test is not None):
        keys, data = {"trained_on": run[0], "tested_on": run[1]}, sets[run[1]]
        table = pd.concat([part for plan, part in zip(fits, found, strict=True) if plan[0] == run])
        # Rounded first, so that the stored marks give exactly the stored scores.
        table = judge_marks(compare_films(table, data.films).round(DECIMALS), data.truth)
        summary = detection_scores(table, data.films, RATES, random_state=template.random_state)
        scores.append(pd.DataFrame(keys | dict(summary.round(4))))
        marks.append(pd.DataFrame(keys | dict(table)))
    films = pd.concat({name: data.films for name, data in sets.items()}, names=["set", None])
    tables = {"detection_films": films.drop(columns="exam").reset_index("set")}
    if scores:
        tables |= {"detection_scores": pd.concat(scores), "detection_marks": pd.concat(marks)}
    if folds:
        worth = pd.concat(worths).groupby(["feature", "family"], as_index=False).mean()
        tables["detection_features"] = worth.round(4)
    return models[0], {name: table.reset_index(drop=True) for name, table in tables.items()}


def planned_fits(
    sets: dict[str, MarkedFilms], folds: int, seed: Any
) -> list[tuple[Run, dict[str, Any], Any]]:
    """For each fit, its run, the films of each set to train on, and the films to test on.

    The first is trained on the whole first set. Films are given as positions, or a slice.
    """
    (first, *others), everything = sets, slice(None)
    fits: list[tuple[Run, dict[str, Any], Any]] = [((first, ""), {first: everything}, None)]
    for second in others:
        fits = [((first, second), {first: everything}, everything)]
        fits += [((second, first), {second: everything}, everything)]
    for name, data in sets.items() if folds else ():
        has_mass = np.where(data.films["masses"] > 0, "mass", "no mass")
        # Stratify only if there are enough patients of each kind to go round.
        enough = data.films.groupby(has_mass)["patient"].nunique().get("no mass", 0) >= folds
        strata = has_mass if enough else np.full(len(has_mass), "film")
        for training, test in patient_folds(folds, strata, data.films["patient"], seed):
            fits.append(((name, name), {name: training}, test))
            if name != first:
                fits.append((("both", name), {name: training, first: everything}, test))
    return fits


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
    values = table[names].to_numpy()
    shuffled = check_random_state(detector.random_state).permutation(values)

    def precision(family: str) -> float:
        mixed = pd.DataFrame(np.where(worth["family"] == family, shuffled, values), columns=names)
        return float(average_precision_score(is_mass, log_odds(detector.committee_, mixed)))

    intact = precision("")
    loss = {family: intact - precision(family) for family in set(worth["family"])}
    found = rankdata(values, axis=0)[is_mass].mean(axis=0) - (is_mass.sum() + 1) / 2
    return worth.assign(auc=found / (~is_mass).sum(), family_loss=worth["family"].map(loss))
