"""`validate` and `froc` on synthetic cohorts, beside the loops that researchers write."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, command
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from mammocad import froc, predict, study, validate
from mammocad.evaluation.synthetic import planted_table

FOLDER = tempfile.TemporaryDirectory()
N_RESAMPLES = 2000  # as in R's pROC
ANSWERS = {"label": "max", "score": "mean", "probability": "mean"}
UNITS = (["patient", "meta_side"], ["patient"])


def cohort(n_rows, seed):
    X, y, patients = planted_table(n_rows // 2, 20, shift=0.7, mixed=0.05, seed=seed)
    side, site = np.random.default_rng(seed).integers(2, size=(2, len(y)))
    meta = {"meta_side": np.array(["L", "R"])[side], "meta_site": site}
    return X.round(5).assign(label=y, patient=patients + seed * 10**6, **meta)


@cache
def model():
    study(cohort(600, 0), output=FOLDER.name, method="Logistic regression", folds=2, repeats=1)
    return Path(FOLDER.name, "model.skops")


def measures(truth, score, chance, threshold):
    called, odds = score >= threshold, logit(chance)
    tn, fp, fn, tp = metrics.confusion_matrix(truth, called).ravel()
    return [
        metrics.roc_auc_score(truth, score),
        *(tp / (tp + fn), tn / (tn + fp), (tp / (tp + fn) + tn / (tn + fp)) / 2),
        *(tp / (tp + fp), tn / (tn + fn), metrics.brier_score_loss(truth, chance)),
        LogisticRegression(C=np.inf).fit(odds[:, None], truth).coef_[0, 0],
        brentq(lambda shift: np.sum(expit(odds + shift) - truth), -9, 9),
    ]


def bootstrap_loop(table, threshold):
    """The same measures for rows, breasts, patients and two sites, on resampled patients."""
    rows = predict(model(), table)[["patient", "meta_side", "meta_site", *ANSWERS]]
    pooled = [rows.groupby(keys).agg(ANSWERS).reset_index() for keys in UNITS]
    subsets = [rows, *pooled, *(part for _, part in rows.groupby("meta_site"))]
    subsets = [(t[list(ANSWERS)].to_numpy(), t.patient.to_numpy() % 10**6) for t in subsets]
    n, rng, found = rows.patient.nunique(), np.random.default_rng(0), []
    for _ in range(N_RESAMPLES):
        copies = np.bincount(rng.integers(n, size=n), minlength=n)
        samples = (np.repeat(values, copies[patient], axis=0) for values, patient in subsets)
        found.append([value for sample in samples for value in measures(*sample.T, threshold)])
    return np.percentile(found, [2.5, 97.5], axis=0).T


def validate_rows(n_rows, with_peer):
    table, path = cohort(n_rows, 1), Path(FOLDER.name, f"{n_rows}.csv")
    table.to_csv(path, index=False)
    result = validate(model(), table, by="site")
    run = command("validate", model(), path, "--by", "site", "-o", "out")
    bounds = result.scores[["low", "high"]].to_numpy()
    yield Row(
        f"`mammocad validate` with its report, {n_rows:,} rows in 5 subsets",
        run,
        f"{N_RESAMPLES:,} bootstraps of scikit-learn's metrics" * with_peer,
        partial(bootstrap_loop, table, result.threshold) if with_peer else None,
        lambda _, theirs: (np.abs(bounds - theirs) < 0.15 * np.diff(bounds)).all(),
        once=True,
        warm_up=run,
    )
    yield Row(
        f"`validate()` with no report, {n_rows:,} rows",
        partial(validate, model(), table, by="site"),
    )


def froc_rows(n_films):
    rng, names = np.random.default_rng(0), [f"{k}.png" for k in range(n_films)]
    truth = pd.DataFrame({"image": names, "patient": np.arange(n_films) // 2})
    truth = truth.join(pd.DataFrame({"x": 400, "y": 400, "radius": 40}, truth.index[::2]))
    x, y = rng.uniform(300, 600, (2, 10 * n_films)).round(1)
    score = expit(rng.normal(size=len(x)) + 2 * (np.hypot(x - 400, y - 400) < 40)).round(6)
    marks = pd.DataFrame(
        {"image": np.repeat(names, 10), "x": x, "y": y, "radius": 30, "score": score}
    )
    paths = [Path(FOLDER.name, f"{name}{n_films}.csv") for name in ("marks", "truth")]
    for table, path in zip((marks, truth), paths, strict=True):
        table.to_csv(path, index=False)
    size, run = f"{n_films:,} films of 10 marks", command("froc", *paths, "-o", "out")
    yield Row(f"`mammocad froc` with its report, {size}", run, once=True)
    yield Row(f"`froc()` with no report, {size}", partial(froc, marks, truth), once=True)


def rows():
    for n_rows in (400, 10_000, 100_000):
        yield from validate_rows(n_rows, with_peer=n_rows == 10_000)
    for n_films in (322, 12_000):
        yield from froc_rows(n_films)
