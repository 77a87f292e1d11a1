"""Splits, evaluation and tests. Tables are synthetic, but for Study 2's stored film features."""

from functools import partial

import numpy as np
import pandas as pd
from harness import Row
from scipy.stats import wilcoxon
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import StratifiedGroupKFold, cross_validate, permutation_test_score
from sklearn.naive_bayes import GaussianNB

from mammocad.evaluation import MEASURES, evaluate, outer_splits, paired_tests, permutation_test
from mammocad.evaluation.methods import study2_methods
from mammocad.evaluation.synthetic import planted_table
from mammocad.io.tables import feature_columns
from mammocad.splits import patient_folds
from mammocad.workflows.tables import study_table

SCORERS = ["balanced_accuracy", "recall", make_scorer(recall_score, pos_label=0), "roc_auc"]


def folds_row(n):
    _, y, patients = planted_table(n, 3, rows=(1, 4), mixed=0.2)

    def spread(folds):
        return np.ptp([np.bincount(y[test]) for _, test in folds], axis=0).max()

    return Row(
        f"10 grouped, stratified folds, {n:,} patients",
        partial(patient_folds, 10, y, patients, 0),
        "StratifiedGroupKFold",
        lambda: list(StratifiedGroupKFold(10, shuffle=True, random_state=0).split(y, y, patients)),
        lambda ours, theirs: spread(ours) <= spread(theirs) + 2,
    )


def evaluate_row(n):
    X, y, patients = planted_table(n, 20)
    X, folds = X.to_numpy(), outer_splits(y, patients)
    scoring = dict(zip(MEASURES, SCORERS, strict=True))
    return Row(
        f"`evaluate` with intervals, naive Bayes, 5 x 5 folds, {2 * n:,} x 20",
        partial(evaluate, GaussianNB(), X, y, patients),
        "cross_validate, given the folds",
        partial(cross_validate, GaussianNB(), X, y, cv=folds, scoring=scoring),
        lambda ours, theirs: all(
            np.isclose(ours.scores[name][0], theirs[f"test_{name}"].mean()) for name in MEASURES
        ),
    )


def permutation_row(n):
    X, y, _ = planted_table(n, 20, rows=(1, 1))
    X, options = X.to_numpy(), {"n_permutations": 19}
    return Row(
        f"Permutation test, naive Bayes, 19 x 5 folds, {n:,} x 20",
        partial(permutation_test, GaussianNB(), X, y, **options),
        "permutation_test_score",
        partial(permutation_test_score, GaussianNB(), X, y, scoring="balanced_accuracy", **options),
        lambda ours, theirs: ours.p_value == theirs[2],
    )


def paired_row(n_splits):
    scores = pd.DataFrame(np.random.default_rng(0).random((n_splits, 8)))
    return Row(
        f"Paired tests, 8 methods, {n_splits} splits",
        partial(paired_tests, scores, 0.2),
        "SciPy's wilcoxon, exact",
        lambda: [
            wilcoxon(scores[a], scores[b], method="exact").pvalue
            for a in scores
            for b in scores.columns[a + 1 :]
        ],
        lambda ours, theirs: np.allclose(ours.p_wilcoxon, theirs),
    )


def nested_row():
    films = study_table("films")
    data = films[feature_columns(films)], films.label, films.patient
    return Row(
        "Study 2 fully nested, 5 outer folds, 322 x 88",
        partial(evaluate, study2_methods(), *data, n_repeats=1),
    )


def rows():
    for row, sizes in [
        (folds_row, (161, 5_000)),
        (evaluate_row, (161, 1_610)),
        (permutation_row, (322, 3_220)),
        (paired_row, (20, 200)),
    ]:
        yield from map(row, sizes)
    yield nested_row()
