"""How often the 95% intervals cover the truth. Arguments: [STUDIES [JOBS]].

The truth of a simulated study is the score, on a large fresh sample, of the method fitted to that
whole study. Beside our interval stands a plain bootstrap over patients of one cross-validation.
"""

import sys
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from mammocad.evaluation import MEASURES, class_scores, evaluate, fit_with_groups
from mammocad.evaluation.synthetic import planted_table
from mammocad.jobs import run_tasks

LDA = LinearDiscriminantAnalysis(priors=[0.5, 0.5], solver="lsqr")
SELECTING = make_pipeline(SelectKBest(k=5), GaussianNB())
WEAK, RARE = {"shift": 0.6}, {"n_patients": 120, "prevalence": 0.2, "mixed": 0.1}
# name: (method, what differs in the study, what differs in the evaluation)
SETTINGS = {
    "LDA, no signal": (LDA, {"shift": 0}, {}),
    "LDA, weak signal": (LDA, WEAK, {}),
    "LDA, strong signal": (LDA, {"shift": 1.5}, {}),
    "5 of 50 features selected, weak signal": (SELECTING, {**WEAK, "n_features": 50}, {}),
    "5-NN, near-duplicate rows": (KNeighborsClassifier(), {"likeness": 0.95}, {}),
    "RBF SVM, a rarer class, mixed patients": (SVC(class_weight="balanced"), RARE, {}),
    "LDA, 30 patients": (LDA, {"n_patients": 30}, {}),
    "LDA, no signal, one repeat": (LDA, {"shift": 0}, {"n_repeats": 1}),
    "LDA, strong signal, one repeat": (LDA, {"shift": 1.5}, {"n_repeats": 1}),
    "LDA, weak signal, 20 hold-outs": (LDA, WEAK, {"n_repeats": 20, "test_size": 0.25}),
}


def draw(setting, **changes):
    usual = {"n_patients": 80, "n_features": 10, "rows": (2, 4), "likeness": 0.6}
    X, y, patients = planted_table(**usual | SETTINGS[setting][1] | changes)
    return X.to_numpy(), y, patients


@cache
def fresh_sample(setting):
    return draw(setting, n_patients=10_000, rows=(1, 1), seed=10**6)


def plain_bootstrap(rows, seed):
    """The percentile interval of balanced accuracy, with patients resampled."""
    rows = rows.assign(right=rows.label == rows.prediction)
    cells = rows.groupby(["patient", "label"]).right.agg(["sum", "size"]).unstack(fill_value=0)
    n = len(cells)
    weights = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), 1000)
    recalls = (weights @ cells["sum"].to_numpy()) / (weights @ cells["size"].to_numpy())
    return np.quantile(recalls.mean(axis=1), [0.025, 0.975])


def covers(setting, seed):
    method, _, options = SETTINGS[setting]
    study, (X, y, _) = draw(setting, seed=seed), fresh_sample(setting)
    result = evaluate({"method": method}, *study, random_state=seed, **options)
    model = fit_with_groups(method, *study)
    right = model.predict(X) == y
    recalls = right[y == 1].mean(), right[y == 0].mean()
    truths = np.mean(recalls), *recalls, roc_auc_score(y, class_scores(model, X)[:, 1])
    scores = result.scores.loc[0]
    found = {
        name: scores[f"{name}_low"] <= truth <= scores[f"{name}_high"]
        for name, truth in zip(MEASURES, truths, strict=True)
    }
    rows = result.predictions.query("method == 'method' and repeat == 0")
    low, high = plain_bootstrap(rows, seed)
    return found | {"plain_bootstrap": low <= truths[0] <= high}


def coverage(setting, studies=200, jobs=1):
    """The percentage of studies in which each interval holds the truth."""
    found = run_tasks(
        partial(covers, setting), range(studies), jobs=jobs, progress=setting, total=studies
    )
    return 100 * pd.DataFrame(found).mean()


if __name__ == "__main__":
    print("| Setting |", " | ".join(MEASURES), "| plain bootstrap |\n" + "|---" * 6 + "|")
    missed = False
    for setting in SETTINGS:
        shares = coverage(setting, *map(int, sys.argv[1:]))
        print(f"| {setting} |", " | ".join(f"{share:.1f}" for share in shares), "|", flush=True)
        missed |= not shares[list(MEASURES)].round(1).between(90, 99).all()
    sys.exit("A coverage lies outside 90 to 99%." if missed else 0)
